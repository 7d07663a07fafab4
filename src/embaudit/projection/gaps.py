"""The gap test: which of a picture's islands are parted by a valley of density in the full space.

Half of the rows choose a line between two islands, and the other half are counted along it. All rows
near the line are counted, whichever island they were drawn in: to count just the two islands would
carve a valley out of any cloud. Islands with no confirmed gap are joined, and then tested as one.
"""

from functools import cache

import numpy as np

from embaudit.model import Neighbors
from embaudit.projection.full_space import group_means
from embaudit.projection.pca import principal_axes
from embaudit.projection.seams import Seams
from embaudit.projection.valley import likeliest_valley

FALSE_CONFIRMATION_RATE = 0.05
_NEAR_ISLANDS = 3
_WHITENED_AXES = 48
_ROWS_FOR_WHITENING = 2_000
_FENCE_QUANTILE = 0.99
_LEAST_LEARNING_ROWS = 4


def join_unconfirmed(
    points: np.ndarray,
    distinct: np.ndarray,
    island_of: np.ndarray,
    found: Neighbors,
    rng: np.random.Generator,
) -> np.ndarray:
    """For each island, the lowest-numbered island that it is joined with, which may be itself.

    Only the `distinct` rows are counted, since a copy is no further evidence.
    """
    count = island_of.max() + 1
    group_of = np.arange(count)
    if count == 1:
        return group_of
    halves = _Halves(points, distinct, island_of, rng)
    seams = Seams(island_of, found)
    pairs = _neighboring_pairs(halves.squared_distances(), seams.closeness)
    # A pair with no confirmed gap is joined, so at most count - 1 pairs can come before a false one.
    level = FALSE_CONFIRMATION_RATE / (count - 1)

    @cache
    def p_value(*groups: tuple[int, ...]) -> float:
        one, other = (np.isin(np.arange(count), group) for group in groups)
        found = halves.p_value(one, other)
        return 1.0 if found <= level and seams.continuous(one, other) else found

    settled = False
    while not settled:
        settled = True
        for one, other in pairs.tolist():
            first, second = sorted(group_of[[one, other]])
            if first == second:
                continue
            # The two islands alone give the sharper line, and their whole groups the more rows.
            whole = (tuple(np.flatnonzero(group_of == group_of[end]).tolist()) for end in (one, other))
            tests = dict.fromkeys([((one,), (other,)), tuple(whole)])
            if all(p_value(*test) > level / len(tests) for test in tests):
                group_of[group_of == second] = first
                settled = False
    return group_of


def _neighboring_pairs(squared: np.ndarray, closeness: np.ndarray) -> np.ndarray:
    """Pairs of islands that adjoin in the full space, the most tightly bound first. They span all."""
    from scipy.sparse.csgraph import minimum_spanning_tree

    islands = np.arange(len(squared))
    chosen = minimum_spanning_tree(1 + squared / (squared.max() or 1)).toarray() > 0
    for near in np.argsort(squared, axis=1)[:, 1 : _NEAR_ISLANDS + 1].T:
        nothing_between = (squared + squared[near]).min(axis=1) >= squared[islands, near]
        chosen[islands, near] |= nothing_between
    for bound in np.argsort(-closeness, axis=1)[:, :_NEAR_ISLANDS].T:
        chosen[islands, bound] |= closeness[islands, bound] > 0
    one, other = np.nonzero(np.triu(chosen | chosen.T, 1))
    return np.column_stack([one, other])[np.lexsort((squared[one, other], -closeness[one, other]))]


