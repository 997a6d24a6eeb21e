"""Read a video file without decoding it, to learn when each frame is shown, what is damaged, and where to cut."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lerobot_sieve.support.cache import digest, file_stamp
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.video.bitstream import Bitstream, PacketKind
from lerobot_sieve.video.cut_points import CutPoints, find_cut_points
from lerobot_sieve.video.files import declared_seconds, naming_failures, open_stream, packets_from, rate_of, tick_of

SURVEY_VERSION = 2
MAX_LEAD = 16  # The most frames that H.264 and HEVC may reorder.
# A header's duration can include the two frames by which decoding runs ahead of showing.
FRAMES_SHORT_OF_HEADER = 2.5


@dataclass(frozen=True)
class Survey:
    width: int
    height: int
    codec: str
    lead: int  # The frames by which its decoding times run ahead of its showing times.
    times: np.ndarray  # (frames,): seconds on the stream's own clock, ascending.
    is_damaged: np.ndarray  # (frames,): itself, or a frame that it is predicted from.
    cut_points: CutPoints

    def to_bytes(self) -> bytes:
        facts = f"{self.width} {self.height} {self.codec} {self.lead} {len(self.times)}\n"
        cuts = self.cut_points
        flags = np.stack([np.append(self.is_damaged, False), cuts.can_start, cuts.can_end, cuts.is_misread])
        return facts.encode() + self.times.tobytes() + flags.tobytes()

    @staticmethod
    def from_bytes(data: bytes) -> "Survey":
        facts, _, arrays = data.partition(b"\n")
        width, height, codec, lead, frames = facts.decode().split()
        times = np.frombuffer(arrays, count=int(frames))
        is_damaged, *cut_flags = np.frombuffer(arrays, bool, offset=times.nbytes).reshape(4, -1)
        return Survey(int(width), int(height), codec, int(lead), times, is_damaged[:-1], CutPoints(*cut_flags))


def survey(path: Path) -> Survey:
    stream = open_stream(path)
    bitstream = Bitstream(stream)
    stamps = []
    kinds = []
    is_damaged = []
    is_group_damaged = False
    lead_ticks = None
    with naming_failures(path):
        for packet in packets_from(stream, 0):
            if packet.is_corrupt:
                raise SieveError(f"{path} is truncated")
            if lead_ticks is None and packet.dts is not None:
                lead_ticks = (packet.pts or 0) - packet.dts
            kind = bitstream.kind_of(packet)
            inherits_damage = is_group_damaged and kind < PacketKind.ENTRY_POINT
            is_group_damaged = inherits_damage or bitstream.is_damaged(packet)
            if not packet.is_discard:
                stamps.append(packet.pts or 0)
                kinds.append(kind)
                is_damaged.append(is_group_damaged)
    order = np.argsort(stamps, kind="stable")
    times = np.array(stamps)[order] * float(tick_of(stream))
    if not len(times):
        raise SieveError(f"{path} is truncated")
    has_all_declared_frames = 0 < stream.frames <= len(times)
    seconds = times[-1] - times[0] + 1 / rate_of(stream)
    if not has_all_declared_frames and seconds < declared_seconds(stream) - FRAMES_SHORT_OF_HEADER / rate_of(stream):
        raise SieveError(f"{path} is truncated")
    lead = min(round((lead_ticks or 0) * tick_of(stream) * rate_of(stream)), MAX_LEAD)
    cut_points = find_cut_points(bitstream.codec, stamps, kinds)
    return Survey(stream.width, stream.height, bitstream.codec, lead, times, np.array(is_damaged)[order], cut_points)


def survey_key(path: Path) -> bytes:
    return digest(SURVEY_VERSION, file_stamp(path))
