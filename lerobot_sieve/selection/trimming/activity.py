"""Find where an episode's motion begins and ends.

A motion is clear once some value has strayed past its tolerance from where it rested. From there it is traced back to
its gentle beginning. The end is found in the same way, with time reversed.

Two small motions are passed over, as long as they are a tiny part of the episode's path: the settling of an arm onto
its target as recording starts, and a twitch of the controls that a stillness parts from the work.
"""

from dataclasses import dataclass
from math import ceil

import numpy as np

from lerobot_sieve.selection.joints.sample import windows_of
from lerobot_sieve.selection.joints.tolerances import Tolerances

MAX_SETTLING_TOLERANCES = 5
MAX_SETTLING_SHARE_OF_PATH = 0.015  # Beyond the usual settling.
MAX_TWITCH_TOLERANCES = 8
MAX_TWITCH_SHARE_OF_PATH = 0.01
STILL_WINDOWS_AFTER_FIRST_TWITCH = 1
STILL_WINDOWS_BEFORE_LAST_TWITCH = 4  # More, since a task can end with a pause and one fine adjustment.
MAX_ONSET_SECONDS = 0.3  # The furthest that a motion is traced back.
HEADING_SECONDS = 0.2  # How long a clear motion is watched, to learn its direction and speed.
ONSET_SHARE_OF_SPEED = 0.1
MAX_STEP_AFTER_LEAP = 0.1  # A share of the leap. No arm brakes so hard.
UNSEEN_TOLERANCES = 0.25  # A camera does not see so small a move.


@dataclass(frozen=True, slots=True)
class Activity:
    first: int  # The last frame in which the robot has not moved, though it may have been told to.
    last: int  # The first frame after the last motion.

    @staticmethod
    def throughout(length: int) -> "Activity":
        return Activity(0, length - 1)


def activity_of(values: np.ndarray, tolerances: Tolerances, fps: float) -> Activity:
    """`values` are one episode's, as (frames, channels). If nothing moves, no part is more idle than another."""
    if len(values) < tolerances.window:
        return Activity.throughout(len(values))
    scaled = _despiked(values, tolerances) / tolerances.sizes
    first = _last_frame_before_motion(scaled, tolerances, fps)
    last = _first_frame_after_motion(scaled, tolerances, fps)
    if first is None or last is None or first >= last:
        return Activity.throughout(len(values))
    state_step = (scaled[first + 1] - scaled[first])[~tolerances.is_action]
    is_still_unmoved = state_step.size and np.abs(state_step).max() <= UNSEEN_TOLERANCES
    return Activity(first + 1 if is_still_unmoved else first, last)


def _despiked(values: np.ndarray, tolerances: Tolerances) -> np.ndarray:
    """The median of each three frames. A switch is left as it is, since one frame of it can be a command."""
    before = values[:-2]
    after = values[2:]
    medians = values[1:-1].clip(np.minimum(before, after), np.maximum(before, after))
    despiked = np.vstack([_unless_stale(values[:3]), medians, _unless_stale(values[:-4:-1])])
    return np.where(tolerances.is_switch & tolerances.is_action, values, despiked)


def _unless_stale(outermost: np.ndarray) -> np.ndarray:
    """The first of three frames. Some recorders leave an old value in it, from which the robot seems to leap."""
    first, second, third = outermost
    is_stale = np.abs(third - second) < MAX_STEP_AFTER_LEAP * np.abs(second - first)
    return np.where(is_stale, second, first)


def _last_frame_before_motion(scaled: np.ndarray, tolerances: Tolerances, fps: float) -> int | None:
    """`scaled` are the values in tolerances, here and below."""
    moves = _moves(scaled, tolerances)
    skipped = _past_twitches(scaled, moves, tolerances, STILL_WINDOWS_AFTER_FIRST_TWITCH)
    settled = 0 if skipped else _end_of_settling(scaled, moves, tolerances)
    rest = scaled[skipped:]
    clear = _first_clear_frame(rest, tolerances, settled)
    return None if clear is None else skipped + _onset(rest, clear, fps)


