"""The mining page, in a browser."""

import io
import re
from collections import defaultdict
from dataclasses import replace
from math import floor

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image
from playwright.sync_api import expect

import lerobot_sieve
from lerobot_sieve.demo.hands import ROBOT_FPS, Performance, perform, write_egodex_episode, write_humans
from lerobot_sieve.mining.page import room
from lerobot_sieve.mining.page.data import mining_page
from lerobot_sieve.mining.page.lookup import packed_lookup
from lerobot_sieve.mining.pool import checked
from lerobot_sieve.mining.robot import RobotEpisodes
from lerobot_sieve.report import strips

MARKUP = "</script><img src=x onerror=alert(1)> {{ 7 * 7 }} 拭く"


@pytest.fixture(scope="module")
def findings(hands):
    return lerobot_sieve.mine(hands / "robot", hands / "pool", rerank=True)._findings


@pytest.fixture
def many_tasks(tmp_path):
    """260 episodes of drilling, which no human does, each with its own task."""
    points = perform(Performance("", "drill"), 30, np.random.default_rng(0))
    for number in range(260):
        write_egodex_episode(tmp_path / f"robot/{number:03}", points, f"drill hole {number}", None)
    return tmp_path / "robot"


def words_of(page, selector):
    return " ".join(page.inner_text(selector).split())


def shown(score):
    return f"{floor(100 * score) / 100:.2f}"


def look_up(page, episode, seconds):
    """Use the form, and give all that it answers."""
    page.evaluate("document.getElementById('moment-status').textContent = ''")
    page.fill("#episode", str(episode))
    page.fill("#seconds", str(seconds))
    page.press("#seconds", "Enter")
    page.wait_for_selector("#moment-status:not(:empty)")
    return words_of(page, "#lookup")


def test_the_mining_page_shows_queries_beside_matches_and_what_is_uncovered(opened, hands):
    page = opened(hands / "mined/report.html")
    assert "0 of 6, uncovered" in page.inner_text("#coverage") and "re-ranked" in page.inner_text("#stages")
    first = page.locator(".query").first
    assert first.locator(".clip").count() == first.locator("canvas").count() > 1
    assert first.locator("canvas").first.evaluate(
        "(c) => c.getContext('2d').getImageData(0, 0, c.width, c.height).data.some(Boolean)"
    )
    assert "No match was kept" in page.locator(".query").last.inner_text()


def test_every_uncovered_task_is_counted_though_not_all_are_listed(opened, hands, many_tasks, tmp_path, cli):
    _, said = cli("mine", f"--root={many_tasks}", f"--pool={hands}/pool", f"--output_dir={tmp_path}/mined")
    page = opened(tmp_path / "mined/report.html")
    assert "260 of 260 tasks uncovered" in words_of(page, "#totals")
    assert "Uncovered tasks: 260 of 260." in said
    assert pq.read_table(tmp_path / "mined/coverage.parquet")["covered"].to_pylist() == [False] * 260
    assert "200 of the 260 tasks" in page.inner_text("#coverage-rest")
    assert "the first 200" in page.text_content("#unmatched-rest")
    assert "has no room for pictures of this moment" in look_up(page, 131, 0.5)
    assert page.locator(".finalists li").count() == 10


def test_the_page_agrees_with_the_result_when_keep_removes_matches(opened, hands, tmp_path):
    mined = lerobot_sieve.mine(hands / "robot", hands / "pool", tmp_path / "mined", keep=1e-9)
    page = opened(tmp_path / "mined/report.html")
    coverage = mined.coverage.to_pydict()
    totals = words_of(page, "#totals")
    assert f"{coverage['covered'].count(False)} of 4 tasks uncovered" in totals
    assert f"{sum(coverage['matched'])} of 24 queries have a match" in totals
    assert "0 of 6, uncovered 6 lost to --keep" in words_of(page, "#coverage")
    assert page.locator("#advice li").all_inner_texts() == mined.advice
    assert "Why: no room within --keep=1e-09" in words_of(page, "#rejected")
    for stage, row in zip(mined.stages, page.locator("#stages tr").all_inner_texts(), strict=True):
        removed = f"{stage.removed}: {stage.why}" if stage.removed else "none"
        assert row.split("\t") == [stage.name, str(stage.left), removed]


def test_when_nothing_matches_the_best_rejected_clips_are_shown_with_advice(opened, hands, tmp_path):
    mined = lerobot_sieve.mine(hands / "robot", hands / "pool", tmp_path / "mined", min_quality=1)
    page = opened(tmp_path / "mined/report.html")
    assert page.inner_text("h1") == "Nothing in the pool matches"
    assert "--min_quality=" in page.inner_text("#advice")
    assert page.locator("#matched").is_hidden() and page.locator("#rejected .query").count() == 24

    best = max(mined.rejected.to_pylist(), key=lambda row: row["quality"])
    first = page.locator("#rejected .query").first
    assert first.locator(".clip").count() == first.locator("canvas").count() == 4
    caption = first.locator("figcaption").nth(1).inner_text()
    assert f"Rejected, quality {shown(best['quality'])}" in caption
    assert f"{best['source']}, frame {best['start_frame']}" in caption
    assert "scores under --min_quality=1" in caption


