"""Faults that leave agreement high must not pass, and sound data that looks like them must."""

import csv
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import embaudit
from embaudit.analysis import near_copies
from embaudit.analysis.class_splits import splits_of_every_class
from embaudit.analysis.evidence import Evidence
from embaudit.analysis.neighbor_graph import NeighborGraph
from embaudit.analysis.space import Space
from embaudit.compute import Resources
from embaudit.config.settings import Settings
from embaudit.config.sources import Sources
from embaudit.io.inputs import read_inputs
from reference import blobs

SAMPLES = Path(__file__).parents[2] / "sample_data"


@pytest.fixture(scope="module")
def ordered():
    """Real vectors, 40 rows to a class, in label order."""
    with open(SAMPLES / "banking_labels.csv") as file:
        labels = np.unique([line["label"] for line in csv.DictReader(file)], return_inverse=True)[1]
    order = np.argsort(labels, kind="stable")
    return np.load(SAMPLES / "banking_minilm.npy").astype(np.float32)[order], labels[order]


@pytest.fixture(scope="module")
def shuffled(ordered):
    order = np.random.default_rng(0).permutation(len(ordered[1]))
    return ordered[0][order], ordered[1][order]


def noise(*shape, seed=1):
    return np.random.default_rng([seed, *shape]).normal(size=shape) / shape[-1] ** 0.5


def rotated(vectors, seed=1):
    return vectors @ np.linalg.qr(noise(vectors.shape[1], vectors.shape[1], seed=seed))[0]


def replaced(vectors, start, stop, change):
    vectors = vectors.copy()
    vectors[start:stop] = change(vectors[start:stop])
    return vectors


def videos(count, frames, dims=64, jitter=0.5):
    source = np.repeat(np.arange(count), frames)
    return noise(count, dims)[source] + jitter * noise(len(source), dims, seed=2), source


def with_gallery(vectors, labels, asked):
    return embaudit.audit(vectors[asked], labels[asked], gallery=vectors[~asked], gallery_labels=labels[~asked])


def stopped_by(report):
    return {name for name, check in report.checks.items() if check.status in ("fail", "inconclusive")}


def message(report, code):
    return next(each.message for each in report.findings if each.code == code)


def named_rows(report, code):
    first, _, last = message(report, code).split()[1:4]
    return int(first), int(last)


def test_a_sound_dump_shows_none_of_these_checks(ordered):
    report = embaudit.audit(*ordered)
    assert report.reason == "all 6 checks hold."
    assert "separated" not in str(report)
    assert "stretch" not in str(embaudit.audit(ordered[0], no_labels=True))