def _first_frame_after_motion(scaled: np.ndarray, tolerances: Tolerances, fps: float) -> int | None:
    backward = scaled[::-1]
    skipped = _past_twitches(backward, _moves(backward, tolerances), tolerances, STILL_WINDOWS_BEFORE_LAST_TWITCH)
    rest = backward[skipped:]
    clear = _first_clear_frame(rest, tolerances, settled=0)
    return None if clear is None else len(rest) - 1 - _onset(rest, clear, fps)


def _moves(scaled: np.ndarray, tolerances: Tolerances) -> np.ndarray:
    """(windows, channels): how far each value goes from the start of a window to that of the next."""
    windows = windows_of(scaled, tolerances.window)
    steps = np.abs(np.diff(windows[:, 0], axis=0, append=windows[-1:, -1]))
    ranges = np.maximum(steps, np.ptp(windows, axis=1))
    return np.where(tolerances.is_rate, np.abs(windows).max(axis=1), ranges)


def _past_twitches(scaled: np.ndarray, moves: np.ndarray, tolerances: Tolerances, still_windows: int) -> int:
    """A frame in the last stillness of so many windows that only twitches come before, or else 0."""
    largest_moves = moves.max(axis=1)
    path = np.cumsum(np.linalg.norm(moves, axis=1))
    strays = np.abs(scaled[:: tolerances.window][: len(moves)] - scaled[0]).max(axis=1)
    is_too_large = np.maximum(largest_moves, strays) > MAX_TWITCH_TOLERANCES
    is_work = is_too_large | (path > MAX_TWITCH_SHARE_OF_PATH * path[-1])

    skipped = 0
    still_so_far = 0
    has_twitched = False
    for number in range(is_work.argmax()):
        is_still = largest_moves[number] <= 1
        has_twitched |= not is_still
        still_so_far = still_so_far + 1 if is_still else 0
        if has_twitched and still_so_far == still_windows:
            skipped = number * tolerances.window
    return skipped


def _end_of_settling(scaled: np.ndarray, moves: np.ndarray, tolerances: Tolerances) -> int:
    """The frame until which the state's motion is passed over, or 0. Only a command can show that none was meant."""
    commanded = _first_clear_frame(scaled, tolerances, settled=len(scaled) - 1)
    if commanded is None:
        return 0
    settled = min(tolerances.window, max(commanded - 1, 0))
    early_positions = scaled[: settled + 1, tolerances.is_position]
    offsets = np.abs(early_positions - early_positions[0]).max(axis=0)
    if (offsets > MAX_SETTLING_TOLERANCES).any():
        return 0
    unusual = (offsets - tolerances.usual_settling[tolerances.is_position]).clip(min=0)
    path = np.linalg.norm(moves[:, tolerances.is_position], axis=1).sum()
    return settled if np.linalg.norm(unusual) <= MAX_SETTLING_SHARE_OF_PATH * path else 0


def _first_clear_frame(scaled: np.ndarray, tolerances: Tolerances, settled: int) -> int | None:
    """A position rests where it is at the frame `settled`, a command at its first value, and a rate at zero."""
    rest = np.where(tolerances.is_position, scaled[settled], scaled[0])
    is_astray = np.abs(scaled - np.where(tolerances.is_rate, 0, rest)) > 1
    is_astray[:settled, tolerances.is_position] = False
    astray_frames = np.flatnonzero(is_astray.any(axis=1))
    return int(astray_frames[0]) if len(astray_frames) else None


def _onset(scaled: np.ndarray, clear: int, fps: float) -> int:
    """The last frame before `clear` that the robot reaches without already heading the same way."""
    if clear == 0:
        return 0
    earliest = max(clear - ceil(MAX_ONSET_SECONDS * fps), 0)
    around = scaled[earliest : clear + ceil(HEADING_SECONDS * fps)].astype(float)
    heading = around[-1] - around[0]
    speeds = np.diff(around @ heading)  # speeds[i] leads to frame earliest + i + 1.
    slow_steps = np.flatnonzero(speeds[: clear - earliest - 1] <= ONSET_SHARE_OF_SPEED * speeds.max())
    return earliest + int(slow_steps[-1]) + 1 if len(slow_steps) else earliest
