import json
from pathlib import Path

import numpy as np
import pytest

import embaudit

pytestmark = pytest.mark.usefixtures("dump")
CHECK = "check v.npy -l y.npy"
IMPOSSIBLE = "min.separation_ratio = 99\n"


def report(run, flags=""):
    return json.loads(run(f"{CHECK} --json - {flags}").stdout)


def gates(run, flags):
    return {name: each["gate"] and each["gate"]["min"] for name, each in report(run, flags)["metrics"].items()}


@pytest.mark.parametrize(
    ("name", "heading", "flags"),
    [
        ("embaudit.toml", "", ""),
        (".embaudit.toml", "", ""),
        ("embaudit.toml", "[tool.embaudit]\n", ""),
        ("embaudit.toml", "\ufeff# saved on Windows\r\n", ""),
        ("pyproject.toml", "[project]\nname = 'x'\n[tool.embaudit]\n", ""),
        ("other.toml", "", "--config other.toml"),
        ("other.toml", "[project]\nname = 'x'\n[tool.embaudit]\n", "--config other.toml"),
    ],
)
def test_a_file_is_used_and_named(run, name, heading, flags):
    Path(name).write_text(heading + IMPOSSIBLE, encoding="utf-8")
    done = run(f"{CHECK} {flags} --markdown r.md")
    assert done.exit_code == 1 and f"Settings from {name}: min" in done.stdout
    assert f"Settings from {name}" in Path("r.md").read_text()
    assert report(run, flags)["settings"]["config"] == name
    assert run(f"{CHECK} --no-config").exit_code == 0


def test_the_search_goes_up_to_the_root_of_the_repository(run, dump, monkeypatch):
    (dump / "repository/inner").mkdir(parents=True)
    Path("embaudit.toml").write_text(IMPOSSIBLE)
    Path("repository/pyproject.toml").write_text("[tool.ruff]\n")
    Path("repository/inner/pyproject.toml").write_text("not TOML, and not ours")
    monkeypatch.chdir("repository/inner")
    line = "check ../../v.npy -l ../../y.npy"
    assert "Settings from ../../embaudit.toml" in run(line).stdout
    dump.chmod(0o1777)  # as /tmp is
    assert run(line).exit_code == 0
    dump.chmod(0o700)
    Path("../.git").mkdir()
    assert run(line).exit_code == 0


def test_a_file_that_is_passed_over_is_named(run):
    Path("embaudit.toml").write_text("k = 5")
    Path("pyproject.toml").write_text("[tool.embaudit]\n" + IMPOSSIBLE)
    done = run(CHECK)
    assert done.exit_code == 0 and "Settings from embaudit.toml: k; not from pyproject.toml" in done.stdout


def test_flags_win_gate_by_gate(run):
    Path("embaudit.toml").write_text(
        "k = 5\nno_gate = ['knn_agreement', 'duplicate_share']\nwith = 'mrr'\n"
        "[min]\nlabel.nn_agreement = 0.1\nsilhouette = 0.2\nmacro_agreement = 0.3\n"
    )
    found = gates(run, "--min nn_agreement=0.9 --min knn_agreement=0.8 --no-gate macro_agreement --with map_at_r")
    expected = {"nn_agreement": 0.9, "knn_agreement": 0.8, "silhouette": 0.2}
    assert (
        found.items() >= (expected | dict.fromkeys(["macro_agreement", "duplicate_share", "mrr", "map_at_r"])).items()
    )
    assert (report(run)["settings"]["k"], report(run, "-k 7")["settings"]["k"]) == (5, 7)


def test_one_file_serves_both_commands(run):
    Path("embaudit.toml").write_text("allow-inconclusive = true\n[max-drop]\nnn_agreement = 0.5\nsilhouette = 0.3")
    assert run(CHECK).exit_code == 0
    line = "compare v.npy v.npy -l y.npy --json - --max-drop nn_agreement=0.02 --no-allow-inconclusive"
    settings = json.loads(run(line).stdout)["settings"]
    assert (settings["max_drop"], settings["allow_inconclusive"]) == ({"nn_agreement": 0.02, "silhouette": 0.3}, False)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("metrc = 'cosine'", "Did you mean 'metric'"),
        ("max_dorp = {}", "Did you mean 'max_drop'"),
        ("[min]\nnn_agrement = 0.9", "Did you mean 'nn_agreement'"),
        ("[max-drop]\nnn_agrement = 0.9", "Did you mean 'nn_agreement'"),
        ("nn_agreement = 0.9", "goes in the table"),
        ("[min]\nnn_agreement = 0.9\nk = 5", "above the first table"),
        ("[min]\nnn_agreement = '0.9'", "finite number"),
        ("[min]\nnn_agreement = nan", "finite number"),
        ("[min]\nnn_agreement = " + "9" * 400, "finite number"),
        ("min = 0.9", "Give a table"),
        ("k = true", "whole number"),
        ("k = 0", "whole number"),
        ("metric = 'manhattan'", "not one of its choices"),
        ("allow-inconclusive = 'false'", "true or false"),
        ("label-col = [['a']]", "list of names"),
        ("no-labels = true", "--no-labels on the command line"),
        ("no-gate = []\nno_gate = []", "set twice"),
        ("k = 5\n[tool.embaudit]\nseed = 1", "'k' is outside"),
        ("k = ", "not valid TOML"),
        ("k = " + "[" * 5000, "not valid TOML"),
        ("k = 5".encode("utf-16"), "not UTF-8"),
        (b"#" * 2**21, "over the limit"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_is_never_ignored(run, content, words):
    Path("embaudit.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    done = run(CHECK)
    assert done.exit_code == 2 and words in done.stderr and "embaudit.toml" in done.stderr


@pytest.mark.parametrize(
    "table", ["tool.embaudt", "tool.Embaudit", "tool.emb-audit", "tools.embaudit", "embaudit", "[tool.embaudit]"]
)
def test_a_misspelt_table_is_never_ignored(run, table):
    Path("pyproject.toml").write_text(f"[{table}]\n{IMPOSSIBLE}")
    done = run(CHECK)
    assert done.exit_code == 2 and "Write it as the table [tool.embaudit]" in done.stderr


@pytest.mark.parametrize("flags", ["missing.toml", "pyproject.toml", ".", "v.npy", "pyproject.toml --no-config"])
def test_a_named_file_must_have_settings(run, flags):
    Path("pyproject.toml").write_text("[tool.ruff]\n")
    assert run(f"{CHECK} --config {flags}").exit_code == 2


def test_python_reads_only_the_file_that_it_is_given():
    Path("embaudit.toml").write_text(IMPOSSIBLE)
    vectors, labels = np.load("v.npy"), np.load("y.npy")
    assert embaudit.audit(vectors, labels).passed
    assert not embaudit.audit(vectors, labels, config="embaudit.toml").passed
    assert not embaudit.compare(vectors, vectors, labels, config=Path("embaudit.toml")).passed
    assert embaudit.audit(vectors, labels, config="embaudit.toml", no_gate="separation_ratio").passed
