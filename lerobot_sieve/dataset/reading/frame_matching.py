"""Which frame of a video file belongs to which row.

The rule: a row shows the frame that lerobot reads for it, which is the one at `from_timestamp + timestamp` on the
stream's own clock, unless that frame is another episode's. Where lerobot would find no frame, an episode is repaired
only if one reading fits it, and is otherwise broken. The repairs are:

- times that are a little off get their nearest frames;
- an episode that has exactly one frame for each row gets them in order;
- ranges that are on another clock than the stream's, but fit the file, are moved onto it.

A video that is one frame short or long is ambiguous by itself, since that frame could be anywhere. Such a match is
marked, and the caller accepts it if it is the recorder's habit.
"""

from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

# In frames. At 0.5 a row lies midway between two frames, and a drifting clock passes through that as it skips one.
CLEARLY_NEAREST = 0.3
NEAREST = 0.51
# Rates closer than this, such as 29.97 and 30, are one rate told in two ways.
CLEARLY_FASTER = 1.05
STEADY_RATE_TOLERANCE = 0.01  # In frames.


class OffByOne(Enum):
    LAST_ROW_HAS_NO_FRAME = "short"
    LAST_FRAME_HAS_NO_ROW = "long"


@dataclass(frozen=True)
class Claim:
    """What the metadata and the rows say of one episode's place in a file. All are in seconds."""

    episode: int
    start: float
    end: float | None
    row_times: np.ndarray


@dataclass(frozen=True)
class Match:
    frames: np.ndarray  # Each row's frame, by its place in the file. Empty if no reading fits.
    problem: str | None = None  # Why the episode is broken. With `off_by_one`, why it is unless that is a habit.
    off_by_one: OffByOne | None = None


