"""Offering the points of one block to the shortlist of another, by the cheapest product that will do."""

from dataclasses import dataclass

import numpy as np

from embaudit.compute.search.cpu.screen import Screen, Sketch
from embaudit.compute.search.cpu.shortlist import Shortlist
from embaudit.compute.search.cpu.tiles import Pairs, Scores, Tile, pairs_at, true_places

_STRIP_PAIRS = 2**20  # in one product, whose result then stays in cache; twice as many where that is in bytes
_MOST_LONE_PAIRS = 2**18  # held at a time
_SAMPLED = 509  # one pair in so many, a prime, tells how full a mask is


@dataclass(frozen=True)
class Block:
    """A tile with its sketch, and with a shortlist if its points are queries. `tile.index` numbers them."""

    tile: Tile
    sketch: Sketch | None
    _shortlist: Shortlist | None
    start: int = 0  # the row of the shortlist that its first point has

    @property
    def shortlist(self) -> Shortlist:
        assert self._shortlist is not None
        return self._shortlist

    @property
    def threshold(self) -> np.ndarray:
        return self.shortlist.threshold[self.start : self.start + len(self.tile)]

    def open_rows(self) -> np.ndarray:
        """Those that have not been given up."""
        return np.flatnonzero(self.threshold > -np.inf)

    def part(self, rows: slice) -> "Block":
        sketch = self.sketch and self.sketch.pick(rows)
        return Block(self.tile.pick(rows), sketch, self._shortlist, self.start + rows.start)


def offer(screen: Screen | None, block: Block, rows: np.ndarray, other: Block, mutual: bool = False) -> None:
    """Offer the other block's points to these ascending rows and, if `mutual`, the reverse too."""
    if not len(rows):
        return
    threshold, width = block.threshold[rows], len(other.tile)
    if not (screen and block.sketch and other.sketch) or threshold.max() == np.inf:
        multiply(block, rows, other, mutual)
        return
    thresholds = (threshold, other.threshold) if mutual else (threshold,)
    within = screen.within(block.sketch.pick(_as_slice(rows)), other.sketch, *thresholds)
    lone: list[np.ndarray] = []
    held = 0
    for strip in _strips(len(rows), _STRIP_PAIRS * (2 if screen.levels else 1) // width):
        mask = within(strip)
        cost = _SAMPLED * np.count_nonzero(mask.reshape(-1)[::_SAMPLED]) * screen.pair_cost
        if cost > mask.size / 4:  # the pairs that are left may crowd into a few rows and columns
            left, right = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
            if cost > (len(left) + 64) * (len(right) + 64):
                multiply(block, rows[strip][left], other, mutual, right)
                continue
        lone.append(true_places(mask) + strip.start * width)
        if (held := held + len(lone[-1])) > _MOST_LONE_PAIRS:
            _offer_lone_pairs(screen, block, rows, other, mutual, np.concatenate(lone))
            lone, held = [], 0
    if held:  # all together, since reading a point from memory takes longer than several of its products
        _offer_lone_pairs(screen, block, rows, other, mutual, np.concatenate(lone))


def multiply(
    block: Block, rows: np.ndarray, other: Block, mutual: bool = False, columns: np.ndarray | None = None
) -> None:
    """As `offer`, by whole products of these rows and columns."""
    columns = np.arange(len(other.tile)) if columns is None else columns
    right = other.tile.pick(columns)
    for strip in _strips(len(rows), _STRIP_PAIRS // len(columns)):
        part = rows[strip]
        scores = Scores(block.tile.pick(_as_slice(part)), right)
        if mutual:
            mask = scores.within(block.threshold[part], other.threshold[columns])
        else:
            mask = _within_tightened(block, part, scores)
        found = pairs_at(true_places(mask), len(columns))
        _add(block, other, mutual, (part[found[0]], columns[found[1]]), scores.lower(found))


def _within_tightened(block: Block, rows: np.ndarray, scores: Scores) -> np.ndarray:
    """`Scores.within`. Where that would be many pairs, the scores themselves lower the thresholds first."""
    shortlist, place, threshold = block.shortlist, block.shortlist.place, block.threshold[rows]
    if threshold.min() < np.inf and np.count_nonzero(mask := scores.within(threshold)) <= (2 * place + 16) * len(rows):
        return mask
    shortlist.bound(block.start + rows, scores.kth_lower(place))
    mask = scores.within(block.threshold[rows])
    if np.count_nonzero(mask) > shortlist.capacity * len(rows) / 8:
        crowded = np.count_nonzero(mask, axis=1) > shortlist.capacity
        shortlist.give_up(block.start + rows[crowded])
        mask[crowded] = False
    return mask


def _offer_lone_pairs(
    screen: Screen, block: Block, rows: np.ndarray, other: Block, mutual: bool, places: np.ndarray
) -> None:
    among_rows, columns = pairs_at(places, len(other.tile))
    rows = rows[among_rows]
    if block.tile.groups is not None and other.tile.groups is not None:
        allowed = block.tile.groups[rows] != other.tile.groups[columns]
        rows, columns = rows[allowed], columns[allowed]
    if len(rows):
        _add(block, other, mutual, (rows, columns), screen.lower(block.tile, other.tile, (rows, columns)))


def _add(block: Block, other: Block, mutual: bool, pairs: Pairs, lower: np.ndarray) -> None:
    for ours, theirs, (rows, columns) in [(block, other, pairs), (other, block, pairs[::-1])][: 1 + mutual]:
        near = np.flatnonzero(lower <= ours.threshold[rows])
        if len(near):
            ours.shortlist.add(ours.start + rows[near], theirs.tile, columns[near], lower[near])


def _strips(rows: int, most: int) -> list[slice]:
    height = max(most // 64, 1) * 64  # few shapes, since oneDNN compiles a kernel for each
    return [slice(start, start + height) for start in range(0, rows, height)]


def _as_slice(rows: np.ndarray) -> np.ndarray | slice:
    """Ascending rows, as a slice if they have no gap, so that they are not copied."""
    return slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] == len(rows) - 1 else rows
