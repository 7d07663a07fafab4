"""Which labels look wrong, how many of them are, and what they should be."""

from dataclasses import dataclass

import numpy as np

from embaudit.analysis.class_centres import squares_to_centres
from embaudit.analysis.evidence import Evidence
from embaudit.compute import renumbered, spans

_VOTERS = 10
# The weights of three signs against a label, from a logistic regression on planted errors in text and image vectors.
_VOTES, _MARGIN, _CONFUSION = 3.2, 5.5, 0.6
_RARE_CONFUSION = 3e-3  # two classes that share fewer of their neighbours than this are simply unrelated
_PLAIN_MARGIN = 1.0  # an outvoted row that is this much nearer another class is flagged whatever the estimate
_UNCOUNTED_DECOYS = 1 / 8  # the least doubtful, which rows on the edge of their class would rival
_MOST_WRONG = 0.5
_BLOCK_ROWS = 4096


@dataclass(frozen=True)
class Suspicions:
    """Arrays with an entry for each scored row."""

    scores: np.ndarray  # from 0 to 1, and over a half where a row is flagged
    suggested_codes: np.ndarray  # which may be its own, unless it is flagged
    can_tell: bool  # False if most labels look wrong: then the vectors or their order are at fault, and none is flagged


def suspicions(evidence: Evidence) -> Suspicions:
    """Each row's label is scored, and so is a decoy: another class, drawn at random.

    Decoys show how wrong labels score. Seven eighths of them pass a mark that few right labels reach, so the labels
    that pass it are seven eighths of the wrong ones. That many are flagged, the most doubtful first.
    """
    rows, rng = evidence.scored, np.random.default_rng(evidence.space.settings.seed)
    present = np.flatnonzero(np.bincount(evidence.pool_codes))
    decoys = present[(np.searchsorted(present, rows.codes) + rng.integers(1, len(present), len(rows))) % len(present)]
    voters = evidence.neighbor_codes[:, :_VOTERS]
    votes = (np.arange(voters.shape[1]) < evidence.balanced_depths[:, None]) / np.sqrt(1 + np.arange(voters.shape[1]))
    votes /= votes.sum(axis=1, keepdims=True)

    # Scored rows x candidates: the label, the decoy, the nearest other class, and the neighbours' classes.
    candidates = np.column_stack([rows.codes, decoys, evidence.nearest_other_class, voters])
    is_own = candidates == rows.codes[:, None]
    squares = squares_to_centres(evidence, candidates, rng)
    squares /= max(np.median(squares[:, 0]), 1e-6 * np.median(squares[:, 1]), 1e-300)
    confusion = _Confusion(rows.codes, voters, votes, len(evidence.labels.classes))
    hits, (support, fit), (margins, doubts) = evidence.hits, np.empty((2, *squares.shape)), np.empty((2, 2, len(rows)))

    def weigh(part: slice) -> None:
        classes = candidates[part]
        backing = np.einsum("rcv,rv->rc", classes[:, :, None] == voters[part, None], votes[part])
        own = np.vecdot(hits[part, :_VOTERS], votes[part])  # which counts ties
        support[part] = backing = np.where(is_own[part], own[:, None], backing)
        fit[part] = _VOTES * np.sqrt(backing) - _MARGIN * squares[part]
        for at in range(2):
            nearest_rival = np.where(classes == classes[:, [at]], np.inf, squares[part]).min(axis=1)
            margins[at, part] = squares[part, at] - nearest_rival
            # A label must not vouch for itself, by the votes that its row gets or the like number that it gives.
            mixing = confusion.with_voters(part, classes[:, at], 2 * backing[:, 3:] if at == 0 else 0)
            signs = _VOTES * np.sqrt(backing[:, at]), _CONFUSION * np.log(mixing + _RARE_CONFUSION)
            doubts[at, part] = _MARGIN * np.tanh(margins[at, part]) - sum(signs)

    evidence.space.resources.map(weigh, spans(len(rows), _BLOCK_ROWS))
    mark = np.quantile(doubts[1], _UNCOUNTED_DECOYS)
    estimate = round(np.count_nonzero(doubts[0] >= mark) / (1 - _UNCOUNTED_DECOYS))
    plainly_wrong = np.count_nonzero((support[:, 0] < 0.5) & (margins[0] > _PLAIN_MARGIN))
    wrong = int(np.clip(estimate, plainly_wrong, np.count_nonzero(fit.max(axis=1) > fit[:, 0])))
    can_tell = max(estimate, wrong) <= _MOST_WRONG * len(rows)
    # The doubts become scores by a logistic curve that passes a half between the last flagged row and the next.
    descending = np.sort(np.append(doubts[0], max(doubts[0].max(), mark)))[::-1]
    scores = 1 / (1 + np.exp(descending[wrong * can_tell :][:2].mean() - doubts[0]))
    fit[is_own & (scores[:, None] > 0.5)] = -np.inf
    return Suspicions(scores, candidates[np.arange(len(rows)), fit.argmax(axis=1)], can_tell)


class _Confusion:
    """The votes that rows of each class get from rows of each other, summed both ways."""

    def __init__(self, codes: np.ndarray, voters: np.ndarray, votes: np.ndarray, classes: int) -> None:
        self._voters, self._votes, self._classes = np.maximum(voters, 0), votes, classes
        self._pairs, pair = renumbered(self._pairs_of(codes, self._voters))
        self._shared = np.bincount(pair.ravel(), votes.ravel())
        self._totals = np.bincount(codes, minlength=classes) + np.bincount(self._voters.ravel(), votes.ravel(), classes)

    def with_voters(self, rows: slice, codes: np.ndarray, own_votes: np.ndarray | int) -> np.ndarray:
        """For each row, the share of its voters' classes' votes that involve this class, without `own_votes`."""
        voters = self._voters[rows]
        pairs = self._pairs_of(codes, voters)
        at = np.minimum(np.searchsorted(self._pairs, pairs), len(self._pairs) - 1)
        shared = self._shared[at] * (self._pairs[at] == pairs) * (1 + (voters == codes[:, None]))
        return np.vecdot(np.maximum(shared - own_votes, 0) / np.maximum(self._totals[voters], 1), self._votes[rows])

    def _pairs_of(self, codes: np.ndarray, voters: np.ndarray) -> np.ndarray:
        codes = codes[:, None].astype(np.int64)
        return np.minimum(codes, voters) * self._classes + np.maximum(codes, voters)
