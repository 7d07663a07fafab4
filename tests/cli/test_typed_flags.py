"""Only the flags that were typed are built, and no way of typing one may lose it."""

import pytest

from embaudit_cli import app as module


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ("-l y.npy", 0),
        ("-l y.npy --min silhouette=0.999", 1),
        ("--min=silhouette=0.999 --labels=y.npy", 1),
        ("-ly.npy -vk3 --min silhouette=0.999", 1),
        ("-l y.npy --json - --min nn_agreement=0.1 --min silhouette=0.999", 1),
        ("-l y.npy --seed -1", 2),
        ("-l y.npy --mim silhouette=0.999", 2),
        ("-l y.npy --min", 2),
        ("-l y.npy -k 3 -k 4", 2),
        ("-l y.npy -- --min", 2),
        ("-l y.npy --help", 0),
    ],
)
def test_a_command_line_does_what_it_does_with_every_flag_built(dump, run, monkeypatch, options, code):
    some = run(f"check v.npy {options}")
    monkeypatch.setattr(module, "leave_out_untyped", lambda command, words: command)
    every = run(f"check v.npy {options}")
    assert (some.exit_code, some.stdout, some.stderr) == (code, every.stdout, every.stderr)


def test_untyped_flags_are_left_out_of_one_run_only():
    def flags(words):
        return {flag for each in module._command("check", words).params for flag in each.opts}

    assert flags(["check", "v.npy", "-k", "3"]) == {"embeddings", "-k"}
    assert "--min" in flags(None)
