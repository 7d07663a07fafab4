"""The products that need torch: int8 tiles through oneDNN, and float32 products of chosen pairs."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta", module=__name__)

# Without VNNI, two products of an unsigned and a signed byte are added in 16 bits: 2 * 180 * 90 still fits.
_LEVELS = 127, 90
_ROW_MULTIPLE = 64  # oneDNN compiles a kernel for each new shape


@dataclass(frozen=True)
class Int8Tile:
    """Points at `codes * step`. As for a `Tile`, a pair's `lower` is its two biases less twice its product."""

    shifted: np.ndarray  # (points, dims) codes + levels, since the left side of a product is unsigned
    transposed: np.ndarray  # (dims, points) the codes as the right side
    levels: int
    step: float
    bias: np.ndarray  # (points,)

    @classmethod
    def of(cls, codes: np.ndarray, levels: int, step: float, bias: np.ndarray) -> "Int8Tile":
        return cls(codes.view(np.uint8) + np.uint8(levels), np.ascontiguousarray(codes.T), levels, step, bias)

    def pick(self, rows: np.ndarray | slice) -> "Int8Tile":
        """Only a slice can serve as a right side."""
        transposed = self.transposed[:, rows if isinstance(rows, slice) else slice(0)]
        return Int8Tile(self.shifted[rows], transposed, self.levels, self.step, self.bias[rows])

    def within(
        self, right: "Int8Tile", threshold: np.ndarray, right_threshold: np.ndarray | None = None
    ) -> Callable[[slice], np.ndarray]:
        """A function from a strip of rows to its `Scores.within`, with a few more pairs. No threshold is infinity.

        A pair is within if `2 product - column's bias >= row's bias - threshold`. The left of that leaves the kernel
        as a byte, on a scale that spans the right, so that a strip stays in cache. Rounding and saturating keep order.
        """
        import torch

        threshold = np.maximum(threshold, 0)
        widest = threshold.max() if right_threshold is None else max(threshold.max(), right_threshold.max())
        lowest = self.bias.min() - widest
        largest_term = np.abs(self.bias).max() + np.abs(right.bias).max() + widest
        unit = max((self.bias.max() - lowest) / 252, largest_term / 2**14, 1e-34)  # float32 is off by under 0.05 of it
        lowest -= unit
        scores = self._product(right, 2 * self.step * right.step / unit, -(right.bias + lowest) / unit)
        if right_threshold is None:
            least = ((self.bias - threshold - lowest) / unit + 0.45).astype(np.uint8)[:, None]
            return lambda rows: scores(rows) >= least[rows]
        biases = ((self.bias - lowest) / unit + 0.45).astype(np.uint8)[:, None]
        ours, theirs = (
            torch.from_numpy(np.ceil(np.maximum(each, 0) / unit).astype(np.uint8))
            for each in (threshold[:, None], right_threshold)
        )

        def of_strip(rows: slice) -> np.ndarray:
            found = scores(rows)
            wider = torch.maximum(ours[rows], theirs).numpy()  # numpy has no quick one of bytes by row and column
            return found >= np.subtract(biases[rows], wider, out=wider)

        return of_strip

    def _product(self, right: "Int8Tile", scale: float, added: np.ndarray) -> Callable[[slice], np.ndarray]:
        """Rows of `scale * codes @ right.codes.T + added`, rounded and saturated to uint8. `added` is by column."""
        import torch

        # oneDNN's own packing takes longer than a product, and makes none quicker.
        columns = torch.from_numpy(np.ascontiguousarray(right.transposed)).to_mkldnn()
        rest = scale, self.levels, columns, *_unscaled(), torch.from_numpy(added.astype(np.float32))

        def of_strip(rows: slice) -> np.ndarray:
            left = padded = self.shifted[rows]
            if spare := -len(left) % _ROW_MULTIPLE:
                padded = np.concatenate([left, np.zeros((spare, left.shape[1]), np.uint8)])
            scores = torch.ops.onednn.qlinear_pointwise(torch.from_numpy(padded), *rest, 1.0, 0, None, "none", [], "")
            return scores.numpy()[: len(left)]

        return of_strip


@cache
def _unscaled() -> tuple[Any, Any]:
    import torch

    return torch.ones(1, dtype=torch.float32, device="cpu"), torch.zeros(1, dtype=torch.int64, device="cpu")


@cache
def exact_levels() -> int:
    """The largest code that this processor multiplies exactly, or 0. The operator is private, so it is tried first."""
    for levels in _LEVELS:
        codes = np.random.default_rng(0).integers(-levels, levels + 1, (100, 272), np.int8)
        codes[:2] = [[levels], [-levels]]  # these overflow a kernel, if any do
        products = codes.astype(np.float64) @ codes.T
        # At a scale of 1, one row's products show to the last digit. A small scale shows all, and their rounding.
        trials = [(1.0, 100 - products[row]) for row in (0, 1, 99)] + [(2.0**-10, np.arange(100) + 64.0)]
        try:
            tile = Int8Tile.of(codes, levels, 1.0, np.zeros(len(codes)))
            errors = [
                tile._product(tile, scale, added)(slice(None)) - np.clip(scale * products + added, 0, 255)
                for scale, added in trials
            ]
        except Exception:  # missing, changed or not built for this processor, each with an error of its own
            return 0
        if np.abs(errors).max() <= 0.5:
            return levels
    return 0


def chosen_products(left: np.ndarray, right: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`(left @ right.T)[rows, columns]` for ascending `rows`, with no row copied."""
    import torch

    arrays = np.searchsorted(rows, np.arange(len(left) + 1)), columns, np.zeros(len(rows), left.dtype)
    edges, places, zeros = map(torch.from_numpy, arrays)
    shape = len(left), len(right)
    wanted = torch.sparse_csr_tensor(edges, places, zeros, shape, device="cpu", check_invariants=False)
    torch.sparse.sampled_addmm(wanted, torch.from_numpy(left), torch.from_numpy(right).T, beta=0, out=wanted)
    return wanted.values().numpy()