class TestClumps:
    @pytest.mark.parametrize(
        ("count", "frames", "jitter"), [(200, 6, 0.8), (50, 33, 0.15), (40, 60, 0.7), (24, 200, 0.4)]
    )
    def test_of_any_size_fail(self, count, frames, jitter):
        vectors, source = videos(count, frames, jitter=jitter)
        assert stopped_by(embaudit.audit(vectors, source % 4)) >= {"agreement_without_copies"}

    def test_fail_by_inner_product_and_in_bits(self):
        vectors, source = videos(40, 30, dims=128)
        for metric, dump in (("dot", vectors), ("hamming", np.packbits(vectors > 0, axis=1))):
            assert "agreement_without_copies" in stopped_by(embaudit.audit(dump, source % 4, metric=metric))

    def test_of_mixed_sizes_fail_with_groups_a_gallery_or_tags(self):
        vectors, source = videos(100, np.random.default_rng(0).geometric(1 / 20, 100))
        labels, every = source % 4, np.arange(len(source))
        tags = pa.table({"label": [[f"a{each % 5}", f"b{each % 7}"] for each in source]})
        for report in (
            embaudit.audit(vectors, labels, groups=every % 3),
            with_gallery(vectors, labels, every % 5 == 0),
            embaudit.audit(vectors, tags),
        ):
            assert "agreement_without_copies" in stopped_by(report)

    @pytest.mark.parametrize("frames", [30, 300])
    @pytest.mark.parametrize("largest_graph", [200_000, 3000])
    def test_are_found_behind_a_few_sampled_rows(self, frames, largest_graph, monkeypatch):
        monkeypatch.setattr(near_copies, "_FEWEST_NODES", 500)
        monkeypatch.setattr(near_copies, "EVERY_ROW_UP_TO", largest_graph)
        count = 7500 // frames
        drift = noise(count, 1, 32) + np.cumsum(0.04 * noise(count, frames, 32), axis=1)
        report = embaudit.audit(drift.reshape(-1, 32), np.repeat(np.arange(count) % 5, frames), queries=300)
        assert "agreement_without_copies" in stopped_by(report)

    def test_leave_the_value_that_groups_would_give(self):
        things, labels = blobs(60, dims=64, spread=2.5)
        source = np.repeat(np.arange(60), 30)
        vectors = things[source] + noise(len(source), 64)
        grouped = embaudit.audit(vectors, labels[source], groups=source).metrics["nn_agreement"]
        assert embaudit.audit(vectors, labels[source]).metrics["agreement_without_copies"] == pytest.approx(grouped)

    def test_in_some_classes_only_fail(self, ordered):
        vectors, source = videos(160, 5, dims=384, jitter=0.2)
        report = embaudit.audit(np.r_[ordered[0], vectors], np.r_[ordered[1], 100 + source % 8])
        assert "clumped_class_share" in stopped_by(report)
        assert "at chance but for near copies: '10" in message(report, "classes_of_copies")

    def test_videos_of_real_things_pass(self, ordered):
        source = np.repeat(np.flatnonzero((ordered[1] % 6 == 0) & (np.arange(1560) % 40 < 8)), 25)
        assert embaudit.audit(ordered[0][source] + 0.05 * noise(len(source), 384), ordered[1][source]).passed

    def test_coarse_labels_over_real_classes_pass(self, ordered):
        assert embaudit.audit(ordered[0], ordered[1] % 3).passed

    def test_curves_in_a_plane_pass(self):
        turn, arm = np.sqrt(np.random.default_rng(0).random(2000)) * 12, np.arange(2000) % 2
        spirals = np.c_[np.cos(turn + np.pi * arm), np.sin(turn + np.pi * arm)] * turn[:, None]
        assert embaudit.audit(spirals + 0.05 * noise(2000, 2), arm, metric="euclidean").passed

    def test_a_deeper_search_changes_nothing(self, ordered):
        source = np.repeat(np.arange(0, 1560, 20), 16)
        dump = ordered[0][source] + 0.3 * noise(len(source), 384), ordered[1][source]
        plain, drawn = embaudit.audit(*dump).metrics, embaudit.audit(*dump, project="pca").metrics
        assert {name: drawn[name] for name in plain} == pytest.approx(plain)
        assert embaudit.audit(*dump, k=40).metrics["agreement_without_copies"] == plain["agreement_without_copies"]


FAULTS = {
    "noise": lambda run: noise(*run.shape),
    "constant": lambda run: run.mean(axis=0) + 0.02 * noise(*run.shape),
    "slipped": lambda run: np.roll(run, 1, axis=0),
    "shuffled": np.random.default_rng(0).permutation,
}


