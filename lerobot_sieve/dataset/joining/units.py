"""Tell from their values whether two sources give the same joints in different units. No metadata says.

A value that is many times larger in one source may only be a joint that the other did not use. So a value counts only
if it works in both: it covers many of its own finest steps, or it is a switch. To count alone it must also be a habit,
which most episodes move as much.
"""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.dataset.reading.motion import Motion

# These were set by hand. The closest units in use are degrees and a servo's ticks, which are 11 times apart.
MIN_RATIO = 12  # Between the sizes of one value.
MIN_RATIO_OF_MOST = 4  # Between the sizes of most of a column's values, and between their spreads.
MAX_DISAGREEMENT = 3  # Between the ratio of one value's sizes and that of its spreads.
MIN_STEPS_AT_WORK = 20
MIN_EPISODES_FOR_HABIT = 3  # Unless it is a switch.
MIN_HABIT_SHARE = 0.4  # Of its spread, covered in the median episode.
OUTER_QUANTILES = (0.01, 0.99)
FINE_STEP_QUANTILE = 0.1
MAX_SWITCH_LEVELS = 3

# lerobot gives an SO arm's joints either in degrees or on a scale of -100 to 100. The sizes are alike, but only in
# degrees is one tick of the servo the same step in every joint.
TICK_IN_DEGREES = 360 / 4095
TICK_TOLERANCE = 0.002  # As a share of it. Earlier versions divided by 4096.
TICKS_ON_A_SCALE = (0.045, 0.3)  # 200 over the ticks of a joint's calibrated range, from a full turn to 60 degrees.
MIN_TICKED_JOINTS = 3
MAX_OFF_GRID = 0.05  # In ticks.


@dataclass(frozen=True, kw_only=True)
class Scale:
    """Of one source. Each array is (channels,)."""

    columns: np.ndarray
    sizes: np.ndarray  # How far from zero each value gets.
    spreads: np.ndarray
    is_at_work: np.ndarray
    is_habit: np.ndarray
    ticks: np.ndarray  # The step that all of a state's values are multiples of, or zero.

    def shows_no_more_than(self, other: "Scale") -> bool:
        """Whether all that can be checked against this one can be checked against the other."""
        tells_more_of_ticks = self.counts_in_degrees is not None and other.counts_in_degrees is None
        uses_more = (self.is_at_work & ~other.is_at_work) | (self.is_habit & ~other.is_habit)
        return not tells_more_of_ticks and not uses_more.any()

    @property
    def counts_in_degrees(self) -> bool | None:
        """None unless the joints are those of such an arm."""
        low, high = TICKS_ON_A_SCALE
        ticks = self.ticks[(low < self.ticks) & (self.ticks < high)]
        if len(ticks) < MIN_TICKED_JOINTS:
            return None
        return bool(np.isclose(ticks, TICK_IN_DEGREES, rtol=TICK_TOLERANCE).mean() > 0.5)


def scale_of(motion: Motion) -> Scale:
    low, high = np.quantile(motion.values, OUTER_QUANTILES, axis=0)
    spreads = high - low
    levels = [np.unique(trace) for trace in motion.values.T]
    is_switch = np.array([len(own) <= MAX_SWITCH_LEVELS and not (own % 1).any() for own in levels])
    fine_steps = np.array([_fine_step(trace) for trace in motion.values.T])
    ranges = [np.ptp(episode, axis=0) for episode in motion.by_episode(motion.values)]
    is_usual = (np.median(ranges, axis=0) >= MIN_HABIT_SHARE * spreads) & (len(ranges) >= MIN_EPISODES_FOR_HABIT)
    return Scale(
        columns=np.array([channel.column for channel in motion.channels]),
        sizes=np.maximum(np.abs(low), np.abs(high)),
        spreads=spreads,
        is_at_work=(spreads > 0) & (is_switch | (spreads > MIN_STEPS_AT_WORK * fine_steps)),
        is_habit=is_switch | is_usual,
        ticks=np.where(motion.is_action, 0, [_tick(own) for own in levels]),
    )


def difference(scale: Scale, model: Scale, motion: Motion) -> str | None:
    """How the units of `scale` differ from the model's, in words, if they do. `motion` only names the channels."""
    if {scale.counts_in_degrees, model.counts_in_degrees} == {True, False}:
        return "degrees, not -100 to 100" if scale.counts_in_degrees else "-100 to 100, not degrees"

    compared = np.flatnonzero(scale.is_at_work & model.is_at_work)
    size_logs = np.log(scale.sizes[compared] / model.sizes[compared])
    spread_logs = np.log(scale.spreads[compared] / model.spreads[compared])
    has_other_spread = spread_logs * np.sign(size_logs) > np.log(MIN_RATIO_OF_MOST)
    is_habit = (scale.is_habit & model.is_habit)[compared]
    is_scaled = np.abs(size_logs - spread_logs) < np.log(MAX_DISAGREEMENT)
    differs = is_habit & is_scaled & (np.abs(size_logs) > np.log(MIN_RATIO))
    differs_somewhat = has_other_spread & (np.abs(size_logs) > np.log(MIN_RATIO_OF_MOST))
    for column in np.unique(scale.columns[compared]):
        is_in_column = scale.columns[compared] == column
        if differs_somewhat[is_in_column].sum() > max(1, is_in_column.sum() / 2):
            differs |= differs_somewhat & is_in_column
    if not differs.any():
        return None

    ratio = float(np.exp(np.median(np.abs(size_logs[differs]))))
    direction = "larger" if size_logs[differs][0] > 0 else "smaller"
    others = f" and {differs.sum() - 1} more" if differs.sum() > 1 else ""
    return f"{ratio:.0f} times {direction} in {motion.channels[compared[differs][0]]}{others}"


def _fine_step(trace: np.ndarray) -> float:
    steps = np.abs(np.diff(trace))
    return float(np.quantile(steps[steps > 0], FINE_STEP_QUANTILE)) if steps.any() else 0


def _tick(levels: np.ndarray) -> float:
    if len(levels) < MIN_STEPS_AT_WORK:
        return 0
    gaps = np.diff(levels)
    in_ticks = gaps / gaps.min()
    is_on_a_grid = np.median(np.abs(in_ticks - in_ticks.round())) < MAX_OFF_GRID
    return float(gaps.min()) if is_on_a_grid else 0
