"""A cut or corrupted file is read or refused: no other exception gets out."""

from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
import torch

from embaudit.errors import InputError
from embaudit.io import load

pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
ROUNDS = 100


def frame(dump):
    return pd.DataFrame({"id": dump.ids, "v": dump.vectors.tolist(), "label": dump.names, "text": dump.names})


def arrays(dump):
    return {"v": dump.vectors, "label": dump.codes}


WRITERS = {
    "e.npy": lambda dump, path: np.save(path, dump.vectors),
    "objects.npy": lambda dump, path: np.save(path, pd.Series(list(dump.vectors)).to_numpy()),
    "e.npz": lambda dump, path: np.savez_compressed(path, **arrays(dump)),
    "e.parquet": lambda dump, path: frame(dump).to_parquet(path, row_group_size=15, compression=None),
    "e.feather": lambda dump, path: frame(dump).to_feather(path, compression="uncompressed"),
    "e.safetensors": lambda dump, path: safetensors.numpy.save_file(arrays(dump), path),
    "e.pt": lambda dump, path: torch.save({key: torch.tensor(each) for key, each in arrays(dump).items()}, path),
    "e.h5ad": lambda dump, path: anndata.AnnData(dump.vectors, {"label": dump.codes}).write_h5ad(path),
    "e.csv": lambda dump, path: frame(dump).to_csv(path),
    "wide.tsv": lambda dump, path: pd.DataFrame(dump.vectors).assign(y=dump.codes).to_csv(path, sep="\t"),
    "e.json": lambda dump, path: frame(dump).to_json(path),
    "e.jsonl": lambda dump, path: frame(dump).to_json(path, orient="records", lines=True),
}
KNOW_THEIR_LENGTH = [name for name in WRITERS if name not in ("wide.tsv", "e.csv", "e.jsonl")]


def read(name, dump):
    found = load(name, dump.names if name.endswith(".npy") else None)
    assert found.vectors.ndim == 2
    assert len(found.vectors) == len(found.labels[0].codes) == len(list(found.texts or found.vectors))


@pytest.mark.parametrize("name", WRITERS)
def test_corrupted(dump, name):
    WRITERS[name](dump, name)
    read(name, dump)
    whole, rng, messages = np.fromfile(name, np.uint8), np.random.default_rng(0), []
    for round in range(ROUNDS):
        data = whole[: rng.integers(len(whole))].copy() if round % 4 == 0 else whole.copy()
        places = rng.integers(len(data) + 1, size=3) % rng.choice([150, len(whole)])
        places = places[places < len(data)]
        data[places] = rng.integers(rng.choice([128, 256]), size=len(places))
        data.tofile(f"{round}-{name}")
        try:
            read(f"{round}-{name}", dump)
        except InputError as error:
            messages.append(str(error))
    assert messages
    assert all(name in message for message in messages)


@pytest.mark.parametrize("name", KNOW_THEIR_LENGTH)
def test_a_cut_file_is_never_read_as_a_shorter_one(dump, name):
    WRITERS[name](dump, name)
    whole = Path(name).read_bytes()
    for length in np.random.default_rng(0).integers(len(whole), size=15):
        Path(f"{length}-{name}").write_bytes(whole[:length])
        with pytest.raises(InputError, match=name):
            read(f"{length}-{name}", dump)


def test_every_byte_of_a_parquet_footer(dump):
    frame(dump).to_parquet("e.parquet", index=False)
    whole, refusals = Path("e.parquet").read_bytes(), 0
    footer = len(whole) - 8 - int.from_bytes(whole[-8:-4], "little")
    for place in range(footer, whole.index(b"pandas", footer)):
        Path(f"{place}.parquet").write_bytes(whole[:place] + bytes([whole[place] ^ 2]) + whole[place + 1 :])
        try:
            read(f"{place}.parquet", dump)
        except InputError:
            refusals += 1
    assert refusals