def test_every_moment_gives_the_rows_of_the_tables(opened, hands):
    page = opened(hands / "mined/report.html")
    expected = defaultdict(list)
    for table, verdict in (("matches", "Kept"), ("rejected", "Rejected")):
        for row in pq.read_table(hands / f"mined/{table}.parquet").to_pylist():
            expected[row["anchor_episode"], row["anchor_frame"]].append((verdict, row))
    assert len(expected) == 24

    for (episode, frame), rows in expected.items():
        look_up(page, episode, frame / ROBOT_FPS + 0.2)
        assert f"Robot episode {episode}, {frame / ROBOT_FPS:g}" in page.inner_text("#moment-status")
        items = page.locator(".finalists li").all_inner_texts()
        assert len(items) == 20
        for item, (verdict, row) in zip(items, rows, strict=False):
            assert item.startswith(f"{verdict}, quality {shown(row['quality'])}")
            assert f"{row['source']}, frame {row['start_frame']}" in item
        assert all(item.startswith("Rejected") and "Why: " in item for item in items[len(rows) :])


def test_a_moment_without_a_query_is_explained(opened, hands, tmp_path):
    points = perform(Performance("", "wipe"), 30, np.random.default_rng(0))
    resting = np.repeat(points[-1:], 120, axis=0)
    write_egodex_episode(tmp_path / "robot/0", np.concatenate([points, resting]), "wipe", None)
    write_egodex_episode(tmp_path / "robot/1", resting, "wait", None)
    write_egodex_episode(tmp_path / "robot/2", points[:, ::-1] * [-1, 1, 1], "wipe left-handed", None)
    lerobot_sieve.mine(tmp_path / "robot", hands / "pool", tmp_path / "mined")
    page = opened(tmp_path / "mined/report.html")
    assert "No query spans 5 s" in look_up(page, 0, 5)
    assert page.locator(".finalists li").count() == 10
    assert "lasts only 6.4 s" in look_up(page, 0, 60)
    assert "has no query" in look_up(page, 1, 1)
    assert "nothing to compare" in look_up(page, 2, 0)
    assert "not among those mined, which run from 0 to 2" in look_up(page, 3, 0)
    assert "no hand moves" in page.inner_text("#coverage")


def test_the_look_up_works_by_keyboard_alone(opened, hands):
    page = opened(hands / "mined/report.html")
    status = page.locator("#moment-status")
    for key in ["Tab", "Tab", "Tab", "3", "Tab", "0", "Enter"]:
        page.keyboard.press(key)
    expect(status).to_have_text(re.compile(r"episode 3, 0.1 s: no match was kept"))
    for key in ["Tab", "Tab", "Tab", "Enter"]:
        page.keyboard.press(key)
    expect(status).to_contain_text("episode 3, 0.5")
    for key in ["Tab", "Enter", "Tab"]:  # Open the unmatched stretches.
        page.keyboard.press(key)
    labels = page.locator("#unmatched button").all_inner_texts()
    for _ in range(labels.index("Robot episode 7, frames 0–40")):  # noqa: RUF001
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(status).to_have_text(re.compile(r"episode 7, 0.1 s: no match was kept"))


def test_a_click_on_the_timeline_looks_up_the_nearest_query(opened, hands):
    page = opened(hands / "mined/report.html")
    look_up(page, 3, 0)
    assert page.locator(".timeline .unmatched").count() == 3
    page.click(".timeline")  # Its middle, at 1.2 s.
    expect(page.locator("#moment-status")).to_contain_text("episode 3, 1")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_stays_text_and_fits_a_phone(opened, tmp_path, scheme):
    write_humans(tmp_path / "humans", {"<b>" + "n" * 150: Performance(MARKUP, "wipe")})
    write_humans(tmp_path / "robot", {"0": Performance(MARKUP, "wipe"), "1": Performance("w" * 5000, "drill")}, seed=1)
    lerobot_sieve.index(tmp_path / "humans", tmp_path / "pool")
    lerobot_sieve.mine(tmp_path / "robot", tmp_path / "pool", tmp_path / "mined")
    page = opened(tmp_path / "mined/report.html")
    page.set_viewport_size({"width": 390, "height": 800})
    page.emulate_media(color_scheme=scheme)
    page.click("summary")
    assert MARKUP in look_up(page, 0, 0)
    for part in ("#coverage", ".finalists", "#queries"):
        assert MARKUP in page.inner_text(part)
    assert page.locator("main img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    ink, paper = page.locator("#episode").evaluate(
        "(box) => ['color', 'backgroundColor'].map((name) => Number(getComputedStyle(box)[name].match(/\\d+/)))"
    )
    assert ink - paper > 150 if scheme == "dark" else paper - ink > 150


