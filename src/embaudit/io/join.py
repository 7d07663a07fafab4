"""Pairing rows of labels with rows of vectors: by id where both have one, otherwise by position."""

from collections import Counter

import numpy as np

from embaudit.errors import InputError
from embaudit.io.labels import spell
from embaudit.io.names import listing
from embaudit.io.table import Column
from embaudit.model import Finding

Keys = list[str | None]


def keys_of(ids: Column) -> Keys:
    """Ids as text, so that 7 in Parquet meets "7" in CSV."""
    return spell(ids.expand().tolist())


def are_row_ids(ours: Keys, theirs: Keys) -> bool:
    """Whether a column that both files have tells rows apart, as `image_id` may and `patient_id` may not."""
    unique = len(set(ours)) == len(ours) and len(set(theirs)) == len(theirs)
    return unique and not set(ours).isdisjoint(theirs)


def join(ours: Keys, theirs: Keys, vectors: str, labels: str) -> tuple[np.ndarray, list[Finding]]:
    """For each vector, its row in the labels, or -1."""
    findings = []
    if repeated := _repeated(ours):
        message = f"Ids occur more than once in {vectors}: {listing(repeated, 3)}. Were rows saved twice?"
        findings.append(Finding("repeated_ids", "warn", message))
    if ours == theirs:
        return np.arange(len(ours)), findings
    if repeated := _repeated(theirs):
        raise InputError(
            f"{labels}: ids are repeated ({listing(repeated, 3)}), so its rows cannot be matched to the "
            "vectors. Keep one row for each id, or choose another column with --id-col."
        )
    row_of: dict[str | None, int] = {key: row for row, key in enumerate(theirs) if key is not None}
    rows = np.array([row_of.get(key, -1) for key in ours], np.int64)
    missing = [ours[row] for row in np.flatnonzero(rows < 0)]
    if len(missing) == len(ours):
        raise InputError(
            f"No id in {vectors} ({listing(ours[:3])}) is in {labels} ({listing(theirs[:3])}). "
            "Check that the files belong together, or choose another column with --id-col."
        )
    if missing:
        message = (
            f"{len(missing):,} of {len(ours):,} ids in {vectors} are missing from {labels}, "
            f"so their rows are unlabelled: {listing(missing, 3)}."
        )
        findings.append(Finding("missing_ids", "warn", message))
    wanted = set(ours)
    if spare := [key for key in row_of if key not in wanted]:
        message = (
            f"{len(spare):,} of {len(theirs):,} ids in {labels} have no vector in {vectors}: "
            f"{listing(spare, 3)}. If they should, the dump is incomplete."
        )
        findings.append(Finding("unused_ids", "warn", message))
    return rows, findings


def check_counts(rows: int, count: int, vectors: str, other: str) -> None:
    if rows != count:
        raise InputError(
            f"{vectors} has {rows:,} vectors, but {other} has {count:,} rows. Rows are paired by position, "
            "so the counts must match; or give both files an id column."
        )


def _repeated(keys: Keys) -> list[str]:
    return [key for key, count in Counter(keys).items() if count > 1 and key is not None]
