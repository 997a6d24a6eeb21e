"""What the page shows is what its command writes."""

import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import lerobot_sieve
from lerobot_sieve.demo.arm import write_arm_dataset
from tests.support import painted
from tests.support.painted import MeanColours

SHOWN = """() => Object.fromEntries(everyRow.map((at) => [
    indexOf(at),
    [reasonOf(at), cut.isKept[at] ? [[data.keptFrom[at], data.keptFrom[at] + data.length[at]]] : []],
]))"""


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    root = tmp_path_factory.mktemp("data") / "an arm's takes"
    root.mkdir()
    write_arm_dataset(root)
    painted.edit_json(root / "meta/info.json", lambda info: info.update(splits={"train": "0:34", "test": "34:36"}))
    return root


@pytest.fixture(scope="module")
def report(arm, tmp_path_factory):
    return lerobot_sieve.select(arm, camera="none").write_report(tmp_path_factory.mktemp("page") / "report.html")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


def decide_at_random(page, rng, count):
    indices = page.evaluate("everyRow.filter(canDecide).map(indexOf)")
    for step in rng.choice(["table", "keys", "budget"], count, p=[0.45, 0.45, 0.1]):
        if step == "table":
            index = rng.choice(indices)
            page.fill("#search", f"#{index}")
            page.click(f"#{rng.choice(['Keep', 'Drop'])}-{index}")
        elif step == "keys":
            page.focus("#viewer")
            page.keyboard.type("".join(rng.choice(list("nnbkdu"), 2)))
        else:
            page.fill("#budget", str(rng.integers(2, len(indices) - 2)))


def assert_written_as_shown(page, out):
    rows = pq.read_table(out / "meta/sieve/selection.parquet").to_pylist()
    written = {str(row["source_episode_index"]): [row["reason"], row["kept_frames"]] for row in rows}
    assert written == page.evaluate(SHOWN)
    kept = sum(row["kept"] for row in rows)
    assert page.inner_text("h1") == f"{kept} of {len(rows)} episodes kept"
    frames = sum(pq.read_metadata(file).num_rows for file in out.glob("data/*/*.parquet"))
    assert page.locator("#totals b").nth(1).inner_text() == f"{frames:,}"


def run_the_command(page, cli):
    """Gives the folder that it wrote."""
    before = set(Path().iterdir())
    status, printed = cli(*shlex.split(page.inner_text("#command"))[1:])
    assert status == 0, printed
    [out] = set(Path().iterdir()) - before
    return out


@pytest.mark.parametrize(
    ("seed", "settings", "format"),
    [
        (0, {}, "v3.0"),
        (1, {"keep": 0.5, "include_episodes": [12], "exclude_episodes": [3, 35]}, "v2.1"),
        (2, {"keep_frames": 0.4, "method": "paper", "episodes": range(20), "include_episodes": [30]}, "v3.0"),
        (3, {"method": "random", "seed": 7, "trim": True}, "v2.1"),
    ],
)
def test_random_decisions_are_written_as_shown(opened, arm, tmp_path, cli, seed, settings, format):
    first = lerobot_sieve.select(arm, camera="none", **settings).write(tmp_path / "first", format)
    page = opened(first / "report.html")
    assert_written_as_shown(page, first)
    decide_at_random(page, np.random.default_rng(seed), 12)
    out = run_the_command(page, cli)
    assert_written_as_shown(page, out)
    assert f'"{format}"' in (out / "meta/info.json").read_text()


@pytest.mark.parametrize(("name", "format"), [("piper-grape-v30-novideo", "v3.0"), ("cloth-two-arms-v21", "v2.1")])
def test_random_decisions_on_real_recordings_are_written_as_shown(opened, real_data, tmp_path, cli, name, format):
    selection = replace(lerobot_sieve.select(real_data / name, camera="none"), format=format)
    page = opened(selection.write_report(tmp_path / "report.html"))
    decide_at_random(page, np.random.default_rng(4), 10)
    assert_written_as_shown(page, run_the_command(page, cli))


def test_taking_back_a_pin_from_outside_the_listed_episodes_changes_no_rank(opened, arm, tmp_path, cli):
    selection = lerobot_sieve.select(arm, 0.5, camera="none", episodes=range(16), include_episodes=[22])
    page = opened(selection.write_report(tmp_path / "report.html"))
    page.click("#Keep-22")
    assert "include_episodes" not in page.inner_text("#command")
    assert_written_as_shown(page, run_the_command(page, cli))


def test_the_command_can_run_twice(opened, report, cli):
    page = opened(report)
    first = run_the_command(page, cli)
    contents = painted.snapshot(first)
    second = run_the_command(page, cli)
    assert second.name == f"{first.name}-2"
    assert painted.snapshot(first) == contents
    assert_written_as_shown(page, second)


