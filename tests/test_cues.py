"""A wait stays if it usually ends when something in view changes."""

import numpy as np
import pytest

import lerobot_sieve
from tests.support import painted, waiting
from tests.support.painted import FPS, SIDE
from tests.support.waiting import LENGTHS, PLAN

TABLE = np.random.default_rng(0).integers(90, 130, (SIDE // 8, SIDE // 8, 3)).repeat(8, 0).repeat(8, 1)
RED = (230, 30, 30)
SKIN = (235, 190, 160)
REACTION = 3  # In frames.


def scene(*things):
    """Each thing is a colour, a left edge, a top edge and a size."""
    picture = TABLE.copy()
    for colour, left, top, size in things:
        picture[top : top + size, max(left, 0) : max(left + size, 0)] = colour
    return picture


def goal_appears(frame, first_motion):
    return scene((RED, 40, 30, 5)) if frame >= first_motion - REACTION else scene()


def light_goes_out(frame, first_motion):
    return scene() if frame >= first_motion - REACTION else scene((RED, 40, 30, 6))


def conveyor_arrives(frame, first_motion):
    return scene((RED, 40 + min(frame + REACTION - first_motion, 0), 30, 8))


def crowded_conveyor_runs(frame, first_motion):
    return scene(*[(RED, (2 * frame + left) % SIDE, 30, 6) for left in range(0, SIDE, 16)])


def hand_offers(frame, first_motion):
    return scene((SKIN, 10 + 6 * min(frame + REACTION - first_motion, 0), 20, 26))


def hand_resets(frames_before_start):
    def picture(frame, first_motion):
        since_letting_go = frame - (first_motion - frames_before_start - 4)
        thing = (RED, 30 - max(-since_letting_go, 0), 30, 5)
        hand = (SKIN, thing[1] - 12 - 12 * max(since_letting_go, 0), 20, 26)
        return scene(thing, hand)

    return picture


def hand_resets_and_then_a_goal_appears(frame, first_motion):
    return scene((SKIN, 5 * frame, 10, 26)) if frame < 5 else goal_appears(frame, first_motion)


def starts_with(root, picture_of, camera=painted.CAMERA):
    rng = np.random.default_rng(0)

    def pictures(episode, length):
        clean = np.stack([picture_of(frame, PLAN[episode][0]) for frame in range(length)])
        return np.uint8(clean + rng.integers(-6, 7, clean.shape))

    waiting.film_again(root, pictures, camera=camera)
    return lerobot_sieve.select(root, 1, method="random", trim=True)


def trimmed_starts(selection):
    return [stretch.start > 0 for stretch in waiting.stretches_of(selection.table)]


CUES = [goal_appears, light_goes_out, conveyor_arrives, crowded_conveyor_runs, hand_offers]


@pytest.mark.parametrize("cue", [*CUES, hand_resets_and_then_a_goal_appears])
def test_a_wait_for_a_cue_stays(waits, cue):
    assert not any(trimmed_starts(starts_with(waits, cue)))


@pytest.mark.parametrize("picture_of", [lambda frame, first_motion: scene(), hand_resets(4), hand_resets(12)])
def test_a_hand_that_resets_the_scene_is_no_cue(waits, picture_of):
    assert trimmed_starts(starts_with(waits, picture_of)) == [before > 0 for before, _, _ in PLAN]


def test_any_camera_can_show_the_cue_and_the_summary_says_so(waits, cli):
    starts_with(waits, goal_appears, camera="observation.images.side")
    _, printed = cli("select", f"--root={waits}", "--camera=none", "--keep=1")
    assert 'Kept the wait at the start of "fold the towel", "hang the towel", because it usually ends' in printed
    assert "0.0 s at their starts" in printed


def test_a_camera_on_the_robot_is_believed_only_about_long_waits(waits):

    def riding(frame, first_motion):
        return 255 - scene() // 3 if frame > first_motion + 1 else goal_appears(frame, first_motion)

    assert not any(trimmed_starts(starts_with(waits, riding)))
    painted.edit_json(waits / "meta/info.json", lambda info: info.update(fps=3 * FPS))
    for episode in range(len(LENGTHS)):
        painted.set_column(painted.v2_rows(waits, episode), "timestamp", lambda times: np.float32(times) / 3)
        pictures = [np.uint8(riding(frame, PLAN[episode][0])) for frame in range(LENGTHS[episode])]
        painted.write_video(painted.v2_video(waits, episode), pictures, fps=3 * FPS)
    selection = lerobot_sieve.select(waits, 1, method="random", trim=True)
    assert trimmed_starts(selection) == [before > 0 for before, _, _ in PLAN]