class TestStretches:
    @pytest.mark.parametrize("start", [0, 700, 1460])
    @pytest.mark.parametrize("fault", FAULTS)
    def test_fail_and_are_named(self, shuffled, fault, start):
        report = embaudit.audit(replaced(shuffled[0], start, start + 100, FAULTS[fault]), shuffled[1])
        code = "broken_stretch" if fault in ("noise", "constant") else "mismatched_stretch"
        assert "mismatched_stretch_share" in stopped_by(report)
        assert named_rows(report, code) == pytest.approx((start, start + 99), abs=16)
        assert ("rows next to them" in message(report, code)) == (fault == "slipped")

    @pytest.mark.parametrize("fault", ["noise", "constant", "repeated"])
    def test_fail_in_label_order_and_without_labels(self, ordered, fault):
        vectors = replaced(ordered[0], 610, 710, FAULTS.get(fault, lambda _: ordered[0][:100]))
        assert "broken_stretch_share" in stopped_by(embaudit.audit(vectors, ordered[1]))
        assert stopped_by(embaudit.audit(vectors, no_labels=True)) == {"broken_stretch_share"}
        assert embaudit.audit(vectors, no_labels=True, no_gate="broken_stretch_share").passed

    def test_fail_in_sampled_rows_and_in_a_gallery(self, shuffled):
        vectors = replaced(shuffled[0], 900, 1100, FAULTS["shuffled"])
        assert stopped_by(embaudit.audit(vectors, shuffled[1], queries=500)) == {"mismatched_stretch_share"}
        report = with_gallery(vectors, shuffled[1], np.arange(1560) < 400)
        assert "of the gallery" in message(report, "mismatched_stretch")
        assert named_rows(report, "mismatched_stretch") == pytest.approx((500, 699), abs=5)

    def test_a_slip_fails_where_labels_take_turns(self):
        labels = np.arange(1500) % 10
        vectors = replaced(noise(10, 32)[labels] + 0.7 * noise(1500, 32), 300, 750, FAULTS["slipped"])
        assert "mismatched_stretch_share" in stopped_by(embaudit.audit(vectors, labels))

    def test_fail_among_pairs(self, shuffled):
        partners = shuffled[0] + 0.5 * noise(1560, 384)
        assert embaudit.audit(shuffled[0], gallery=partners, pairs=True).passed
        report = embaudit.audit(shuffled[0], gallery=replaced(partners, 500, 560, FAULTS["shuffled"]), pairs=True)
        assert named_rows(report, "mismatched_stretch") == pytest.approx((500, 559), abs=5)

    def test_captions_of_one_image_count_once(self, shuffled):
        images, ids = shuffled[0][:300].copy(), np.repeat(np.arange(300), 5)
        captions = images[ids] + 0.5 * noise(1500, 384)
        images[100:104] = noise(4, 384)
        report = embaudit.audit(captions, ids=ids, gallery=images[ids], gallery_ids=ids, pairs=True)
        assert report.metrics["mismatched_stretch_share"] == 0

    @pytest.mark.parametrize("side", [None, "queries", "gallery"])
    def test_fail_where_queries_have_many_relevant_documents(self, shuffled, side):
        (queries, documents), labels = np.split(shuffled[0], [200]), shuffled[1]
        qrels = {str(at): dict.fromkeys(map(str, np.flatnonzero(labels[200:] == labels[at])), 1) for at in range(200)}
        queries = replaced(queries, 50, 110, rotated) if side == "queries" else queries
        documents = replaced(documents, 300, 600, rotated) if side == "gallery" else documents
        report = embaudit.audit(queries, gallery=documents, qrels=qrels)
        assert stopped_by(report) == ({"mismatched_stretch_share"} if side else set())

    def test_the_shard_is_named(self, shuffled, tmp_path):
        vectors = replaced(shuffled[0], 390, 585, FAULTS["noise"])
        for number, part in enumerate(np.split(vectors, 8)):
            np.save(tmp_path / f"part-{number}.npy", part)
        assert "in part-2.npy)" in message(embaudit.audit(tmp_path, shuffled[1]), "broken_stretch")

    def test_rows_sorted_by_difficulty_pass(self, ordered):
        vectors = np.load(SAMPLES / "banking_distilbert.npy")
        scores = embaudit.audit(vectors, SAMPLES / "banking_labels.csv").columns[0].scores
        order = np.argsort(scores.suspicion)
        assert embaudit.audit(vectors[order], scores.codes[order]).passed

    def test_round_and_tight_classes_in_order_pass(self):
        vectors, labels = blobs(1200, dims=256, classes=12)
        vectors[labels == 3] = vectors[labels == 3][0] + 0.1 * noise(100, 256)
        order = np.r_[np.argsort(labels[:600], kind="stable"), 600:1200]
        assert embaudit.audit(vectors[order[:600]], labels[order[:600]]).passed
        others = order[labels[order] != 3]
        assert embaudit.audit(vectors[others], no_labels=True).passed