class FrameMatcher:
    """For one file, whose frames are shown at the ascending `times`."""

    def __init__(self, times: np.ndarray, fps: float) -> None:
        self.times = times
        self.fps = fps
        self.period = float(np.quantile(np.diff(times), 0.5, method="lower")) if len(times) > 1 else 0.0
        self.period = self.period or 1 / fps
        self._midpoints = (times[1:] + times[:-1]) / 2

    def match(self, claims: list[Claim], may_be_running_total: bool = False) -> dict[int, Match]:
        """By episode. `claims` are those of every episode in the file."""
        by_time = [self._by_time(claim) for claim in claims]
        if _are_all_apart(by_time):
            return {claim.episode: Match(frames) for claim, frames in zip(claims, by_time, strict=True)}
        return self._match_last_to_first(self._on_the_streams_clock(claims, may_be_running_total))

    def _by_time(self, claim: Claim) -> np.ndarray:
        """Each row's nearest frame, or nothing if some row has none that is clearly its own."""
        asked = claim.start + claim.row_times
        frames = np.searchsorted(self._midpoints, asked)
        worst_error = np.abs(self.times[frames] - asked).max() / self.period
        if worst_error < STEADY_RATE_TOLERANCE:
            return frames
        steps = np.diff(frames)
        is_clear = worst_error <= CLEARLY_NEAREST and (steps > 0).all()
        is_consecutive = (steps == 1).all()
        is_faster_camera = self.period * self.fps * CLEARLY_FASTER < 1 and (steps >= 0).all()
        if is_clear or (worst_error <= NEAREST and (is_consecutive or is_faster_camera)):
            return frames
        return frames[:0]

    def _on_the_streams_clock(self, claims: list[Claim], may_be_running_total: bool) -> list[Claim]:
        """Some writers count from the stream's first frame, and some go on counting from the file before."""
        shift = self.times[0] - min(claim.start for claim in claims)
        claimed_end = max(max(claim.end or 0, claim.start + len(claim.row_times) / self.fps) for claim in claims)
        fills_the_file = abs(claimed_end + shift - (self.times[-1] + self.period)) < self.period / 2
        if not (fills_the_file or (may_be_running_total and shift < 0)):
            return claims
        return [replace(claim, start=claim.start + shift, end=claim.end and claim.end + shift) for claim in claims]

    def _match_last_to_first(self, claims: list[Claim]) -> dict[int, Match]:
        """Each episode may use the frames that come before those of the episode after it."""
        matches: dict[int, Match] = {}
        later: Claim | None = None
        later_fills_its_room = False
        limit = len(self.times)
        for claim in reversed(self._in_order(claims)):
            if later is not None and matches[later.episode].problem:
                # Where a broken episode begins is less sure, so this one also keeps to its own range.
                limit = min(limit, self._frame_from(max(later.start, claim.end or later.start)))
            match = self._match_before(claim, limit, later)
            if later is not None and self._both_claim(claim, later, limit):
                # An episode that ends just where the next begins is where it says, so the earlier one is short.
                starts_together = later.start - claim.start < self.period / 2
                if match.problem and (starts_together or not later_fills_its_room):
                    match = matches[later.episode] = _contested(claim, later)
            matches[claim.episode] = match
            later = claim
            later_fills_its_room = len(match.frames) > 0 and match.frames.max() == limit - 1
            first_frame = match.frames.min() if len(match.frames) else self._frame_from(self._first_time(claim))
            limit = min(limit, int(first_frame))
        return matches

    def _in_order(self, claims: list[Claim]) -> list[Claim]:
        if all(map(self._is_on_this_clock, claims)):
            return sorted(claims, key=self._first_time)
        return sorted(claims, key=lambda claim: claim.start)

    def _match_before(self, claim: Claim, limit: int, later: Claim | None) -> Match:
        room = np.arange(self._frame_from(claim.start), limit)
        if later is not None and later.start > claim.start:
            room = room[room < self._frame_from(later.start)]
        frames = self._only_reading(claim, room, limit)
        if len(frames):
            return Match(frames)
        problem = self._problem(claim, room)
        rows = len(claim.row_times)
        if rows > 1:
            frames = self._only_reading(replace(claim, row_times=claim.row_times[:-1]), room, limit)
            if len(frames):
                return Match(frames, problem, OffByOne.LAST_ROW_HAS_NO_FRAME)
        if len(room) == rows + 1 and not self._lacks_first_rows(claim) and self._pairs_in_order(claim, room[:-1]):
            return Match(room[:-1], problem, OffByOne.LAST_FRAME_HAS_NO_ROW)
        return Match(room[:0], problem)

    def _only_reading(self, claim: Claim, room: np.ndarray, limit: int) -> np.ndarray:
        """`room` is the frames from the episode's start to the next one's."""
        if not self._is_on_this_clock(claim):
            claim = replace(claim, row_times=claim.row_times - claim.row_times[0])
        frames = self._by_time(claim)
        if len(frames) and frames.max() < limit:
            return frames
        if self._pairs_in_order(claim, room):
            return room
        # What is left of the room may be an episode that was deleted, or frames of rows that were trimmed away.
        declared = room if claim.end is None else room[room < self._frame_from(claim.end)]
        if not self._lacks_first_rows(claim) and self._pairs_in_order(claim, declared):
            return declared
        return room[:0]

    def _pairs_in_order(self, claim: Claim, frames: np.ndarray) -> bool:
        """There is a frame for each row, and nothing says that the camera lost one on the way."""
        if len(frames) != len(claim.row_times):
            return False
        steps = np.diff(self.times[frames]) / self.period
        has_steady_rate = (np.abs(steps - np.rint(steps)) < STEADY_RATE_TOLERANCE).all()
        has_hole = ((steps > 1.5) & (np.diff(claim.row_times) * self.fps < 1.5)).any()
        return bool((steps > 0).all() and not (has_steady_rate and has_hole))

    def _is_on_this_clock(self, claim: Claim) -> bool:
        """Timestamps that start past the video's end are those of a wall clock, or of a whole sitting."""
        return bool(claim.start + claim.row_times[0] <= self.times[-1] + self.period)

    def _first_time(self, claim: Claim) -> float:
        return claim.start + claim.row_times[0] if self._is_on_this_clock(claim) else claim.start

    def _lacks_first_rows(self, claim: Claim) -> bool:
        return (self._first_time(claim) - claim.start) * self.fps > 1 - CLEARLY_NEAREST

    def _both_claim(self, earlier: Claim, later: Claim, limit: int) -> bool:
        """The earlier one's range runs into the frames of the later, which start at `limit`."""
        return earlier.end is None or (earlier.end > later.start and self._frame_from(earlier.end) > limit)

    def _frame_from(self, seconds: float) -> int:
        return int(np.searchsorted(self.times, seconds - self.period / 2))

    def _problem(self, claim: Claim, room: np.ndarray) -> str:
        rows = len(claim.row_times)
        count = f"has {len(room)} frames for the {rows} rows of episode {claim.episode}"
        asked = claim.start + claim.row_times
        errors = np.abs(self.times[np.searchsorted(self._midpoints, asked)] - asked)
        unmatched = np.flatnonzero(errors > CLEARLY_NEAREST * self.period)
        if not len(unmatched):
            return count
        return f"{count}, and none at {asked[unmatched[0]]:.2f} s for row {unmatched[0]}"


def _contested(earlier: Claim, later: Claim) -> Match:
    first, second = sorted((earlier.episode, later.episode))
    return Match(np.zeros(0, int), f"is listed wrongly: episodes {first} and {second} claim the same frames")


def _are_all_apart(readings: list[np.ndarray]) -> bool:
    """Every episode has its frames, and no frame is in two episodes."""
    if not all(len(frames) for frames in readings):
        return False
    if len(readings) == 1:
        return True
    used = np.concatenate([np.unique(frames) for frames in readings])
    return len(np.unique(used)) == len(used)
