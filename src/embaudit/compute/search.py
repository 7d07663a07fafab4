"""Exact nearest points: filter at low precision, then put what is left in order from the original values."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from embaudit.compute.backend import backend_for
from embaudit.compute.layout import Layout
from embaudit.compute.precision import BFLOAT16, FLOAT32, FLOAT64, INT8
from embaudit.compute.resources import Resources, spans
from embaudit.compute.shortlist import MOST_ROWS, Shortlist
from embaudit.compute.sweep import STAGE, Side, Sweep
from embaudit.compute.tiles import COSINE_BLUR
from embaudit.compute.tuning import choose_precision

Result = TypeVar("Result")

_TIED = 1e-13  # distances this close, relatively, differ only by float64 rounding
_BYTES_PER_PAIR = 100  # on a shortlist, with room to grow before it is tightened
_MOST_PAIRS_SETTLED = 2**19  # by one worker at a time


@dataclass(frozen=True)
class Found:
    """Some queries' k nearest points and all that tie with the last, by query and then by distance."""

    queries: np.ndarray
    counts: np.ndarray  # how many of the entries below each query has
    points: np.ndarray
    squares: np.ndarray
    starts_tie: np.ndarray  # False where an entry is as far as the one before


@dataclass(frozen=True)
class Search:
    """Distances are within `accuracy`, relatively, at the very worst. Their order is always exact."""

    gallery: Side
    k: int
    accuracy: float
    resources: Resources

    def run(self, queries: Side | None, use: Callable[[Found], Result]) -> Iterator[Result]:
        """Hand each block of answers to `use`, on a worker. With no queries, each point is one, and finds itself."""
        asked = self.gallery if queries is None else queries
        if not len(asked) or not len(self.gallery):
            return
        resources, points = self.resources, self.gallery.points
        centre = points.centre()
        budget = resources.memory // 4 // _BYTES_PER_PAIR
        usual = 4 * self.k + 64
        at_once = max(1, min(budget // usual, resources.memory // 16 // points.dims, 2**25 // self.k))
        tile_rows = self._tile_rows()
        layout = Layout(points, centre, tile_rows, resources) if queries is None and len(asked) <= at_once else None
        if layout:
            near, pairs = layout.tiles[len(layout.tiles) // 2], len(asked) ** 2 / 2
        else:
            near, pairs = np.arange(0, len(points), -(-len(points) // 2048)), len(asked) * len(points)
        first = choose_precision(self.gallery, len(asked), pairs, self.k, near, centre, resources)

        # Rows that flood one pass go on to a finer one. The last has room for every pair.
        passes = [(first, at_once)]
        if first in (INT8, BFLOAT16):
            passes.append((FLOAT32, at_once))
        passes += [(FLOAT64, min(at_once, tile_rows)), (FLOAT64, max(1, min(tile_rows, budget // len(points))))]
        pending = np.arange(len(asked))
        for number, (precision, most) in enumerate(passes):
            backend, failed = backend_for(precision, resources), []
            local = number >= len(passes) - 2
            if local:  # near queries go together, around their own centre, where less cancels
                chunks = [pending[tile] for tile in Layout(asked.points.subset(pending), centre, most, resources).tiles]
            else:
                chunks = [pending[part] for part in spans(len(pending), most)]
            for done, chunk in enumerate(chunks):
                if resources.progress and len(chunks) > 1:
                    resources.progress(STAGE, done, len(chunks))
                side = asked.subset(chunk)
                capacity = max(usual, budget // len(chunk))
                if number == len(passes) - 1:
                    capacity = len(points)
                elif not local:  # past this, searching again costs less than settling
                    capacity = min(capacity, usual + len(points) // 64)
                sweep = Sweep(
                    self.gallery, self.k, capacity, side.points.centre() if local else centre, backend, resources
                )
                if layout and number == 0:
                    shortlists = sweep.within(layout)
                else:
                    shortlists = sweep.across(side, tile_rows, STAGE if len(chunks) == 1 else "")
                jobs = [(chunk[index], shortlist) for index, shortlist in shortlists]
                stage = "Ranking" if len(chunks) == 1 else ""
                for results, unsettled in resources.stream(lambda job: self._finish(asked, *job, use), jobs, stage):
                    failed.append(unsettled)
                    yield from results
            pending = np.concatenate(failed)
            if not len(pending):
                return
        raise AssertionError(f"The search left {len(pending)} rows unsettled.")

    def _tile_rows(self) -> int:
        resources = self.resources
        if resources.tile:
            return min(resources.tile, MOST_ROWS)
        if resources.device != "cpu":
            return 8192
        # With many workers, larger tiles keep them from queueing for the interpreter.
        rows = 2048 if resources.threads > 8 and len(self.gallery) > 50_000 else 1024
        if len(self.gallery) < 8192:
            rows = 512
        return max(64, min(rows, resources.memory // 8 // resources.threads // (24 * self.gallery.points.dims)))

    def _finish(
        self, asked: Side, queries: np.ndarray, shortlist: Shortlist, use: Callable[[Found], Result]
    ) -> tuple[list[Result], np.ndarray]:
        """Settle a tile's shortlist, in pieces of bounded size. Also returns the queries that need another pass."""
        rows, others, low, slack = shortlist.tighten()
        middle = np.maximum(low + slack, 0)
        doubt = (slack + (shortlist.stretch - 1) * middle) * shortlist.stretch
        pieces = -(-len(rows) // _MOST_PAIRS_SETTLED) or 1
        results, unsettled = [], []
        for part in spans(len(queries), -(-len(queries) // pieces)):
            mine = slice(None) if pieces == 1 else np.flatnonzero((rows >= part.start) & (rows < part.stop))
            coordinates = asked.points.take(queries[part])
            entries = (rows[mine] - part.start).astype(np.uint16), others[mine], middle[mine], doubt[mine]
            found, proved = self._settle(
                queries[part], coordinates, shortlist.reach[part] / shortlist.stretch, *entries
            )
            results.append(use(found))
            unsettled.append(queries[part][~proved])
        return results, np.concatenate(unsettled)

    def _settle(
        self,
        queries: np.ndarray,
        coordinates: np.ndarray,
        covered: np.ndarray,
        rows: np.ndarray,
        others: np.ndarray,
        squares: np.ndarray,
        doubt: np.ndarray,
    ) -> tuple[Found, np.ndarray]:
        """Put pairs in exact order. A query is proved if its k-th lies within the distance that was `covered`."""
        points = self.gallery.points
        order = _by_row_and_value(rows, squares)
        rows, others, squares, doubt = rows[order], others[order], squares[order], doubt[order]
        counts = np.bincount(rows, minlength=len(queries))
        starts = np.cumsum(counts) - counts

        widest = np.repeat(np.maximum.reduceat(doubt, starts[counts > 0]), counts[counts > 0])
        overlaps = (np.diff(squares) <= 2 * widest[1:]) & (rows[1:] == rows[:-1])
        unsure = doubt > self.accuracy * squares
        unsure[1:] |= overlaps
        unsure[:-1] |= overlaps
        squares[unsure] = points.squares_to(others[unsure], coordinates, rows[unsure])
        order = _by_row_and_value(rows, squares)
        others, squares = others[order], squares[order]

        lengths = np.sqrt(squares)
        starts_tie = np.ones(len(rows), bool)
        blur = COSINE_BLUR if points.metric == "cosine" else 0.0
        starts_tie[1:] = (np.diff(lengths) > _TIED * lengths[1:] + blur) | (rows[1:] != rows[:-1])
        tie = np.cumsum(starts_tie)
        if not starts_tie.all():
            others = others[np.argsort(tie << 32 | others)]

        proved = covered == np.inf
        full = counts >= self.k
        kth = starts[full] + self.k - 1
        proved[full] = squares[kth] <= covered[full]
        last_tie = np.where(proved, len(rows), 0)
        last_tie[full] = tie[kth] * proved[full]
        kept = np.flatnonzero(tie <= last_tie[rows])
        counts = np.bincount(rows[kept], minlength=len(queries))[proved]
        return Found(queries[proved], counts, others[kept], squares[kept], starts_tie[kept]), proved


def _by_row_and_value(rows: np.ndarray, values: np.ndarray) -> np.ndarray:
    order = np.argsort(values)
    return order[np.argsort(rows[order], kind="stable")]