def _whitening(residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The widest axes of the spread within islands, and the share of a product to take off along each."""
    rows, dims = residuals.shape
    axes, variances = principal_axes(residuals, _WHITENED_AXES)
    total, wide = np.square(residuals).sum() / rows, variances[: len(variances) // 2]
    # A round cloud's sample is this much wider than typical along some axes by luck (Marchenko-Pastur).
    by_luck = (total - wide.sum()) / (dims - len(wide)) * (1 + np.sqrt(dims / rows)) ** 2
    floor = max(by_luck, variances[-1], 1e-4 * total / dims) or 1
    return axes, 1 - floor / np.maximum(variances, floor)


class _Halves:
    """The rows, split in two. A direction is a mix of the islands' centres in the learning half.

    Products are whitened by the spread within islands, which makes the line between two centres
    their linear discriminant. One product of rows with centres then serves every test.
    """

    def __init__(
        self, points: np.ndarray, distinct: np.ndarray, island_of: np.ndarray, rng: np.random.Generator
    ) -> None:
        shuffled = rng.permutation(distinct)
        rows = shuffled[np.argsort(island_of[shuffled], kind="stable")]
        self.island_of = island_of[rows]
        self.learning = np.arange(len(rows)) % 2 == 0

        learned_island = np.full(len(points), -1)
        learned_island[rows[::2]] = self.island_of[::2]
        centers, self.sizes = group_means(points, learned_island, island_of.max() + 1)
        sample = rng.permutation(rows[::2])[:_ROWS_FOR_WHITENING]
        axes, shrink = _whitening(points[sample] - centers[island_of[sample]])
        whitened = centers - (centers @ axes * shrink) @ axes.T
        self.gram = centers @ whitened.T

        self.products = np.empty((len(rows), len(centers)), order="F")
        self.squares = np.empty(len(rows))  # of each row's whitened distance from its centre
        for start in range(0, len(rows), 1024):
            part = slice(start, start + 1024)
            block = points[rows[part]].astype(np.float64)
            self.products[part] = block @ whitened.T
            block -= centers[self.island_of[part]]
            self.squares[part] = np.einsum("ij,ij->i", block, block) - np.square(block @ axes) @ shrink
        self.own_products = self.products[np.arange(len(rows)), self.island_of]

    def squared_distances(self) -> np.ndarray:
        lengths = np.diag(self.gram)
        return np.maximum(lengths[:, None] + lengths - (self.gram + self.gram.T), 0)

    def p_value(self, one: np.ndarray, other: np.ndarray) -> float:
        """For a valley between two groups, each given as a mask over islands."""
        if min(self.sizes[one].sum(), self.sizes[other].sum()) < _LEAST_LEARNING_ROWS:
            return 1.0
        start, end = (group * self.sizes / self.sizes[group].sum() for group in (one, other))
        left, right = self._left_out_positions(start, end), -self._left_out_positions(end, start)
        if likeliest_valley(left, right, np.empty(0)) is None:
            return 1.0
        rows, positions = self._rows_along(start, end)
        bystanders = self.learning[rows] & ~(one | other)[self.island_of[rows]]
        valley = likeliest_valley(left, right, positions[bystanders])
        return valley.p_value(positions[~self.learning[rows]]) if valley else 1.0

    def _left_out_positions(self, own: np.ndarray, far: np.ndarray) -> np.ndarray:
        """Where a group's learning rows would fall if they had not helped to place its centre.

        In many dimensions they otherwise seem further from the other group than new rows will be.
        """
        rows = np.flatnonzero(self.learning & (own > 0)[self.island_of])
        ends, islands = np.flatnonzero(own + far), self.island_of[rows]
        products, gram = self.products[np.ix_(rows, ends)], self.gram[np.ix_(ends, ends)]
        squares = self.squares[rows] + 2 * self.own_products[rows]
        squares -= self.gram[islands, islands]
        to_own, to_far = (squares - 2 * products @ mix + mix @ gram @ mix for mix in (own[ends], far[ends]))
        return (to_own * (len(rows) / (len(rows) - 1)) ** 2 - to_far) / 2

    def _rows_along(self, start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows in a corridor around the line, and their positions on it, measured from halfway.

        Other islands would fill the valley from the side, so each is fenced off by a plane parallel
        to the line. The corridor is convex and the same all along, so it cannot dent a single cloud.
        """
        line, middle = end - start, (start + end) / 2
        ends, others = np.flatnonzero(middle), np.flatnonzero(middle == 0)
        center_along, center_toward = line[ends] @ self.gram[ends], middle[ends] @ self.gram[ends]
        columns = self.products[:, ends]
        positions = columns @ line[ends] - center_along @ middle
        toward_middle = columns @ middle[ends] - center_toward @ middle
        center_positions = center_along - center_along @ middle
        slopes = center_positions / (center_along @ line)

        def sideways(rows: np.ndarray) -> np.ndarray:
            """How far rows lie off the line toward each island, times that island's distance from it."""
            offsets = self.products[rows] - center_toward - toward_middle[rows, None]
            return offsets - np.outer(positions[rows], slopes)

        off_line = np.diag(self.gram) - 2 * center_toward + middle @ center_toward - center_positions * slopes
        members = np.flatnonzero(self.learning & (middle > 0)[self.island_of])
        reach = np.quantile(sideways(members[:: max(1, len(members) // 500)]), _FENCE_QUANTILE, axis=0)
        fences = np.full(len(line), np.inf)
        fences[others] = np.maximum(off_line / 2, reach)[others]

        # Most rows are behind their own island's fence, which is quick to see.
        own = self.own_products - toward_middle - positions * slopes[self.island_of]
        rows = np.flatnonzero(own <= (fences + center_toward)[self.island_of])
        rows = rows[(sideways(rows) <= fences).all(axis=1)]
        return rows, positions[rows]
