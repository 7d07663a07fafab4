"""The engine that proves every query: filter in float32, rerank, and search what is left in float64."""

from typing import Any

import numpy as np

from embaudit.compute.runtime.resources import spans
from embaudit.compute.search.cpu.offers import Block
from embaudit.compute.search.cpu.shortlist import Shortlisted
from embaudit.compute.search.cpu.tile_pass import TilePass
from embaudit.compute.search.cpu.tiles import Scores, make_tile, pairs_at, true_places
from embaudit.compute.search.cpu.tiling import Tiling, clusters
from embaudit.compute.search.cpu.tuning import choose_screen
from embaudit.compute.search.precision import FLOAT32, FLOAT64, Precision
from embaudit.compute.search.rerank import KEEPS_DIGITS, MEASURED, Candidates
from embaudit.compute.search.task import STAGE, Answers, Task, answers_of

_BYTES_PER_PAIR = 40  # on a shortlist, with room to grow before it is tightened
_MOST_PAIRS_RERANKED = 2**17  # by one worker at a time
_FEWEST_DEEP_QUERIES = 64  # in one product


def search_tiles(task: Task, pending: np.ndarray) -> Answers:
    """A query that overflows its shortlist goes on to the next pass, among fewer. The last has room for all."""
    resources, room = task.resources, _most_pairs(task) // task.resources.threads
    pending = yield from (_deep_pass if _is_deep(task) else _global_pass)(task, pending)
    rows, capacity = min(_tile_rows(task), _most_queries(task, FLOAT64) // resources.threads + 1), 0
    while len(pending) and capacity < len(task.gallery):
        capacity = len(task.gallery) if rows == 1 else max(_usual_pairs(task), room // rows)
        pending = yield from _local_pass(task, pending, rows, capacity)
        rows = max(rows // 4, 1)
    return pending


def _global_pass(task: Task, pending: np.ndarray) -> Answers:
    gallery, resources = task.gallery, task.resources
    # Very many neighbours lie too close together for float32 to put in order.
    coarse = resources.precision != "float64" and (resources.precision or task.k * gallery.points.dims <= 200_000)
    precision, centre, screen = FLOAT32 if coarse else FLOAT64, gallery.points.centre(), None
    most, usual = _most_queries(task, precision), _usual_pairs(task)
    is_symmetric = task.is_all_pairs(pending) and len(gallery) <= most
    if coarse:
        queries = gallery if is_symmetric else task.queries.subset(pending)
        screen = choose_screen(task, queries, len(pending) * len(gallery) / (1 + is_symmetric), centre)
    # Past this, searching again costs less than reranking.
    spare = min(_most_pairs(task) // min(most, len(pending)) - usual, len(gallery) // 128, 512)
    tile_pass = TilePass(task, precision, screen, centre, usual + max(spare, 0), _tile_rows(task))
    if is_symmetric:
        tiling = Tiling(gallery.points, centre, tile_pass.tile_rows, resources)
        return (yield from _rerank(task, np.arange(len(gallery)), tile_pass.all_pairs(tiling), "Ranking"))
    chunks, left = spans(len(pending), most), []
    for done, chunk in enumerate(chunks):
        alone = len(chunks) == 1
        resources.report(STAGE * (not alone), done, len(chunks))
        blocks = tile_pass.across(task.queries.subset(pending[chunk]), STAGE * alone)
        left.append((yield from _rerank(task, pending[chunk], blocks, "Ranking" * alone)))
    return np.concatenate(left)


def _is_deep(task: Task) -> bool:
    """Whether a shortlist's upkeep would cost more than float64 products with the whole gallery, held in memory."""
    rows, dims, resources = len(task.gallery), task.gallery.points.dims, task.resources
    fits = rows * (8 * dims + resources.threads * _FEWEST_DEEP_QUERIES * _BYTES_PER_PAIR) < resources.memory // 2
    return not resources.precision and fits and task.k > max(rows * (3 + dims / 50) / 250, 100)


def _deep_pass(task: Task, pending: np.ndarray) -> Answers:
    """A few queries at a time meet the whole gallery, and so have their thresholds at once."""
    resources, centre = task.resources, task.gallery.points.centre()
    gallery = make_tile(task.gallery, np.arange(len(task.gallery)), centre, FLOAT64)

    def answer(queries: np.ndarray) -> tuple[list[Any], np.ndarray]:
        tile = make_tile(task.queries, queries, centre, FLOAT64)
        scores = Scores(tile, gallery)
        threshold = FLOAT64.threshold_for(scores.kth_lower(task.k), tile.error)
        rows, others = pairs = pairs_at(true_places(scores.within(threshold)), len(gallery))
        error = tile.error[rows] + gallery.error[others]
        return _finish(task, queries, Shortlisted(rows, others, scores.lower(pairs), error, threshold, FLOAT64))

    pairs = min(_most_pairs(task) // resources.threads, 7 * 2**19)  # a larger block would come from fresh pages
    jobs = [pending[part] for part in spans(len(pending), min(max(pairs // len(gallery), _FEWEST_DEEP_QUERIES), 256))]
    return answers_of(resources.stream(answer, jobs, STAGE))


def _local_pass(task: Task, pending: np.ndarray, most: int, capacity: int) -> Answers:
    """Near queries go together, in float64 and around their own centre, where less cancels."""

    def answer(cluster: np.ndarray) -> tuple[list[Any], np.ndarray]:
        queries = task.queries.subset(pending[cluster])
        tile_pass = TilePass(task, FLOAT64, None, queries.points.centre(), capacity, _tile_rows(task))
        return _finish(task, pending[cluster], tile_pass.outwards(queries).take())

    found = clusters(task.queries.points.subset(pending), most, task.resources)
    return answers_of(task.resources.stream(answer, found, STAGE))


def _most_pairs(task: Task) -> int:
    return task.resources.memory // 3 // _BYTES_PER_PAIR


def _usual_pairs(task: Task) -> int:
    """On one query's shortlist."""
    return 3 * task.k + 64


def _most_queries(task: Task, precision: Precision) -> int:
    """In one pass."""
    code_bytes = (np.dtype(precision.name).itemsize + 2) * task.gallery.points.dims  # with a sketch
    each = code_bytes + _usual_pairs(task) * _BYTES_PER_PAIR // 2  # few shortlists are ever full
    return max(1, min(task.resources.memory * 2 // 3 // each, 2**25 // task.k))


def _tile_rows(task: Task) -> int:
    resources = task.resources
    if resources.tile:
        return resources.tile
    # Large tiles take fewer steps of the interpreter and read less memory, but each worker needs several.
    rows = min(max(len(task.gallery) // (2 * resources.threads), 512), 4096, 2**22 // task.gallery.points.dims)
    return max(64, min(rows, resources.memory // 3 // resources.threads // (24 * task.gallery.points.dims)))


def _rerank(task: Task, queries: np.ndarray, blocks: list[Block], stage: str) -> Answers:
    jobs = [(queries[block.tile.index], block.shortlist) for block in blocks]
    blocks.clear()  # which frees the codes
    return answers_of(task.resources.stream(lambda job: _finish(task, job[0], job[1].take()), jobs, stage))


def _finish(task: Task, queries: np.ndarray, found: Shortlisted) -> tuple[list[Any], np.ndarray]:
    """Rerank a shortlist, in pieces of bounded size. Also returns the queries that need another pass."""
    rows, others, lower, error, threshold, precision = found
    order, counts = np.argsort(rows, kind="stable"), np.bincount(rows, minlength=len(queries))
    edges, pieces = np.append(0, np.cumsum(counts)), -(-len(rows) // _MOST_PAIRS_RERANKED) or 1
    results, unproved, distortion = [], [], precision.distortion
    for part in spans(len(queries), min(-(-len(queries) // pieces), _tile_rows(task))):
        mine, coordinates = order[edges[part.start] : edges[part.stop]], task.queries.points.take(queries[part])
        squares = np.maximum(lower[mine] + error[mine], 0)
        error_bounds = (error[mine] + (distortion - 1) * squares) * distortion
        if precision is FLOAT64:  # whose error is nearly all a share of the squared lengths
            measured = KEEPS_DIGITS * error[mine] < FLOAT64.product_error(task.gallery.points.dims) * squares
            error_bounds = np.where(measured, MEASURED * squares, error_bounds)
        radius = threshold[part] / distortion
        candidates = Candidates(queries[part], radius, counts[part], others[mine], squares, error_bounds)
        used, left = task.finish(candidates, coordinates)
        results += used
        unproved.append(left)
    return results, np.concatenate(unproved)
