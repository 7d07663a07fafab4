"""`embaudit.neighbors` against faiss, scikit-learn, chunked torch and a k-d tree, with the answers compared.

python benchmarks/search.py [WORD...]      runs the cases whose titles hold a word
"""

from functools import partial

import numpy as np

import peers
from dumps import banking, blended, definitions, fashion, fashion_resnet, made
from harness import call, race, run, run_cases


def measure(data, title, k=10, metric="cosine"):
    path = data().vectors
    searches = {"embaudit": peers.embaudit_search} | peers.SEARCHES
    rows, dims = np.load(path, mmap_mode="r").shape
    if dims <= 16:
        searches = searches if rows <= 50_000 else {"embaudit": peers.embaudit_search}
        searches["k-d tree"] = peers.tree_search
    ours, *theirs = race(title, {name: call(each, path, k, metric) for name, each in searches.items()}).values()
    for each in theirs:  # a peer's float32 may pick a slightly further row, but never a nearer one
        excess = np.array(ours.said["last"]) - each.said["last"]
        scale = np.max(ours.said["last"])
        assert excess.max() <= 2e-3 * scale and np.median(np.abs(excess)) <= 1e-6 * scale, "the answers differ"
    if dims > 16:
        product = run(call(peers.product_only, path, k, metric)).seconds
        print(f"{'':46} {product / ours.seconds:6.1f}x  the float32 product alone, {product:.3g} s", flush=True)


def case(data, *shape, **how):
    return partial(measure, partial(data, *shape), **how)


CASES = {
    "Headline: blended sentences, 80,000 x 384": case(blended, 80_000),
    "Headline: definitions, 80,000 x 384": case(definitions),
    "Headline: noise, 40,000 x 256": case(made, "noise", 40_000, 256),
    "Headline: Banking77 test, 3,080 x 384": case(banking, "test_minilm"),
    "Fashion-MNIST pixels, 70,000 x 784": case(fashion),
    "Fashion-MNIST pixels, Euclidean": case(fashion, metric="euclidean"),
    "ResNet features, 70,000 x 512": case(fashion_resnet),
    "Banking77, 13,083 x 384, k = 1": case(banking, k=1),
    "Banking77, 13,083 x 384, k = 10": case(banking),
    "Banking77, 13,083 x 384, k = 100": case(banking, k=100),
    "Awkward: heavy copies, 30,000 x 384": case(made, "copies", 30_000, 384),
    "Awkward: three huge dimensions, 30,000 x 384": case(made, "huge_dimensions", 30_000, 384),
    "Awkward: uneven norms, 30,000 x 384, Euclidean": case(made, "uneven_norms", 30_000, 384, metric="euclidean"),
    "Width: 5,000 x 2, Euclidean": case(made, "clusters", 5_000, 2, metric="euclidean"),
    "Width: 200,000 x 2, Euclidean": case(made, "clusters", 200_000, 2, metric="euclidean"),
    "Width: 100,000 x 4, Euclidean": case(made, "clusters", 100_000, 4, metric="euclidean"),
    "Width: 100,000 x 8, Euclidean": case(made, "clusters", 100_000, 8, metric="euclidean"),
    "Width: 50,000 x 32": case(made, "clusters", 50_000, 32),
    "Width: 10,000 x 4,096": case(made, "clusters", 10_000, 4096),
}

if __name__ == "__main__":
    run_cases(CASES)
