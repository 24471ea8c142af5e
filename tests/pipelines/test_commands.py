"""Bad input: one line that says what to do."""

import socket
import sys

import pytest

from pipelines.servers.processes import HOST


def refusal(ran):
    assert (ran.status, ran.out) == (1, "")
    (line,) = ran.err.splitlines()
    return line


def test_a_missing_empty_or_small_folder_is_refused_before_airflow_starts(run, workspace, scenes, tmp_path):
    (tmp_path / "empty").mkdir()
    assert "missing" in refusal(run("retrain", "--photos", tmp_path / "missing"))
    assert "empty" in refusal(run("run", tmp_path / "empty"))
    assert "holds 6 photos, and training needs 30" in refusal(run("retrain", "--photos", scenes))
    assert "The archive holds 0 photos" in refusal(run("retrain"))
    assert not (workspace.var / "airflow").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["retrain", "--photos", ".", "--dataset", "v1"], "give one, or neither"),
        (["retrain", "--dataset", "v7"], "no dataset version 'v7'"),
        (["retrain", "--start", "chmapion"], "is not champion, backbone, a version or a release folder"),
        (["retrain", "--start", "Champion"], "is not champion, backbone, a version or a release folder"),
        (["retrain", "--start", "backbone", "--steps", "0"], "would stay untrained"),
        (["retrain", "--flag-share", "0.5"], "above gate.max_honest_flagged, 0.02"),
        (["dataset", "purge", "v1"], "no dataset version 'v1'"),
        (["promote", "3"], "no model version 3"),
        (["lineage"], "no release yet"),
        (["lineage", "0123"], "has never been live"),
        (["rollback"], "release"),
    ],
)
def test_what_is_not_there_is_named(bare, run, arguments, words):
    assert words in refusal(run(*arguments))


@pytest.mark.parametrize("flag", ["--gamma=1.5", "--gamma=nan", "--flag-share=0", "--steps=-1", "--preset=fast"])
def test_a_parameter_out_of_range_is_wrong_usage(run, flag):
    ran = run("retrain", flag)
    assert ran.status == 2 and flag.partition("=")[0] in ran.err.splitlines()[-1]


def test_an_unknown_setting_names_the_nearest(run, workspace):
    (workspace.root / "copydetect.toml").write_text("[gate]\nmin_micro_app = 0.5\n")
    assert "gate.min_micro_ap'" in refusal(run("retrain"))


def test_a_port_in_use_names_its_setting(run, configure):
    with socket.create_server((HOST, 0)) as taken:
        configure(f"[lifecycle]\nairflow_port = {taken.getsockname()[1]}\n")
        assert "set lifecycle.airflow_port" in refusal(run("up"))


@pytest.mark.parametrize(
    ("platform", "settings", "port"),
    [("linux", "", 5000), ("darwin", "", 5001), ("darwin", "[lifecycle]\nmlflow_port = 5000\n", 5000)],
)
def test_mlflow_leaves_airplay_its_port_unless_told_otherwise(configure, monkeypatch, platform, settings, port):
    monkeypatch.setattr(sys, "platform", platform)
    assert configure(settings).settings.lifecycle.mlflow_port == port


def test_status_says_how_to_get_a_first_release(bare, run):
    ran = run("status")
    assert ran.status == 0 and "copydetect retrain" in ran.out
