import io
import shlex
import subprocess
import sys
from dataclasses import fields, is_dataclass
from importlib import import_module
from inspect import Parameter, signature
from pathlib import Path

import pytest
from rich.console import Console

import lerobot_sieve
from lerobot_sieve.cli import select
from lerobot_sieve.cli.flags import parse
from lerobot_sieve.cli.main import main
from lerobot_sieve.dataset.settings import VerifySettings
from lerobot_sieve.hub.settings import PushSettings
from lerobot_sieve.support import progress
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.text import shell_command
from tests.support import painted
from tests.support.training import TINY_ACT


def parsed(*flags):
    return parse(select.Flags, "select", list(flags))


@pytest.mark.parametrize("text", ["0123456", "1.10", "2026-01-02", "no", "include", "a: b", "[x]", "1e3"])
def test_revisions_and_paths_arrive_as_typed(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(text).mkdir()  # Brackets make a list, unless a folder is called so.
    (tmp_path / "config.yaml").write_text(
        f"revision: '{text}'\nrepo_id: a/b" if " " in text or "[" in text else f"revision: {text}\nrepo_id: a/b"
    )
    flags = parsed(f"--root={text}", f"--config_path={tmp_path}/config.yaml")
    assert (flags.root, flags.revision, parsed("--root=x", "--revision", text).revision) == ([Path(text)], text, text)


def test_flags_override_a_config_file(tmp_path):
    (tmp_path / "config.json").write_text(
        '{\n\t"root": "a", "seed": 3, "camera": null, "encoder": {"image_size": 128}, "episodes": [1, 2]\n}'
    )
    flags = parsed(
        f"--config_path={tmp_path}/config.json", "--seed=4", "--skip_broken=True", "--gripper=[action:6,left]"
    )
    assert (flags.seed, flags.encoder.image_size, flags.episodes, flags.skip_broken, flags.camera) == (
        4,
        128,
        [1, 2],
        True,
        None,
    )
    assert flags.gripper == ["action:6", "left"]


def test_a_flag_may_repeat_its_value(tmp_path):
    (tmp_path / "config.yaml").write_text("seed: 3\nseed: 3")
    repeats = ["--keep=0.5", "--keep=.50", "--skip_broken", "--skip_broken=True"]
    flags = parsed("--root=a", f"--config_path={tmp_path}/config.yaml", *repeats)
    assert (flags.keep, flags.skip_broken, flags.seed) == (0.5, True, 3)


@pytest.mark.parametrize(
    "config",
    [
        "keep: 0.5\nkeep: 0.3",
        '{"keep": 0.5, "keep": 0.3}',
        "encoder: {model: a, model: b}",
        "encoder: {model: a}\nencoder: {model: b}",
        "encoder: {model: a}\nencoder.model: b",
    ],
)
def test_a_config_file_may_not_contradict_itself(tmp_path, config):
    (tmp_path / "config.yaml").write_text(config)
    with pytest.raises(SieveError, match="in the --config_path file is given twice"):
        parsed("--root=a", f"--config_path={tmp_path}/config.yaml")


@pytest.mark.parametrize("encoding", ["cp1252", "ascii", "cp932", "utf-8"])
def test_any_text_can_be_shown_in_any_terminal(v3, monkeypatch, encoding):
    task = "タオルを畳む"
    painted.set_column(v3 / "meta/tasks.parquet", "task", lambda _: [task, "h\x1bang 🧺"])
    terminal = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
    monkeypatch.setattr(sys, "stdout", terminal)
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "console", Console(stderr=True, force_terminal=True, markup=False, highlight=False))
    assert main(["select", f"--root={v3}", "--method=random"]) == 0
    assert main(["select", f"--root={task}"]) == 1
    progress.say(task)
    list(progress.track(range(2), task, 2))
    assert terminal.buffer.getvalue().count(task.encode(encoding, "backslashreplace")) >= 4


def test_the_time_left_is_right_when_work_ends_in_bursts(monkeypatch):
    seconds = [0]
    log = io.StringIO()
    monkeypatch.setattr(progress, "console", Console(file=log, force_terminal=False, get_time=lambda: seconds[0]))

    def bursts():
        for _ in range(3):
            seconds[0] += 512
            yield from range(16)

    list(progress.track(bursts(), "Work", 48))
    assert log.getvalue().strip().splitlines() == ["Work: 16/48, 1024 s left", "Work: 32/48, 512 s left"]


