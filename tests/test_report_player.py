"""The page plays the frame that it says, and shows what is needed to judge it."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image

import lerobot_sieve
from lerobot_sieve.demo.arm import write_arm_dataset
from lerobot_sieve.report import page as rendering
from lerobot_sieve.selection.page import room, traces, videos
from tests.support import painted
from tests.support.painted import MeanColours

SETTLED = """() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(() => done(
    [...document.querySelectorAll("video")].every((video) => video.readyState >= 2 && !video.seeking)
    && (player.isPlaying || player.panes[0].cameras[0].repeatAt === Infinity)
))))"""


@pytest.fixture(scope="module")
def selection(tmp_path_factory):
    root = tmp_path_factory.mktemp("arm")
    write_arm_dataset(root)
    return lerobot_sieve.select(root, encoder=MeanColours())


@pytest.fixture(scope="module")
def report(selection, tmp_path_factory):
    return selection.write_report(tmp_path_factory.mktemp("page") / "report.html")


def watch(page, index):
    page.get_by_role("button", name=f"Watch episode {index}", exact=True).first.click()


def numbers_on_screen(page, frame):
    page.locator(".pane input").first.fill(str(frame))
    page.add_style_tag(content=".cameras video { width: 64px; height: 64px; border-radius: 0; }")
    for _ in range(2):  # Once for the file to load, and once for the frame.
        while not page.evaluate(SETTLED):
            pass
    picture = Image.open(io.BytesIO(page.locator("video").first.screenshot()))
    return painted.numbers_in(np.asarray(picture.convert("RGB").resize((painted.SIDE, painted.SIDE))))


@pytest.mark.parametrize("write", [painted.write_v2, painted.write_v3])
@pytest.mark.parametrize("method", ["sieve", "random"])
def test_the_scrubber_shows_the_frame_that_it_names(opened, tmp_path, write, method):
    source = write(tmp_path / "a #1 50% set", codecs=("long GOP with B-frames",))
    selection = lerobot_sieve.select(source, method=method, camera="none")
    page = opened(selection.write_report(tmp_path / "report.html"))
    for index, frame in ((4, 0), (4, 17), (2, 19)):
        watch(page, index)
        assert numbers_on_screen(page, frame) == (index, frame)
        assert page.inner_text(".time").endswith(f"frame {frame}")
    assert page.get_attribute("video", "src").startswith("data:" if method == "sieve" else "file:")


def test_a_preview_of_a_fast_camera_holds_every_third_frame_in_step(opened, v2, tmp_path, monkeypatch):
    monkeypatch.setattr(videos, "PREVIEW_FPS", painted.FPS / 3)
    page = opened(lerobot_sieve.select(v2, camera="none").write_report(tmp_path / "report.html"))
    watch(page, 1)
    assert [numbers_on_screen(page, frame) for frame in (20, 21, 30)] == [(1, 18), (1, 21), (1, 30)]


@pytest.mark.parametrize("codec", ["mpeg4", "h264"])
def test_footage_that_the_browser_cannot_play_or_reach_is_located(opened, tmp_path, codec):
    source = painted.write_v2(tmp_path / "towels", codecs=(codec,))
    report = lerobot_sieve.select(source, method="random").write_report(tmp_path / "report.html")
    if codec == "h264":
        shutil.rmtree(source)
    page = opened(report)
    watch(page, 3)
    assert f"{painted.v2_video(source, 3).relative_to(source)}, in {source}" in page.inner_text(".absent")


def test_the_page_opens_on_a_fault_at_its_moment_with_its_marks(opened, selection, report):
    page = opened(report)
    page.emulate_media(reduced_motion="reduce")
    page.reload()
    assert page.locator("#viewer").bounding_box()["y"] < page.viewport_size["height"] / 2
    page.select_option("#kind", "regrasp")
    row = selection.table.to_pylist()[int(page.inner_text("#watched").split()[1])]
    start, end = row["fault_frames"]
    page.evaluate(SETTLED)
    assert page.inner_text(".time").endswith(f"frame {start}")
    hand = page.locator(".trace.hand")
    band = hand.locator("rect.verdict")
    assert (band.get_attribute("x"), band.get_attribute("width")) == (str(start), str(end - start))
    assert [int(line.get_attribute("x1")) for line in hand.locator(".cut").all()] == row["cuts"]
    heights = [float(point.split(",")[1]) for point in hand.locator(".commanded").get_attribute("points").split()]
    assert np.count_nonzero(np.diff(np.array(heights) > 128)) == 4


def test_trimmed_stretches_are_marked(opened, waits, tmp_path):
    selection = lerobot_sieve.select(waits, camera="none")
    index = next(take.episode.index for take in selection.kept_takes if take.stretches[0].start)
    [[start, _]] = selection.table["kept_frames"][index].as_py()
    page = opened(selection.write_report(tmp_path / "report.html"))
    watch(page, index)
    assert page.locator(".trace rect.trimmed").first.get_attribute("width") == str(start)


def test_one_key_plays_the_nearest_sound_peer_in_step(opened, selection, report):
    page = opened(report)
    page.keyboard.press("c")
    rows = selection.table.to_pylist()
    own = rows[int(page.inner_text("#watched").split()[1])]
    peer = rows[int(page.locator(".pane-title").nth(1).inner_text().split()[1].rstrip(","))]
    assert (own["verdict"], peer["verdict"], peer["task"]) == ("fault", None, own["task"])
    page.locator(".pane input").first.fill("0")
    page.keyboard.press("p")
    page.wait_for_function("() => [...document.querySelectorAll('video')].every((video) => video.currentTime > 0.5)")
    assert page.locator("video").count() == 2


def test_where_room_is_short_the_flagged_episodes_get_it(opened, selection, report, tmp_path, monkeypatch):
    sizes = opened(report).evaluate("Object.values(data.videos.files).map((files) => JSON.stringify(files).length)")
    limit = report.stat().st_size - sum(sizes) * 3 // 4
    monkeypatch.setattr(rendering, "MAX_DATA_CHARACTERS", limit)
    monkeypatch.setattr(room, "VIDEO_CHARACTERS", 0)
    page = opened(selection.write_report(tmp_path / "report.html"))
    assert len(page.text_content("#data")) < limit + 100 * len(sizes)  # For the names of the cameras.
    assert page.evaluate("Object.keys(data.videos.files).length") < len(sizes)
    assert page.evaluate("everyone.filter(hasFault).every((at) => at in data.videos.files)")


def test_a_thinned_trace_keeps_a_spike_of_one_frame():
    rng = np.random.default_rng(0)
    for frames in rng.integers(301, 5000, 20):
        line = np.full((frames, 1), 0.5)
        spike = rng.choice([0, 1])
        line[rng.integers(frames)] = spike
        assert spike in traces._thinned(line)


@pytest.mark.parametrize("size", [(390, 844), (1280, 720)])
def test_the_focus_is_never_under_the_budget_bar(opened, report, size):
    page = opened(report)
    page.set_viewport_size({"width": size[0], "height": size[1]})
    page.locator("#rows button").last.focus()
    for _ in range(70):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate("""() => {
            const box = document.activeElement.getBoundingClientRect();
            return document.activeElement.contains(document.elementFromPoint(box.x + box.width / 2, box.y + 2));
        }""")


def test_on_a_phone_the_number_the_reason_and_the_buttons_are_in_view_together(opened, report):
    page = opened(report)
    page.set_viewport_size({"width": 390, "height": 700})
    row = page.locator("#rows tr").last
    in_the_row = [row.locator(f"[data-column={name}]") for name in ("episode", "reason", "decision")]
    in_the_viewer = [page.locator(name) for name in ("#watched", "#why", "#keep", "#drop", "video")]
    for parts, reach in (
        (in_the_row, row.scroll_into_view_if_needed),
        (in_the_viewer, in_the_row[0].locator("button").click),
    ):
        reach()
        for part in parts:
            box = part.bounding_box()
            assert box["x"] >= 0 and box["x"] + box["width"] <= 390
            assert box["y"] >= 0 and box["y"] + box["height"] <= 701
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
