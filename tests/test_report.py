import shlex
from dataclasses import replace

import numpy as np
import pytest

import lerobot_sieve
from lerobot_sieve.demo.arm import FLAWS, write_arm_dataset
from lerobot_sieve.report import strips
from lerobot_sieve.selection.ranking.ranking import Ranking, stored
from lerobot_sieve.selection.trimming.trim import Trimming
from lerobot_sieve.video.clip import Clip
from tests.support import painted, waiting
from tests.support.painted import MeanColours

HOSTILE = "</script><img src=x onerror=alert(1)> {{7*7}} <!--"


@pytest.fixture(scope="module")
def selection(tmp_path_factory):
    root = tmp_path_factory.mktemp("arm")
    write_arm_dataset(root)
    painted.set_column(root / "meta/tasks.parquet", "task", lambda tasks: [HOSTILE, *tasks[1:]])
    return lerobot_sieve.select(root, encoder=MeanColours())


def test_the_slider_gives_the_episodes_reasons_and_command_of_each_budget(opened, selection, tmp_path):
    page = opened(selection.write_report(tmp_path / "report.html"))
    assert page.inner_text("h1") == f"{36 - len(FLAWS)} of 36 episodes kept"
    for count in (4, 33, 12):
        page.fill("#budget", str(count))
        table = selection.with_budget(keep_episodes=count).table.to_pydict()
        assert page.evaluate("everyone.map(reasonOf)") == table["reason"]
        assert f"{np.dot(table['kept'], table['length']):,}" in page.inner_text("#totals")
        assert f"keep_episodes={count}" in page.inner_text("#command")
    assert HOSTILE in page.inner_text("#tasks") and not page.locator("img[src=x]").count()


def test_pins_made_by_keyboard_become_flags_that_work(opened, selection, tmp_path, cli, monkeypatch):
    baseline = lerobot_sieve.select(selection.source.store.root, method="shortest")
    page, dropped = (
        opened(baseline.write_report(tmp_path / "report.html")),
        min(set(range(36)) - set(baseline.episodes)),
    )
    page.focus("#budget")
    page.keyboard.press("ArrowLeft")
    for index, button in ((dropped, "Keep"), (baseline.episodes[0], "Drop")):
        page.fill("#search", f"#{index}")
        page.focus(f"#{button}-{index}")
        page.keyboard.press("Enter")
        assert page.evaluate("document.activeElement.ariaPressed") == "true"
    monkeypatch.chdir(tmp_path)
    assert cli(*shlex.split(page.inner_text("#command"))[1:])[0] == 0
    kept = painted.pq.read_table(next(tmp_path.glob("*-17/meta/sieve/selection.parquet")))["kept"].to_pylist()
    assert (sum(kept), kept[dropped], kept[baseline.episodes[0]]) == (17, True, False)


def test_the_table_searches_and_sorts_and_the_clips_play_in_both_themes(opened, selection, tmp_path):
    page = opened(selection.write_report(tmp_path / "report.html"))
    page.fill("#search", "regrasps")
    page.locator("#columns").get_by_role("button", name="episode", exact=True).dblclick()
    assert page.locator("#rows tr td:first-child").all_inner_texts() == ["22", "12"]
    assert (
        page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
        and page.locator("#rows svg line").count() == 8
    )
    clip = page.locator("#primitives .clip").first
    clip.scroll_into_view_if_needed()
    frames = set()
    while len(frames) < 3:
        frames.add(
            clip.evaluate(
                "(node) => new Promise((done) => new MutationObserver(() => "
                "done(node.style.getPropertyValue('--frame'))).observe(node, {attributes: true}))"
            )
        )
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light


def test_another_budget_and_the_baselines_decode_nothing(selection, tmp_path, monkeypatch):
    selection.write_report(tmp_path / "first.html")
    monkeypatch.setattr(Clip, "frames", None)
    monkeypatch.setattr(strips, "_jpeg", None)
    assert "data:image/jpeg" in selection.with_budget(0.2).write_report(tmp_path / "second.html").read_text()
    assert (
        lerobot_sieve.select(selection.source.store.root, method="random").write(tmp_path / "out") / "report.html"
    ).exists()


def test_the_page_counts_the_frames_that_trimming_leaves(opened, waits, tmp_path):
    out = lerobot_sieve.select(waits, keep_episodes=4, camera="none", cache_dir=tmp_path).write(tmp_path / "out")
    frames = len(painted.all_rows(out))
    assert f"{frames} of {sum(waiting.LENGTHS)} frames" in " ".join(
        opened(out / "report.html").inner_text("body").split()
    )


def test_a_hundred_thousand_episodes_fit_and_work(opened, selection, tmp_path):
    count, rng, old, movement = 100_000, np.random.default_rng(0), selection.ranking, selection.description.movement
    like = np.arange(count) % 36
    episodes = [
        replace(selection.ranked.episodes[at], index=n, tasks=(f"put thing number {n} carefully in its own place",))
        for n, at in enumerate(like)
    ]
    dataset, cuts = selection.ranked.with_episodes(episodes), [movement.cuts[at] for at in like]
    starts = np.cumsum([0, *(episode.length for episode in episodes)])
    traces = np.resize(movement.traces, (starts[-1], 1))
    positions = np.resize(movement.positions, (starts[-1], movement.positions.shape[1]))
    movement = replace(movement, starts=starts, cuts=cuts, traces=traces, openings=traces, positions=positions)
    primitives = rng.integers(200, size=sum(len(own) + 1 for own in cuts))
    verdicts = old.verdicts()
    ranking = Ranking(
        order=rng.permutation(count),
        primitives=primitives,
        buckets=np.arange(count),
        k_curve=old.k_curve,
        map_points=rng.random((count, 2)),
        nearest_better=rng.integers(count, size=(count, 7)),
        reliability=old.reliability[like],
        novelty=old.novelty[like],
        originals=np.arange(count),
        gaps=rng.random(count),
        parting_frames=rng.integers(60, size=count),
        stored_verdicts=stored({n: verdicts[at] for n, at in enumerate(like) if verdicts[at]}),
    )
    trimming = Trimming(whole=dataset)
    large = replace(
        selection,
        source=dataset,
        eligible=dataset,
        ranked=dataset,
        trimming=trimming,
        ranking=ranking,
        description=replace(selection.description, trimming=trimming, movement=movement),
    )
    path = large.write_report(tmp_path / "report.html")
    assert path.stat().st_size < 25e6
    page = opened(path)
    page.fill("#budget", "1234")
    page.fill("#search", "number 99999 ")
    assert page.inner_text("h1") == "1,234 of 100,000 episodes kept" and page.locator("#rows tr").count() == 1
    assert page.evaluate("Object.keys(data.pictured).length") <= 500
    assert page.get_attribute("video", "src").startswith("data:")


def test_a_notebook_shows_the_summary_as_text(opened, selection, tmp_path):
    cell = tmp_path / "cell.html"
    cell.write_text(selection._repr_html_())
    shown = opened(cell).inner_text("body")
    assert HOSTILE in shown
    assert f"Kept {36 - len(FLAWS)} of 36 episodes" in shown and "regrasp: 2 (episode 12, 22)" in shown