def test_a_printed_command_parses_back():
    values = {
        "root": [Path("my $(data); it's"), Path("a, [b]")],
        "new_root": Path("my $(data); it's"),
        "gripper": ["a, b", "action:1-2"],
        "episodes": [1, 2],
        "skip_broken": True,
    }
    flags = parsed(*shlex.split(shell_command("select", values))[1:])
    assert {name: getattr(flags, name) for name in values} == values


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--kep=0.5", "Did you mean --keep?"),
        ("--keep=50", "--keep is 50"),
        ("--keep=nan", "--keep is nan"),
        ("--keep=0", "would keep nothing"),
        ("--keep=half", "--keep takes a number"),
        ("--keep=0.5 --keep_episodes=2", "Give one budget"),
        ("--keep_episodes=2.5", "a whole number"),
        ("--method=seive", "Did you mean sieve?"),
        ("--episodes=[77]", "no episode 77"),
        ("--episodes=[1", "a list such as"),
        ("--camera=side", "observation.images.top"),
        ("--gripper=[thumb]", "Unknown --gripper"),
        ("--push_to_hub=true", "needs --new_repo_id"),
        ("--new_revision=half", "only with --push_to_hub"),
        ("--paper.pick=random", "only with --method=paper"),
        ("--root=nowhere", "nowhere is not a folder"),
        ("--config_path=nowhere", "cannot read nowhere"),
        ("--keep=0.5 --keep=0.3", "--keep is given twice"),
        ("--exclude_episodes=[1] --exclude_episodes=[2]", "one list of all its values"),
        ("--skip_broken --skip_broken=false", "--skip_broken is given twice"),
        ("--config_path=a --config_path=b", "--config_path is given twice"),
        ("--encoder.image_size=1", "--encoder.image_size is 1"),
        ("--seed", "expected one argument"),
    ],
)
def test_bad_input_gets_one_line(recorded, cli, flags, message):
    source = [] if flags.startswith("--root") else [f"--root={recorded}"]
    status, said = cli("select", *source, *flags.split())
    assert status == 1 and said.count("\n") == 1 and message in said, said


@pytest.mark.parametrize("command", ["demo", "select", "index", "mine", "mix", "push", "verify"])
def test_help_explains_every_flag_and_imports_nothing_heavy(command):
    script = (
        "import sys, atexit; atexit.register(lambda: print(*sys.modules)); "
        "from lerobot_sieve.cli.main import main; main()"
    )
    said = subprocess.run(
        [sys.executable, "-c", script, command, "--help"], check=True, capture_output=True, text=True
    ).stdout
    for spec in fields(import_module(f"lerobot_sieve.cli.{command}").Flags):
        assert f"--{spec.name}" in said and (is_dataclass(spec.type) or spec.metadata["help"])
    assert not {"numpy", "pyarrow", "av", "torch"} & set(said.split())


def test_the_list_of_commands_says_that_index_needs_tracked_hands(cli):
    status, said = cli("--help")
    line = next(line for line in said.splitlines() if line.startswith("  index"))
    assert status == 0 and "tracked hands" in line


@pytest.mark.parametrize(
    ("name", "kind", "not_from_settings"),
    [("push", PushSettings, {"root", "new_repo_id"}), ("verify", VerifySettings, {"source", "revision"})],
)
def test_a_signature_agrees_with_its_settings(name, kind, not_from_settings):
    function = getattr(lerobot_sieve, name)
    parameters = signature(function).parameters
    specs = {spec.name: spec for spec in fields(kind)}
    assert parameters.keys() == specs.keys() | not_from_settings
    for keyword in specs.keys() - not_from_settings:
        assert parameters[keyword].kind is Parameter.KEYWORD_ONLY
        assert parameters[keyword].annotation == specs[keyword].type
        assert parameters[keyword].default == specs[keyword].default
    assert all(f" {keyword}: " in function.__doc__ for keyword in parameters)


def test_push_and_verify_convert_values_and_suggest_keywords(v2, tmp_path):
    folder = lerobot_sieve.select(v2, method="random").write(tmp_path / "out", "v2.1")
    pushed = lerobot_sieve.push(folder, "me/new", dry_run="true", private="false")
    assert pushed.commit is None and not pushed.target.is_private
    assert "every frame" in lerobot_sieve.verify(folder, sample="false")
    with pytest.raises(SieveError, match="Did you mean dry_run"):
        lerobot_sieve.push(folder, "me/new", dryrun=True)
    with pytest.raises(SieveError, match="Did you mean sample"):
        lerobot_sieve.verify(folder, smaple=True)


def test_with_no_destination_only_the_list_and_a_report_are_made(v3, tmp_path, cli):
    painted.set_column(v3 / "meta/tasks.parquet", "task", lambda _: ["[bold]\x1b[2Jfold", "hang"])
    before = painted.snapshot(tmp_path)
    status, said = cli("select", f"--root={v3}", "--method=shortest", "--keep_episodes=2")
    assert status == 0 and "--dataset.episodes='[2,3]'" in said and "Kept 2 of 6 episodes, and 46 of 153 frames" in said
    assert "[bold]" in said and "\x1b" not in said
    assert painted.snapshot(tmp_path) == before


def test_the_demo_finds_its_flaws_and_stock_lerobot_trains_on_its_results(tmp_path, cli):
    status, said = cli("demo", f"--output_dir={tmp_path}/demo")
    verdicts = said.partition("what select said:\n")[2].splitlines()[:7]
    assert status == 0 and all("dropped" in line and "redundant" not in line for line in verdicts)
    assert [line.split("  ")[0] for line in said.splitlines() if line.endswith(" uncovered")] == [
        "drill a hole in the board"
    ]
    command = next(shlex.split(line) for line in said.splitlines() if line.startswith("  lerobot-train"))
    subprocess.run(
        [Path(sys.executable).with_name(command[0]), *command[1:], *TINY_ACT, f"--output_dir={tmp_path}/run"],
        check=True,
    )
    assert (tmp_path / "run/checkpoints/last/pretrained_model/model.safetensors").exists()
