"""One pass over the tiles at one precision, which leaves each query a shortlist."""

from dataclasses import dataclass

import numpy as np

from embaudit.compute.runtime import machine
from embaudit.compute.runtime.resources import spans
from embaudit.compute.search.cpu.offers import Block, multiply, offer
from embaudit.compute.search.cpu.screen import Screen
from embaudit.compute.search.cpu.shortlist import Shortlist, likely_place
from embaudit.compute.search.cpu.tiles import make_tile
from embaudit.compute.search.cpu.tiling import LEAF_ROWS, Tiling
from embaudit.compute.search.precision import Precision
from embaudit.compute.search.task import STAGE, GroupedPoints, Task

_MOST_QUERIES = 8192  # on one shortlist, whose upkeep is then in few, large steps


@dataclass(frozen=True)
class TilePass:
    task: Task
    precision: Precision
    screen: Screen | None
    centre: np.ndarray
    capacity: int
    tile_rows: int

    def all_pairs(self, tiling: Tiling) -> list[Block]:
        """The gallery against itself: each pair of tiles is multiplied once, and serves both."""

        def begin(index: np.ndarray) -> Block:
            block = self._block(self.task.gallery, index, self.task.k)
            self._among_itself(block)
            return block

        resources = self.task.resources
        blocks = resources.map(begin, tiling.tiles, "Rounding" if len(tiling.tiles) > 1 else STAGE)
        pairs = tiling.pairs(np.array([block.threshold.max() for block in blocks]))
        resources.map(lambda pair: self._both_ways(blocks[pair[0]], blocks[pair[1]]), pairs, STAGE)
        return blocks

    def across(self, queries: GroupedPoints, stage: str) -> list[Block]:
        """Queries against a gallery that is read once, a tile at a time, and never held."""
        gallery, resources, random = self.task.gallery, self.task.resources, np.random.default_rng(0)
        order, parts = np.arange(len(gallery), dtype=np.int32), spans(len(gallery), self.tile_rows)
        # A guess needs rows in a random order, which is too slow to read from a disk.
        stored_bytes = len(gallery) * gallery.points.dims * gallery.points.values.dtype.itemsize
        guessing = stored_bytes < machine.free_memory() // 2
        if guessing:
            random.shuffle(order)
        else:  # in a sorted gallery each tile could be nearer than the last, and no threshold would hold for long
            parts = [parts[at] for at in random.permutation(len(parts))]

        def begin(part: slice) -> Block:
            """The first tile goes in pieces that double, so that few pairs meet a loose threshold."""
            block = self._block(queries, np.arange(part.start, part.stop, dtype=np.int32), 1)
            for piece in _doubling(len(first.tile)):
                show(block, first.part(piece), piece.stop)
            return block

        def visit(part: slice) -> None:
            other = self._block(gallery, np.sort(order[part]))
            for step in range(len(blocks)):  # workers start at different blocks, so they seldom wait
                show(blocks[(step + part.start // len(other.tile)) % len(blocks)], other, part.stop)

        def show(block: Block, other: Block, seen: int) -> None:
            place = likely_place(self.task.k, seen / len(gallery)) if guessing else self.task.k
            block.shortlist.place = max(block.shortlist.place, place)
            offer(self.screen, block, block.open_rows(), other)

        first = self._block(gallery, order[parts[0]])
        rows = min(_MOST_QUERIES, 8 * self.tile_rows, max(64, -(-len(queries) // resources.threads)))
        blocks = resources.map(begin, spans(len(queries), rows))
        resources.map(visit, parts[1:], stage)
        return blocks

    def outwards(self, queries: GroupedPoints) -> Shortlist:
        """Queries that lie near the centre, against the gallery's points that are nearest to it and then the rest.

        By the triangle inequality, a query needs no point that is further from the centre than it is itself, plus its
        own threshold distance. This runs on one worker.
        """
        gallery, block = self.task.gallery, self._block(queries, np.arange(len(queries)), self.task.k)
        ours, theirs = (side.points.distances_from(self.centre) for side in (queries, gallery))
        nearest = np.argpartition(theirs, min(self.tile_rows, len(gallery)) - 1)[: self.tile_rows]
        nearest = nearest[np.argsort(theirs[nearest])]

        def furthest_needed() -> np.ndarray:
            needed = (ours + np.sqrt(np.maximum(block.threshold, 0))) * (1 + 1e-9)
            return np.where(block.threshold < 0, -1, needed)

        def visit(index: np.ndarray) -> None:
            needed = furthest_needed()
            if len(index := index[theirs[index] <= needed.max()].astype(np.int32)):
                multiply(block, np.flatnonzero(needed >= theirs[index].min()), self._block(gallery, index))

        for piece in _doubling(len(nearest)):
            visit(nearest[piece])
            block.shortlist.tighten()
        is_left = theirs <= furthest_needed().max()
        is_left[nearest] = False
        rest = np.flatnonzero(is_left)
        for part in spans(len(rest), self.tile_rows):
            visit(rest[part])
        return block.shortlist

    def _block(self, side: GroupedPoints, index: np.ndarray, place: int | None = None) -> Block:
        """With a `place`, its points are queries."""
        tile = make_tile(side, index, self.centre, self.precision)
        sketch = self.screen.sketch(tile, self.task.gallery.points.tie_tolerance) if self.screen else None
        return Block(
            tile, sketch, Shortlist(tile.error, self.task.k, place, self.capacity, self.precision) if place else None
        )

    def _among_itself(self, block: Block) -> None:
        """Near points lie together in a tile, so each half gets thresholds from itself before it meets the other."""
        if len(block.tile) <= max(LEAF_ROWS, 4 * self.task.k):
            multiply(block, block.open_rows(), block)
            return
        left, right = map(block.part, spans(len(block.tile), -(-len(block.tile) // 2)))
        self._among_itself(left)
        self._among_itself(right)
        block.shortlist.tighten()
        self._both_ways(left, right)

    def _both_ways(self, left: Block, right: Block) -> None:
        left_rows, right_rows = left.open_rows(), right.open_rows()
        few = len(left_rows) / len(left.tile) + len(right_rows) / len(right.tile) < 1
        if few or max(left.threshold.max(), right.threshold.max()) == np.inf:
            offer(self.screen, left, left_rows, right)
            offer(self.screen, right, right_rows, left)
        else:
            offer(self.screen, left, np.arange(len(left.tile)), right, mutual=True)


def _doubling(count: int) -> list[slice]:
    return [slice(0, count)] if count <= LEAF_ROWS else [*_doubling(count // 2), slice(count // 2, count)]
