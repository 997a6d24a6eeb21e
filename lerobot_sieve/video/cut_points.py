"""Where a video can be cut so that its packets can be copied, and still decode to the same pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lerobot_sieve.video.bitstream import NAL_SYNTAXES, PacketKind

# These can hide a later frame inside an earlier packet, so they are cut only where a keyframe group ends.
CUT_BETWEEN_GROUPS = ("av1", "vp9", "mpeg4")


@dataclass(frozen=True, slots=True)
class CutPoints:
    """Frames are numbered in the order of showing. Each array has an entry for each, and one for the video's end."""

    can_start: np.ndarray  # A copy can begin with this frame.
    can_end: np.ndarray  # A copy can stop just before this frame.
    # In an open group, some frames are shown before their keyframe. Both of lerobot's decoders misread those.
    is_misread: np.ndarray

    def can_copy(self, frames: range) -> bool:
        return self.around(frames, within=frames) is not None

    def around(self, frames: range, within: range) -> range | None:
        """The fewest frames of `within` that include these and can be copied, or None if there are none."""
        starts = np.flatnonzero(self.can_start[within.start : frames.start + 1])
        ends = np.flatnonzero(self.can_end[frames.stop : within.stop + 1])
        if not len(starts) or not len(ends):
            return None
        copied = range(within.start + starts[-1], frames.stop + ends[0])
        return None if self.is_misread[copied.start : copied.stop].any() else copied


@dataclass(frozen=True, slots=True)
class Reel:
    """The run of a file's frames that are one episode's: one for each row in order, and maybe spare ones around them.

    Spare frames are shown in no row. They are there because the rows' frames cannot be decoded without them.
    """

    times: np.ndarray  # Of all the file's frames.
    cut_points: CutPoints
    own_frames: range

    def frames_of(self, shown_at: np.ndarray) -> range:
        """From the first of these times to the last."""
        first, last = self.times.searchsorted(shown_at[[0, -1]]).tolist()
        return range(first, last + 1)

    def copy_around(self, frames: range) -> range | None:
        return self.cut_points.around(frames, self.own_frames)


def find_cut_points(codec: str, stamps: Sequence[int], kinds: Sequence[PacketKind]) -> CutPoints:
    """From each packet's time of showing and its kind, in the order of decoding."""
    shown_at = np.array(stamps)
    kind = np.array(kinds, np.uint8)
    numbers = np.arange(len(stamps))
    packet_of_frame = np.argsort(shown_at, kind="stable")
    is_keyframe = kind != PacketKind.PREDICTED

    # A cut is clean if the frames that are shown before it are just those that are decoded before it.
    is_clean = np.append(True, np.maximum.accumulate(packet_of_frame) == numbers)
    resets_decoder = (kind == PacketKind.RESET) & (packet_of_frame == numbers)
    if codec in NAL_SYNTAXES:
        can_end = is_clean
    else:
        can_end = is_clean & np.append(is_keyframe, True) & (codec in CUT_BETWEEN_GROUPS)

    last_keyframe = np.maximum.accumulate(np.where(is_keyframe, numbers, 0))
    is_misread = (kind == PacketKind.PARTIAL_KEYFRAME) | (shown_at < shown_at[last_keyframe])
    return CutPoints(
        can_start=is_clean & np.append(resets_decoder, False),
        can_end=can_end,
        is_misread=np.append(is_misread[packet_of_frame], False),
    )
