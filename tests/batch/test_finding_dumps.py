import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import embaudit

NAMES = ["step_1.npy", "step_2.npy", "step_10.npy", "step_20.npy"]


def verdicts(*arguments, **settings):
    return {entry.name: entry.verdict for entry in embaudit.batch(*arguments, **settings)}


def labelled(vectors):
    return pd.DataFrame({"embedding": list(vectors), "label": np.load("y.npy")})


@pytest.mark.parametrize(
    "paths", ["run", Path("run"), "run/*.npy", [f"run/{name}" for name in NAMES[::-1]], ["run", "./run/step_2.npy"]]
)
def test_each_dump_has_one_line_in_natural_order(paths):
    assert [*verdicts(paths, "y.npy").items()] == list(zip(NAMES, ["fail", "pass", "pass", "pass"], strict=True))


@pytest.mark.parametrize("paths", ["run", "run/*", [f"run/{name}" for name in [*NAMES, "truth.npy"]]])
def test_the_labels_file_is_not_a_dump(paths):
    np.save("run/truth.npy", np.eye(4)[np.load("y.npy")])
    result = embaudit.batch(paths, "./run/truth.npy")
    assert [entry.name for entry in result] == NAMES
    assert "truth.npy" in result.findings[0].message


def test_notes_and_other_labels_are_named_and_passed_over():
    np.save("run/test_labels.npy", np.load("y.npy"))
    pd.DataFrame({"label": np.load("y.npy"), "a": 0.5, "b": 0.25}).to_csv("run/labels.csv", index=False)
    Path("run/args.json").write_text('{"lr": 0.1, "decay": 0.5}')
    Path("run/notes.txt").write_text("A run that went well.\n")
    Path("run/step_30.pkl").write_bytes(b"x")
    result = embaudit.batch("run", "run/labels.csv")
    assert [entry.name for entry in result] == NAMES
    for name in ("test_labels.npy", "labels.csv", "args.json", "notes.txt", "step_30.pkl"):
        assert name in result.findings[0].message


def test_a_dump_is_not_passed_over_for_its_name_or_for_being_broken(steps):
    os.mkdir("own")
    labelled(steps["step_1"]).to_parquet("own/with_labels.parquet")
    labelled(steps["step_2"]).to_json("own/step_1.json", orient="records")
    Path("own/step_2.json").write_text('[{"label": 1}, {"label": 2}]')
    Path("own/step_3.json").write_text('[{"embedding": [1, 2')
    Path("own/labels_run.parquet").write_bytes(b"PAR1")
    broken = dict.fromkeys(["labels_run.parquet", "step_2.json", "step_3.json"], "error")
    assert verdicts("own") == {"with_labels.parquet": "fail", "step_1.json": "pass"} | broken


def test_a_dump_that_lends_its_labels_keeps_its_line_and_a_gallery_has_none(steps):
    labelled(steps["step_1"]).to_parquet("run/first.parquet")
    assert verdicts("run", "run/first.parquet")["first.parquet"] == "fail"
    assert list(verdicts("run", "y.npy", gallery="run/first.parquet")) == NAMES


@pytest.mark.parametrize("path", ["empty", "run/*.parquet", "gone.npy", "only"])
@pytest.mark.parametrize("shards", ["", "--shards"])
def test_nothing_to_audit_never_passes(run, path, shards):
    os.mkdir("empty")
    os.mkdir("only")
    os.rename("y.npy", "only/y.npy")
    alone, beside = (run(f"{path} {more} -l only/y.npy {shards}") for more in ("", "run/step_2.npy --json r.json"))
    assert (alone.exit_code, beside.exit_code) == (2, 2)
    assert path in alone.output
    reports = json.loads(Path("r.json").read_text())["reports"]
    assert {each["path"]: each["verdict"] for each in reports} == {path: "error", "run/step_2.npy": "pass"}


def test_checkpoints_in_folders_of_their_own_keep_separate_reports(steps):
    for name, vectors in steps.items():
        os.makedirs(f"deep/{name}")
        np.save(f"deep/{name}/emb.npy", vectors)
    os.symlink(os.path.abspath("deep"), "deep/step_1/loop")
    assert list(verdicts("deep", "y.npy", out="out")) == [f"{name}/emb.npy" for name in steps]
    assert len(list(Path("out").rglob("*.json"))) == 4


@pytest.mark.parametrize("folder", ["{}", "step={}"])
def test_shards_are_one_dump_when_asked(steps, folder):
    folders = [Path("cut", folder.format(step)) for step in (1, 2, 10, 20)]
    for each, vectors in zip(folders, steps.values(), strict=True):
        each.mkdir(parents=True)
        for at, part in enumerate(np.split(vectors, 12)):
            np.save(each / f"part-{at}.npy", part)
    whole = embaudit.batch("run", "y.npy").trend
    for paths in ("cut", "cut/*", folders):
        assert embaudit.batch(paths, "y.npy", shards=True).trend == pytest.approx(whole)
    assert verdicts(folders[1], "y.npy", shards=True) == {folders[1].name: "pass"}
    assert len(embaudit.batch(folders[1], no_labels=True)) == 12
    os.mkdir("cut/unwritten")
    assert verdicts("cut", "y.npy", shards=True)["unwritten"] == "error"


def test_partitions_are_parts_of_one_dump(steps):
    labelled(steps["step_10"]).to_parquet("parts", partition_cols=["label"])
    (only,) = embaudit.batch("parts", shards=True)
    assert only.shape == (120, 8, 4)


def test_a_pipe_is_refused_and_not_waited_for(run):
    os.mkfifo("run/step_3.npy")
    assert verdicts("run", "y.npy", out="out")["step_3.npy"] == "error"
    assert "is a pipe" in run("run -l run/step_3.npy").stderr