def test_a_rejected_clip_whose_episode_changed_gets_no_picture(opened, hands, tmp_path, monkeypatch):
    write_humans(tmp_path / "humans", {"0": Performance("wipe", "wipe"), "1": Performance("pull", "pull")})
    lerobot_sieve.index(tmp_path / "humans", tmp_path / "pool")
    write_humans(tmp_path / "humans", {"1": Performance("pull", "pour")})
    monkeypatch.setattr(checked, "FIRST_CHECKED", 0)  # As in a large pool, whose first sample misses the change.
    lerobot_sieve.mine(hands / "robot", tmp_path / "pool", tmp_path / "mined", min_quality=1)
    figures = opened(tmp_path / "mined/report.html").locator(".query").first.locator("figure")
    assert figures.filter(has_text="0, frame").locator(".clip").count() == 1
    assert "missing, changed or unreadable" in figures.filter(has_text="1, frame").inner_text()


def enlarged(findings, copies):
    """That many copies of the robot's episodes, with long random tasks and random scores, which pack badly."""
    rng = np.random.default_rng(0)
    episodes = findings.robot.episodes
    queries = findings.robot.queries
    episode_count = len(episodes.names) * copies
    many_episodes = RobotEpisodes(
        names=episodes.names * copies,
        indices=np.arange(episode_count),
        tasks=["".join(map(chr, rng.integers(0x20000, 0x2A000, 300))) for _ in range(episode_count)],
        fps=np.tile(episodes.fps, copies),
        lengths=np.tile(episodes.lengths, copies),
    )
    copy, original = np.divmod(np.arange(len(queries) * copies), len(queries))
    many_queries = replace(queries[original], episodes=queries.episodes[original] + copy * len(episodes.names))
    copy, original = np.divmod(np.arange(len(findings.finalists) * copies), len(findings.finalists))
    finalists = findings.finalists[original]
    scores = {name: rng.random(len(finalists)) for name in ("quality", "motion_quality", "flow_similarity")}
    return replace(
        findings,
        robot=replace(findings.robot, episodes=many_episodes, queries=many_queries),
        finalists=replace(finalists, queries=finalists.queries + copy * len(queries), **scores),
        recalled_count=findings.recalled_count * copies,
    )


def noisy_jpeg(footage, height):
    """The largest that a strip can be."""
    file = io.BytesIO()
    noise = 255 * np.random.default_rng(0).integers(0, 2, (height, 11 * height * 4 // 3, 3), np.uint8)
    Image.fromarray(noise).save(file, "JPEG", quality=strips.JPEG_QUALITY)
    return file.getvalue()


def test_a_huge_run_of_noisy_video_fits_and_its_last_moment_can_be_looked_up(opened, findings, tmp_path, monkeypatch):
    """48,000 queries, which is over a hundred times the real G1 sample."""
    monkeypatch.setattr(strips, "_jpeg", noisy_jpeg)
    huge = replace(enlarged(findings, 2000), settings=replace(findings.settings, cache_dir=tmp_path))
    path = tmp_path / "report.html"
    path.write_text(mining_page(huge, "huge"), encoding="utf-8")
    assert path.stat().st_size < 25_000_000
    page = opened(path)
    assert "The page has no room for this video" in page.inner_text("#queries")
    assert page.locator(".clip").count() > 0
    assert "of this query's 20 finalists" in look_up(page, 15_999, 1)
    best = huge.finalists.best_of_each_query(1).quality[-1]
    assert f"quality {shown(best)}" in page.locator(".finalists li").first.inner_text()


def test_a_run_that_cannot_fit_says_which_episodes_the_page_holds(opened, findings, tmp_path, monkeypatch):
    monkeypatch.setattr(room, "LOOKUP_BYTES", 2000)
    large = enlarged(findings, 10)
    assert len(packed_lookup(large)) <= 2000
    path = tmp_path / "report.html"
    path.write_text(mining_page(large, "large"), encoding="utf-8")
    page = opened(path)
    assert "room for only the first 40 of the 80 episodes" in look_up(page, 79, 0)
    answer = look_up(page, 39, 1)
    assert "only the best 1 of" in answer and "no room for the tasks and the instructions" in answer


def test_the_real_g1_is_uncovered_and_the_page_says_why(opened, real_data, tmp_path):
    names = ("g1_body29_hand14.urdf", "inspire_hand_left.urdf", "inspire_hand_right.urdf")
    robot = lerobot_sieve.RobotSettings(urdf=[real_data / "urdf" / name for name in names])
    lerobot_sieve.index(real_data / "egodex", tmp_path / "pool")
    mined = lerobot_sieve.mine(real_data / "g1-inspire-v21", tmp_path / "pool", tmp_path / "mined", robot=robot)
    assert [stage.removed for stage in mined.stages] == [0, 0, 1746, 0]
    assert set(mined.windows["source"].to_pylist()) == {"basic_pick_and_place/1"}  # A hand closes on a phone.
    page = opened(tmp_path / "mined/report.html")
    assert "For 426 of 440 queries, no clip that was found moves enough" in page.inner_text("#advice")
    assert page.locator("#rejected .clip").count() == (24 - 14) * 4
    assert "Kept, quality 0.61" in look_up(page, 17, 0.5) and "Rejected, quality" in look_up(page, 2, 9.5)