class TestTwoSpaces:
    @pytest.mark.parametrize("share", [0.1, 0.4])
    def test_fail_in_any_order(self, ordered, share):
        other = np.random.default_rng(0).random(1560) < share
        vectors = np.where(other[:, None], rotated(ordered[0]), ordered[0])
        report = embaudit.audit(vectors, ordered[1])
        assert stopped_by(report) == {"other_space_share"}
        assert report.metrics["other_space_share"] == pytest.approx(other.mean(), rel=0.2)
        order = np.random.default_rng(1).permutation(1560)
        again = embaudit.audit(vectors[order], 100 - ordered[1][order], threads=1)
        for name in ("other_space_share", "near_copy_share", "agreement_without_copies", "merged_class_share"):
            assert again.metrics[name] == pytest.approx(report.metrics[name])

    def test_related_models_fail(self, ordered):
        related = 0.6 * ordered[0] + 0.8 * rotated(ordered[0])
        vectors = np.where(np.arange(1560)[:, None] % 3 == 0, related, ordered[0])
        assert "other_space_share" in stopped_by(embaudit.audit(vectors, ordered[1]))

    def test_three_models_fail_in_a_gallery(self, shuffled):
        models = [shuffled[0], rotated(shuffled[0]), rotated(shuffled[0], seed=2)]
        vectors = np.choose(np.arange(1560)[:, None] % 3, models)
        assert "other_space_share" in stopped_by(with_gallery(vectors, shuffled[1], np.arange(1560) < 300))

    def test_fail_where_classes_do_not_touch(self):
        vectors, labels = blobs(1500, dims=64, classes=15, spread=0.5)
        vectors[::4] = rotated(vectors[::4])
        assert stopped_by(embaudit.audit(vectors, labels)) == {"other_space_share"}

    def test_languages_that_differ_by_an_offset_pass(self, ordered):
        assert embaudit.audit(ordered[0] + noise(2, 384)[np.arange(1560) % 2], ordered[1]).passed

    def test_two_domains_with_their_own_classes_pass(self, ordered):
        assert embaudit.audit(replaced(ordered[0], 0, 600, rotated), ordered[1]).passed

    def test_related_subclasses_pass(self):
        fine = np.arange(1200) % 20
        assert embaudit.audit(noise(10, 64)[fine // 2] + noise(20, 64)[fine] + 0.2 * noise(1200, 64), fine // 2).passed


class TestLeakedDimensions:
    labels = np.random.default_rng(0).integers(6, size=600)

    @pytest.mark.parametrize("jitter", [0, 0.02])
    @pytest.mark.parametrize("one_hot", [False, True])
    def test_a_label_is_named(self, one_hot, jitter):
        leak = np.eye(6)[self.labels] if one_hot else self.labels[:, None]
        vectors = np.c_[noise(600, 32), leak + jitter * np.random.default_rng(1).normal(size=leak.shape)]
        report = embaudit.audit(vectors, self.labels, metric="euclidean")
        assert (stopped_by(report), report.metrics["label_dimensions"]) == ({"label_dimensions"}, leak.shape[1])
        assert message(report, "label_dimension").startswith("Dimensions 32, 33" if one_hot else "Dimension 32 ")
        assert "well separated" not in str(report)

    def test_a_label_beside_a_good_model_fails(self, ordered):
        assert "label_dimensions" in stopped_by(embaudit.audit(np.c_[ordered[0], ordered[1] / 39], ordered[1]))

    @pytest.mark.parametrize(
        "counter", [np.arange(600), np.arange(600) % 200, np.random.default_rng(0).permutation(2000)[:600] / 7]
    )
    def test_a_row_number_is_named(self, counter):
        report = embaudit.audit(np.c_[noise(600, 8), counter], no_labels=True, metric="euclidean")
        assert stopped_by(report) == {"counter_dimensions"}
        assert message(report, "counter_dimension").startswith("Dimension 8 ")

    def test_huge_values_are_no_row_number(self):
        assert embaudit.audit(noise(600, 8) * 1e307, no_labels=True).metrics["counter_dimensions"] == 0

    def test_planted_axes_logits_and_flags_pass(self):
        random, hot = np.random.default_rng(1), np.eye(6, 16)[self.labels]
        logits = (8 * hot + random.normal(size=hot.shape))[:, :6]
        flags = random.random((600, 48)) < np.clip(random.random((6, 48)) * 1.4 - 0.2, 0, 1)[self.labels]
        for vectors in (50 * hot + random.normal(size=hot.shape), logits, flags * 1.0):
            assert embaudit.audit(vectors, self.labels, metric="euclidean").passed


class TestClasses:
    def test_small_classes_of_noise_are_lost(self, shuffled):
        vectors, labels = shuffled
        small = labels >= 30
        kept = ~small | (np.argsort(np.argsort(labels, kind="stable")) % 40 < 10)
        report = embaudit.audit(np.where(small[:, None], noise(1560, 384), vectors)[kept], labels[kept])
        assert stopped_by(report) == {"lost_class_share"}

    @pytest.mark.parametrize("together", [2, 5])
    def test_classes_that_cannot_be_told_apart_fail(self, together):
        labels = np.arange(1500) % 25
        vectors = noise(25, 64)[np.where(labels < 10, labels // together, labels)] + 0.5 * noise(1500, 64)
        report = embaudit.audit(vectors, labels)
        assert stopped_by(report) == {"merged_class_share"} and 0.3 < report.metrics["merged_class_share"] <= 0.4
        assert "not told apart" in message(report, "merged_classes")

    def test_an_easy_third_does_not_carry_two_classes_of_noise(self):
        vectors, labels = np.r_[noise(800, 64), 0.125 + 0.01 * noise(330, 64)], np.r_[np.arange(800) % 2, [-100] * 330]
        assert stopped_by(embaudit.audit(vectors, labels)) == {"merged_class_share"}

    def test_a_good_model_passes_at_99_to_1(self):
        rare = np.arange(2000) % 100 == 0
        report = embaudit.audit(np.where(rare[:, None], 0.3, 1) * noise(2000, 16), rare, metric="euclidean")
        assert report.passed and not any(each.lost for each in report.columns[0].classes)
        assert "shuffled" in message(embaudit.audit(noise(2000, 16), rare), "at_chance")

    def test_weak_is_told_from_broken(self, ordered, shuffled):
        weak, broken = embaudit.audit(ordered[0][:, :4], ordered[1]), embaudit.audit(ordered[0], shuffled[1])
        assert "weak" in str(weak) and "broken" not in str(weak)
        assert "broken" in str(broken) and "weak" not in str(broken)

    def test_classes_on_top_of_each_other_are_not_well_separated(self):
        vectors, labels = blobs(2000, dims=4, classes=50, spread=0.3)
        report = embaudit.audit(vectors @ noise(4, 64), labels)
        assert report.passed and report.metrics["separation_ratio"] > 4
        assert report.columns[0].well_separated == "no"


class TestScoredShare:
    vectors, labels = blobs(400, spread=0.5)
    few = np.arange(400) < 100

    def test_under_a_half_is_inconclusive_until_it_is_said_to_be_meant(self):
        vectors = np.where(self.few[:, None], self.vectors, noise(400, 16))
        for labels in (np.where(self.few, self.labels, np.nan), np.where(self.few, self.labels, 10 + np.arange(400))):
            report = embaudit.audit(vectors, labels)
            assert (report.verdict, report.metrics["scored_share"]) == ("inconclusive", 0.25)
            assert "--no-gate scored_share" in report.reason
            meant = embaudit.audit(vectors, labels, no_gate="scored_share")
            assert meant.passed and meant.reason.endswith("It rests on 100 of 400 rows.")

    def test_ignored_and_unsampled_rows_do_not_lower_it(self):
        ignoring = embaudit.audit(self.vectors, np.where(self.few, self.labels, -100), ignore_label="-100")
        for report in (ignoring, embaudit.audit(self.vectors, self.labels, queries=100)):
            assert report.passed and report.metrics["scored_share"] == 1
            assert "100 of 400 rows" in report.reason

    def test_the_verdict_counts_labelled_ids_that_have_no_vector(self):
        labels = pa.table({"id": np.arange(400), "label": self.labels})
        report = embaudit.audit(self.vectors[:300], labels, ids=np.arange(300))
        assert report.reason.endswith("It rests on 300 rows; 100 labelled ids have no vector.")


class TestFewClasses:
    """With few classes, each is long in label order, and a topic or a model holds all of them."""

    @pytest.mark.parametrize("start", [150, 330])
    def test_noise_in_label_order_fails(self, start):
        labels = np.arange(1200) // 400
        vectors = noise(3, 64)[labels] + 0.5 * noise(1200, 64)
        report = embaudit.audit(replaced(vectors, start, start + 150, FAULTS["noise"]), labels)
        assert named_rows(report, "broken_stretch") == pytest.approx((start, start + 149), abs=3)
        assert embaudit.audit(replaced(vectors, start, start + 150, lambda run: run + noise(150, 64)), labels).passed

    def test_a_batch_saved_many_times_fails(self, ordered):
        vectors = replaced(ordered[0], 400, 480, lambda run: np.tile(run[:8], (10, 1)))
        assert named_rows(embaudit.audit(vectors, ordered[1]), "broken_stretch") == (408, 479)

    def test_a_stretch_overwritten_by_near_copies_fails(self, ordered):
        vectors = replaced(ordered[0], 800, 880, lambda _: ordered[0][:80] + 1e-3 * noise(80, 384))
        report = embaudit.audit(vectors, ordered[1])
        assert named_rows(report, "mismatched_stretch") == (800, 879)
        assert "from row 0" in message(report, "mismatched_stretch")

    def test_a_confident_classifier_in_label_order_passes(self):
        labels = np.arange(1200) // 400
        margins = (
            20
            * np.eye(3)[labels]
            * np.where(np.arange(1200) % 400 // 100 == 1, 1, 0.1 + np.arange(1200) % 2 / 4)[:, None]
        )
        scores = np.exp(margins + noise(1200, 3))
        assert "broken_stretch_share" not in stopped_by(embaudit.audit(scores / scores.sum(axis=1)[:, None], labels))

    def test_two_models_in_even_halves_fail(self):
        labels, other = np.arange(800) % 2, np.random.default_rng(0).permutation(800) < 400
        vectors = noise(1, 128) + 0.3 * noise(2, 128)[labels] + noise(800, 128)
        vectors[other] = rotated(vectors[other])
        assert "other_space_share" in stopped_by(embaudit.audit(vectors, labels))

    def test_topics_are_one_space(self, ordered):
        for first in range(6):
            kept = ordered[1] % 6 == first
            assert embaudit.audit(ordered[0][kept], ordered[1][kept] // 6 % 2).metrics["other_space_share"] == 0

    def test_one_class_against_unrelated_others_passes(self):
        fine = np.arange(1000) % 5
        assert embaudit.audit(noise(5, 64)[fine] + 0.3 * noise(1000, 64), fine == 0).passed

    def test_a_few_large_clumps_are_no_doubt_where_other_rows_agree(self):
        labels, is_clump = np.arange(1000) % 2, np.arange(1000) < 240
        vectors = noise(2, 64)[labels] + noise(1000, 64)
        vectors[is_clump] = vectors[~is_clump][1 - labels[is_clump]] + 0.1 * noise(240, 64)
        assert "agreement_without_copies" not in stopped_by(embaudit.audit(vectors, labels))

    def test_two_classes_of_noise_among_eight_fail(self, ordered):
        vectors, labels = ordered[0][:320], ordered[1][:320]
        assert "merged_class_share" in stopped_by(embaudit.audit(replaced(vectors, 0, 80, FAULTS["noise"]), labels))

    def test_a_label_that_was_since_corrected_is_named(self):
        labels = np.arange(900) % 3
        saved = np.where(np.arange(900) % 25 == 0, (labels + 1) % 3, labels)
        report = embaudit.audit(np.c_[noise(900, 32), saved], labels, metric="euclidean")
        assert message(report, "label_dimension").startswith("Dimension 32 ")


def test_small_loose_clumps_fail():
    vectors, source = videos(90, 14, dims=128, jitter=1.2)
    assert "agreement_without_copies" in stopped_by(embaudit.audit(vectors, source % 4))
    vectors, source = videos(150, 8, dims=384, jitter=0.9)
    report = with_gallery(vectors, source % 4, np.random.default_rng(0).random(1200) < 0.3)
    assert "agreement_without_copies" in stopped_by(report)


def test_a_split_of_every_class_is_found_in_any_one_of_very_many_dimensions():
    vectors, labels = blobs(rows=300)
    wide, side = np.zeros((300, 5000), np.float32), np.arange(300) % 2 == 0
    wide[:, :16], wide[:, 4001] = vectors, 20 * side
    settings = Settings(metric="euclidean")
    space = Space(read_inputs(Sources(wide, labels=labels), settings, 2**30).data, None, settings, Resources())
    found = next(splits_of_every_class(NeighborGraph(Evidence(space, 0))))
    assert (found == side).all() or (found != side).all()
