"""One module for each format. Each has `open_table(file) -> Table`, and is imported when first needed."""

READER_BY_SUFFIX = {
    ".npy": "npy",
    ".npz": "npz",
    **dict.fromkeys([".parquet", ".pq", ".parq"], "parquet"),
    **dict.fromkeys([".arrow", ".arrows", ".feather", ".ipc"], "ipc"),
    ".safetensors": "safetensors",
    **dict.fromkeys([".pt", ".pth"], "torch"),
    ".h5ad": "anndata",
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt"], "delimited"),
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], "json"),
}
TEXT_READERS = ("delimited", "json")
COMPRESSION_BY_SUFFIX = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}  # of text formats

# For a pipe, or a file with any other name.
OTHER_TEXT_SUFFIXES = ("", ".dat", ".data", ".emb", ".label", ".labels", ".lst", ".out", ".vec")
READER_BY_ZIP_MEMBER = {b"/data.pkl": "torch", b".npy": "npz"}
READER_BY_FIRST_BYTES = {
    b"\x93NUMPY": "npy",
    b"PAR1": "parquet",
    b"ARROW1": "ipc",
    b"\xff\xff\xff\xff": "ipc",
    b"{": "json",
    b"[": "json",
}
