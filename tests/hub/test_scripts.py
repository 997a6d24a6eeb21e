"""The scripts that publish, audit and start jobs."""

import json
import os
import runpy
import shutil
import sys
from pathlib import Path

import pytest

import lerobot_sieve
from lerobot_sieve.cli.flags import parse
from lerobot_sieve.cli.select import Flags
from lerobot_sieve.dataset.checksums import write_checksums
from tests.support import painted, waiting

SCRIPTS = Path(__file__).parents[2] / "hub_scripts"


def run_script(monkeypatch, name, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    runpy.run_path(str(SCRIPTS / name), run_name="__main__")


def test_the_scripts_publish_budgets_and_audit_them(hub, source, monkeypatch, capsys):
    run_script(monkeypatch, "publish_budgets.py", "me/towels", 0.25, 0.5, "--method=random")
    assert set(source.branches) == {"main", "sieve-25", "sieve-50"}
    run_script(monkeypatch, "audit_revision.py", "me/towels", "sieve-50")
    assert "The recipe gives these episodes" in capsys.readouterr().out


@pytest.mark.parametrize("format", ["v3.0", "v2.1"])
def test_a_trimmed_subset_is_pushed_and_audited_frame_by_frame(hub, waits, cli, monkeypatch, capsys, format):
    def still_scene(episode, length):
        return [painted.paint(episode, 0)] * length

    waiting.film_again(waits, still_scene, "long GOP with B-frames", camera="observation.images.wrist")
    hub.add("me/waits", painted.snapshot(waits), "v2.1")
    flags = ["--repo_id=me/waits", "--camera=none", "--new_repo_id=me/trimmed", "--push_to_hub", f"--format={format}"]
    status, printed = cli("select", *flags)
    assert status == 0 and "Trimmed" in printed
    card = hub.repos["me/trimmed"].files("main")["README.md"].decode()
    assert "are trimmed" in card and "--trim=" not in card
    run_script(monkeypatch, "audit_revision.py", "me/trimmed", format)
    assert "these frames of them" in capsys.readouterr().out

    monkeypatch.setattr("lerobot_sieve.selection.trimming.trim.STOP_SECONDS", 0.2)
    with pytest.raises(SystemExit, match="Episodes that differ"):
        run_script(monkeypatch, "audit_revision.py", "me/trimmed", format)


def test_a_subset_from_before_trimming_is_reproduced_whole(hub, waits, tmp_path, monkeypatch, capsys):
    def as_format_1(recipe):
        recipe["format_version"] = 1
        del recipe["settings"]["trim"]

    out = lerobot_sieve.select(waits, camera="none", trim=False).write(tmp_path / "out")
    painted.edit_json(out / "meta/sieve/recipe.json", as_format_1)
    painted.edit_table(out / "meta/sieve/selection.parquet", lambda table: table.drop_columns("kept_frames"))
    (out / "report.html").unlink()
    (out / "meta/sieve/checksums.json").unlink()
    write_checksums(out)
    lerobot_sieve.push(out, "me/old")
    assert "--trim=false" in hub.repos["me/old"].files("main")["README.md"].decode()
    run_script(monkeypatch, "audit_revision.py", "me/old", "v3.0", f"--source={waits}")
    assert "The recipe gives these episodes" in capsys.readouterr().out


def test_the_mining_script_publishes(hands, monkeypatch, tmp_path, request):
    shutil.copytree(hands / "pool", tmp_path / "pool")
    cache = Path(os.environ["HF_HOME"], "lerobot-sieve")
    hub = request.getfixturevalue("hub")
    # It has the instructions' embeddings, and this Hub no model.
    shutil.copytree(cache, tmp_path / "home/lerobot-sieve")
    run_script(monkeypatch, "mine_mix_publish.py", hands / "robot", hands / "humans", "me/mix", f"--folder={tmp_path}")
    assert "windows.parquet" in hub.repos["me/mix"].files("main")


@pytest.fixture
def start_job(hub, monkeypatch):
    """Runs the script, and gives the job that it asked for."""
    bodies = []

    def answer(method, path, body, token):
        bodies.append(body)
        owner = {"id": "1", "name": "me", "type": "user"}
        return {"name": "me", "id": "1", "owner": owner, "status": {"stage": "RUNNING"}}

    def start(*flags):
        run_script(monkeypatch, "curate_on_jobs.py", "--package=git+file:///sieve", *flags)
        return json.loads(bodies[-1])

    monkeypatch.setattr(hub, "answer", answer)
    return start


def test_the_jobs_script_asks_for_a_gpu_job(start_job):
    job = start_job("--repo_id=me/towels", "--new_repo_id=me/half")
    assert job["flavor"] == "l4x1"
    assert job["command"][-5:] == [
        "lerobot-sieve",
        "select",
        "--push_to_hub=true",
        "--repo_id=me/towels",
        "--new_repo_id=me/half",
    ]


def test_the_job_gets_several_sources_and_their_keys(start_job):
    flags = ["--repo_id=[a/one,b/two]", '--rename_map={"old.key": "new.key"}']
    assert set(flags) <= set(start_job(*flags, "--new_repo_id=me/both")["command"])


@pytest.mark.parametrize("separator", ["=", " "])
def test_the_job_gets_the_settings_of_a_config_file(start_job, tmp_path, monkeypatch, separator):
    monkeypatch.chdir(tmp_path)
    Path("x.yaml").write_text(
        "repo_id: me/towels\nrevision: 0123456\nnew_repo_id: me/half\nkeep: 0.3\nprivate: false\n"
        "episodes: [1, 2]\nencoder:\n  model: me/my model\n"
    )
    given = [*f"--config_path{separator}x.yaml".split(), "--keep=0.2"]
    command = start_job(*given)["command"]
    expected = parse(Flags, "select", ["--push_to_hub=true", *given])
    Path("x.yaml").unlink()
    assert parse(Flags, "select", command[command.index("select") + 1 :]) == expected
    assert (expected.revision, expected.keep, expected.encoder.model) == ("0123456", 0.2, "me/my model")


@pytest.mark.parametrize(
    ("flag", "message"), [("--config_path=absent.yaml", "cannot read"), ("--kep=1", "--keep"), ("--root=.", "--root")]
)
def test_no_job_is_started_with_flags_that_would_fail(hub, start_job, flag, message):
    with pytest.raises(SystemExit, match=message):
        start_job("--repo_id=me/towels", "--new_repo_id=me/half", flag)
    assert not hub.requests
