"""The data that benchmarks run on, made once and kept in benchmarks/data.

Banking77 vectors are read from the folder that BANKING77 names, Fashion-MNIST from Debian's dataset-fashion-mnist,
and Princeton's WordNet from Debian's wordnet-base. A benchmark whose data is missing is skipped.
"""

import gzip
import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

FOLDER = Path(__file__).parent / "data"
FASHION = Path("/usr/share/datasets/fashion-mnist")
WORDNET = Path("/usr/share/wordnet")


class Missing(Exception):
    """The message says how to get the data."""


class Dump(NamedTuple):
    vectors: Path
    labels: Path


def kept(name: str, make: Callable[[], tuple[np.ndarray, np.ndarray]]) -> Dump:
    dump = Dump(FOLDER / f"{name}.npy", FOLDER / f"{name}.labels.npy")
    if not dump.labels.exists():
        FOLDER.mkdir(exist_ok=True)
        for path, values in zip(dump, make(), strict=True):
            np.save(path, values)
    return dump


def banking(name: str = "minilm") -> Dump:
    """`name` is minilm, e5, test_minilm, test_minilm12 or test_distilbert."""

    def make() -> tuple[np.ndarray, np.ndarray]:
        import pyarrow.parquet as pq

        folder = Path(os.environ.get("BANKING77", FOLDER))
        if not (vectors := folder / f"banking77_{name}.npy").exists():
            raise Missing(f"set BANKING77 to a folder that has {vectors.name}")
        labels = pq.read_table(folder / f"banking77_{'test_' * name.startswith('test')}labels.parquet")["label"]
        return np.load(vectors), np.unique(labels.to_numpy(), return_inverse=True)[1]

    return kept(f"banking_{name}", make)


def blended(rows: int) -> Dump:
    """Any number of rows like sentences': each is a Banking77 sentence, with its label, and less of two others."""

    def make() -> tuple[np.ndarray, np.ndarray]:
        sentences, labels = map(np.load, banking())
        chosen = np.random.default_rng(0).integers(len(labels), size=(rows, 3))
        vectors = np.empty((rows, sentences.shape[1]), np.float32)
        for start in range(0, rows, 10_000):
            blends = np.float32([1, 0.5, 0.3]) @ sentences[chosen[start : start + 10_000]]
            vectors[start : start + 10_000] = blends / np.linalg.norm(blends, axis=1, keepdims=True)
        return vectors, labels[chosen[:, 0]]

    return kept(f"blended_{rows}", make)


def sparse(rows: int, dims: int, filled: int) -> Dump:
    """So few values in each row that most distances tie."""

    def make() -> tuple[np.ndarray, np.ndarray]:
        random, vectors = np.random.default_rng(0), np.zeros((rows, dims), np.float32)
        np.put_along_axis(vectors, random.integers(dims, size=(rows, filled)), 1, axis=1)
        return vectors, np.arange(rows) % 10

    return kept(f"sparse_{rows}x{dims}_{filled}", make)


def fashion(rows: int = 70_000) -> Dump:
    def read(kind: str, header: int) -> np.ndarray:
        if not FASHION.exists():
            raise Missing("install Debian's dataset-fashion-mnist")
        parts = [gzip.decompress((FASHION / f"{split}-{kind}-ubyte.gz").read_bytes()) for split in ("train", "t10k")]
        return np.concatenate([np.frombuffer(part, np.uint8, offset=header) for part in parts])

    def make() -> tuple[np.ndarray, np.ndarray]:
        pixels, labels = read("images-idx3", 16).reshape(-1, 784), read("labels-idx1", 8)
        return pixels[:rows].astype(np.float32), labels[:rows].astype(np.int64)

    return kept(f"fashion_{rows}", make)


def made(kind: str, rows: int, dims: int, classes: int = 100) -> Dump:
    """`kind` is noise, clusters, copies, huge_dimensions or uneven_norms."""

    def make() -> tuple[np.ndarray, np.ndarray]:
        random = np.random.default_rng(0)
        labels = random.permutation(rows) % classes
        vectors = random.standard_normal((rows, dims), np.float32)
        if kind != "noise":  # overlapping classes, with a spectrum that falls off as a trained model's does
            vectors += random.standard_normal((classes, dims), np.float32)[labels]
            vectors /= np.sqrt(1 + np.arange(dims, dtype=np.float32) / 8)
            rotation = np.linalg.qr(random.standard_normal((dims, dims)))[0].astype(np.float32)
            for start in range(0, rows, 10_000):
                vectors[start : start + 10_000] @= rotation
        if kind == "copies":
            chosen = random.zipf(1.2, rows) % rows
            return vectors[chosen], labels[chosen]
        if kind == "huge_dimensions":
            vectors[:, :3] *= 40
        if kind == "uneven_norms":
            vectors *= np.exp(random.standard_normal((rows, 1), np.float32))
        return vectors, labels

    return kept(f"{kind}_{rows}x{dims}_{classes}", make)


def fashion_resnet() -> Dump:
    """Fashion-MNIST through the first two stages of ResNet-50, pooled: 70,000 x 512 from a trained network."""

    def make() -> tuple[np.ndarray, np.ndarray]:
        import torch
        from transformers import ResNetModel

        model, (pixels, labels) = ResNetModel.from_pretrained("microsoft/resnet-50"), map(np.load, fashion())
        stages = torch.nn.Sequential(model.embedder, *model.encoder.stages[:2])
        images = torch.from_numpy(pixels).view(-1, 1, 28, 28).expand(-1, 3, -1, -1)
        with torch.inference_mode():
            vectors = [stages(batch / 64 - 2).mean(dim=(2, 3)) for batch in images.split(250)]
        return torch.cat(vectors).numpy(), labels

    return kept("fashion_resnet", make)


def definitions(rows: int = 80_000) -> Dump:
    """WordNet's definitions through MiniLM, labelled by its broad categories: real sentences on every subject."""

    def make() -> tuple[np.ndarray, np.ndarray]:
        if not WORDNET.exists():
            raise Missing("install Debian's wordnet-base")
        import torch
        from transformers import AutoModel, AutoTokenizer

        files = (WORDNET / f"data.{kind}" for kind in ("noun", "verb", "adj", "adv"))
        lines = [line for file in files for line in file.read_text().splitlines() if line[0] != " "]
        lines = [lines[at] for at in np.random.default_rng(0).permutation(len(lines))[:rows]]
        name = "sentence-transformers/all-MiniLM-L6-v2"
        model, texts = AutoModel.from_pretrained(name), [line.split("|", 1)[1].split(";")[0].strip() for line in lines]
        tokens = AutoTokenizer.from_pretrained(name)(texts, truncation=True, max_length=32)["input_ids"]
        lengths, vectors = np.array([*map(len, tokens)]), np.empty((rows, 384), np.float32)
        for length in np.unique(lengths):  # so that no batch is padded
            alike = np.flatnonzero(lengths == length)
            for batch in np.array_split(alike, -(-len(alike) // 256)):
                with torch.inference_mode():
                    vectors[batch] = model(torch.tensor([tokens[at] for at in batch])).last_hidden_state.mean(dim=1)
        return vectors, np.array([int(line.split()[1]) for line in lines])

    return kept(f"definitions_{rows}", make)