@pytest.mark.parametrize("own", [{"encoder": MeanColours()}, {"embeddings": np.random.default_rng(0).random((36, 8))}])
def test_what_no_flag_can_say_is_written_from_python(opened, arm, tmp_path, own):
    selection = lerobot_sieve.select(arm, include_episodes=[12], **own)
    page = opened(selection.write_report(tmp_path / "report.html"))
    decide_at_random(page, np.random.default_rng(5), 6)
    for _ in range(2):
        assert_written_as_shown(page, eval(page.inner_text("#command"), {"selection": selection}))


def test_many_decisions_go_in_a_file(opened, tmp_path, cli):
    source = painted.write_v3(tmp_path / "many", [4] * 120, per_file=120)
    page = opened(lerobot_sieve.select(source, method="shortest").write_report(tmp_path / "report.html"))
    page.keyboard.type("k" * 5 + "d" * 100)
    with page.expect_download() as saving:
        page.click("#save")
    name = saving.value.suggested_filename
    saving.value.save_as(name)
    assert page.inner_text("#command") == f"lerobot-sieve select --config_path={name}"
    assert_written_as_shown(page, run_the_command(page, cli))
    page.click("#undo")
    assert name not in page.inner_text("#command")


def test_the_keys_go_through_the_flagged_episodes_and_decisions_survive_a_reload(opened, report):
    page = opened(report)
    queue = page.locator("#queue button").all_inner_texts()
    reason = page.inner_text("#why")
    assert page.inner_text("#watched") == f"Episode {queue[0]}"
    page.keyboard.type("kdnkuu")
    assert page.inner_text("#watched") == f"Episode {queue[1]}"
    page.keyboard.type("nd")
    command = page.inner_text("#command")
    assert f"--include_episodes='[{queue[0]}]' --exclude_episodes='[{queue[2]}]'" in command

    page.reload()
    assert page.inner_text("#command") == command
    assert page.inner_text("#watched") == f"Episode {queue[1]}"
    page.keyboard.type("b")
    assert page.inner_text("#why") == f"kept by --include_episodes; it {reason}"
    page.click("#reset")
    assert "clude_episodes" not in page.inner_text("#command")


def test_decisions_survive_a_reload_with_either_the_history_or_the_storage(opened, report):
    """Chromium now and then gives a local file an empty storage, so the test supplies what each half is to read."""
    page = opened(report)
    page.keyboard.type("kd")
    command = page.inner_text("#command")
    stored = page.evaluate("JSON.stringify({ ...localStorage })")
    other_tab = page.context.new_page()
    other_tab.add_init_script(f"Object.assign(localStorage, {stored})")
    other_tab.goto(report.as_uri())
    assert other_tab.inner_text("#command") == command

    page.evaluate("localStorage.clear()")
    page.reload()
    assert page.inner_text("#command") == command


def test_keys_decide_nothing_while_typing_or_out_of_sight(opened, report):
    page = opened(report)
    command = page.inner_text("#command")
    page.locator("#search").press_sequentially("kd")
    page.locator("#k-curve").click()
    page.keyboard.press("d")
    assert page.inner_text("#command") == command


def test_the_queue_and_the_table_filter_by_kind(opened, arm, report):
    kinds = lerobot_sieve.select(arm, camera="none").table["fault"].to_pylist()
    regrasps = [str(index) for index, kind in enumerate(kinds) if kind == "regrasp"]
    assert regrasps
    page = opened(report)
    page.select_option("#kind", "regrasp")
    page.select_option("#filter", "regrasp")
    assert page.locator("#queue button").all_inner_texts() == regrasps
    assert sorted(page.locator("#rows td:first-child").all_inner_texts()) == sorted(regrasps)


def test_excluded_broken_and_unlisted_episodes_have_rows(opened, v2, tmp_path, cli):
    painted.v2_video(v2, 1).unlink()
    selection = lerobot_sieve.select(v2, camera="none", episodes=range(5), exclude_episodes=[1, 2])
    page = opened(selection.write_report(tmp_path / "report.html"))
    assert page.locator("#rows tr").count() == 6
    assert not page.locator("#Keep-1, #Keep-5").count()
    page.click("#Drop-2")
    page.select_option("#filter", "broken")
    assert "is missing" in page.inner_text("#rows")
    page.click("#rows .watch")
    assert page.is_disabled("#keep")
    out = run_the_command(page, cli)
    assert_written_as_shown(page, out)
    assert painted.contents(out) == painted.expected_contents([0, 2, 3, 4])


def test_runs_with_no_destination_keep_a_report_each(v2, cli):
    def report_of(*flags):
        printed = cli("select", f"--root={v2}", "--method=random", *flags)[1]
        return Path(printed.split("Report: ")[1].splitlines()[0])

    first = report_of()
    page = first.read_bytes()
    assert report_of("--seed=1") != first
    assert first.read_bytes() == page
    assert "--format=v2.1" in report_of("--format=v2.1").read_text()
