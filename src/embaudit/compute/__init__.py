"""Search, distances and the machine: the only place that knows tiles, precision, threads and devices.

The layers above import from here, and never from the modules below.
"""

from embaudit.compute.budget import KEPT_IN_MEMORY, Job, working_share
from embaudit.compute.collapse import collapsed_rows
from embaudit.compute.copies import first_copies, first_exact_copies, has_copy_in
from embaudit.compute.distances.class_means import ClassDistances, class_distances
from embaudit.compute.distances.cosine_sums import Sets
from embaudit.compute.distances.pairs import PairDistances, Pairs, count_pairs, matching_pairs
from embaudit.compute.moments import Moments, measure_moments
from embaudit.compute.points import Points, squared_lengths, valid_points
from embaudit.compute.runs import (
    components,
    count_in,
    earlier_equals,
    first_places,
    joint_codes,
    ranges,
    renumbered,
    run_sums,
    stable_order,
)
from embaudit.compute.runtime.process_group import ProcessGroup, RankLost
from embaudit.compute.runtime.resources import Progress, Resources, spans
from embaudit.compute.runtime.workers import single_threaded, workers
from embaudit.compute.search.neighbors import nearest_rows
from embaudit.compute.search.ranking import Ranking, Rows, rank, rank_in_blocks, rank_with_and_without_groups

__all__ = [
    "KEPT_IN_MEMORY",
    "ClassDistances",
    "Job",
    "Moments",
    "PairDistances",
    "Pairs",
    "Points",
    "ProcessGroup",
    "Progress",
    "RankLost",
    "Ranking",
    "Resources",
    "Rows",
    "Sets",
    "class_distances",
    "collapsed_rows",
    "components",
    "count_in",
    "count_pairs",
    "earlier_equals",
    "first_copies",
    "first_exact_copies",
    "first_places",
    "has_copy_in",
    "joint_codes",
    "matching_pairs",
    "measure_moments",
    "nearest_rows",
    "ranges",
    "rank",
    "rank_in_blocks",
    "rank_with_and_without_groups",
    "renumbered",
    "run_sums",
    "single_threaded",
    "spans",
    "squared_lengths",
    "stable_order",
    "valid_points",
    "workers",
    "working_share",
]
