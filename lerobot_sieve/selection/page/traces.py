"""The traces under an episode's video. Each is a panel of lines, on a scale that all episodes share."""

import base64
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from lerobot_sieve.dataset.reading.motion import Motion, read_motion
from lerobot_sieve.selection.decision import Decision
from lerobot_sieve.support.arrays import evenly
from lerobot_sieve.support.json_types import JsonObject

if TYPE_CHECKING:
    from lerobot_sieve.selection.cutting.movement import Movement

# These were chosen by hand, for the page's looks and size.
MAX_POINTS = 300
MAX_LINES = 32  # In a panel.
MAX_CHARACTERS = 3_000_000  # In all.
MAX_READ_FRAMES = 300_000
SCALE_FRAMES = 5_000
USUAL_PERCENTILES = (0.5, 99.5)
MARGIN = 0.12  # Of a panel's height, above and below the usual range, so that a spike stands out.
MIN_RANGE_IN_STEPS = 12  # A joint that only trembles would otherwise fill its panel.

TOP = 255  # A point is one byte.


def traces(decision: Decision, shown: list[int]) -> dict[int, list[JsonObject]]:
    """By position, the panels of as many of these episodes as fit."""
    ranked = decision.ranked
    at_hand = [at for at in shown if ranked.episodes[at].rows is not None]  # The others are still on the Hub.
    if not at_hand:
        return {}
    frames_before = np.cumsum([0, *ranked.lengths[at_hand]])
    wanted = at_hand[: np.searchsorted(frames_before, MAX_READ_FRAMES)]
    _, motion = read_motion(ranked.with_episodes([ranked.episodes[at] for at in sorted(wanted)]))
    joints_of = dict(zip(sorted(wanted), motion.by_episode(_scaled_joints(motion)), strict=True))
    groups = _groups(motion, decision)
    hands = None if decision.description is None else _Hands(decision.description.movement)

    panels_of = {}
    characters = 0
    for at in wanted:
        panels: list[JsonObject] = []
        if hands is not None:
            panels += hands.panels(at, decision.trimming.takes[at].stretches[0].start)
        panels += [_panel(name, _liveliest(joints_of[at][:, is_in]), 0) for name, is_in in groups.items()]
        characters += sum(len(panel["points"]) for panel in panels)
        if characters > MAX_CHARACTERS:
            break
        panels_of[at] = panels
    return panels_of


class _Hands:
    """Each gripper as it is commanded and as it is measured, over the frames that were judged."""

    def __init__(self, movement: "Movement") -> None:
        self._movement = movement
        sample = evenly(len(movement.traces), SCALE_FRAMES)
        self._commanded = _usual_range(movement.traces[sample])
        self._measured = _usual_range(movement.openings[sample])

    def panels(self, at: int, first_frame: int) -> Iterator[JsonObject]:
        frames = self._movement.frames_of(at)
        commanded = _scaled(self._movement.traces[frames], *self._commanded)
        measured = _scaled(self._movement.openings[frames], *self._measured)
        for hand, name in enumerate(self._movement.grippers):
            lines = np.column_stack([commanded[:, hand], measured[:, hand]])
            yield _panel(name, lines, first_frame) | {"isHand": True}


def _groups(motion: Motion, decision: Decision) -> dict[str, np.ndarray]:
    """By its name, which channels each panel of joints holds."""
    hands = frozenset() if decision.description is None else decision.description.hand_channels
    is_arm = np.array([channel not in hands for channel in motion.channels], bool)
    groups = {"state": is_arm & ~motion.is_action, "action": is_arm & motion.is_action}
    return {name: is_in for name, is_in in groups.items() if is_in.any()}


def _scaled_joints(motion: Motion) -> np.ndarray:
    values = motion.values
    sample = evenly(len(values), SCALE_FRAMES)
    middle, extent = _usual_range(values[sample])
    usual_step = np.median(np.abs(values[sample] - values[sample - 1]), axis=0)
    return _scaled(values, middle, np.maximum(extent, MIN_RANGE_IN_STEPS * usual_step))


def _usual_range(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The middle and the extent of each column."""
    if not values.size:
        return np.zeros(values.shape[1]), np.ones(values.shape[1])
    low, high = np.percentile(values, USUAL_PERCENTILES, axis=0)
    return (low + high) / 2, np.where(high > low, high - low, 1)


def _scaled(values: np.ndarray, middle: np.ndarray, extent: np.ndarray) -> np.ndarray:
    """From 0 to 1."""
    return np.clip(0.5 + (1 - 2 * MARGIN) * (values - middle) / extent, 0, 1)


def _liveliest(lines: np.ndarray) -> np.ndarray:
    widest_first = np.argsort(-np.ptp(lines, axis=0), kind="stable")
    return lines[:, np.sort(widest_first[:MAX_LINES])]


def _panel(name: str, lines: np.ndarray, first_frame: int) -> JsonObject:
    """`lines` is (frames, lines)."""
    heights = np.rint(TOP * _thinned(lines)).astype(np.uint8)
    points = base64.b64encode(heights.T.tobytes()).decode()
    return {"name": name, "start": first_frame, "frames": len(lines), "lines": lines.shape[1], "points": points}


def _thinned(lines: np.ndarray) -> np.ndarray:
    """Each run of frames gives the value furthest from the run before, so that a spike of one frame still shows."""
    if len(lines) <= MAX_POINTS:
        return lines
    bounds = evenly(len(lines) + 1, MAX_POINTS + 1)
    starts = bounds[:-1]
    means = np.add.reduceat(lines, starts) / np.diff(bounds)[:, None]
    lows = np.minimum.reduceat(lines, starts)
    highs = np.maximum.reduceat(lines, starts)
    before = np.vstack([means[1], means[:-1]])  # The first run goes by the second.
    return np.where(highs - before > before - lows, highs, lows)
