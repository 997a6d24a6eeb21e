"""One episode's stretch of a video, held as compressed packets, with a frame matched to each row."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import av
import numpy as np
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream
from xxhash import xxh3_128

from lerobot_sieve.errors import SieveError
from lerobot_sieve.video.files import naming_failures, open_stream, packets_from, rate_of, tick_of

TIME_TOLERANCE = 1e-3
MAX_HALVINGS = 3
# For each codec: the shift and mask that give a NAL unit's type, the types of slices, and those that reset the decoder.
NAL_RULES = {"h264": (0, 0x1F, range(1, 6), (5,)), "hevc": (1, 0x3F, range(32), (19, 20))}


@dataclass(frozen=True)
class Span:
    """Where an episode lies in a video file. `times` are its rows' seconds, if they are not row / fps."""

    path: Path
    length: int
    fps: float
    start: float = 0.0
    end: float | None = None
    times: np.ndarray | None = None


@dataclass(frozen=True)
class Clip:
    name: str
    stream: VideoStream
    packets: list[av.Packet]  # In decoding order, from a keyframe, to one past the last that is needed.
    rows: np.ndarray  # The packet that shows each row.

    @cached_property
    def codec(self) -> str:
        return self.stream.codec_context.codec.canonical_name

    @cached_property
    def own_packets(self) -> list[av.Packet]:
        return self.packets[self.rows.min() : self.rows.max() + 1]

    @property
    def stands_alone(self) -> bool:
        """Whether its own packets decode to its rows, and hold nothing of any other frame."""
        if len(self.own_packets) != len(self.rows) or len(np.unique(self.rows)) != len(self.rows):
            return False
        if self.rows[0] != self.rows.min() or not self._resets_decoder(self.own_packets[0]):
            return False
        # AV1 and VP9 hide later frames inside earlier packets, so they can end only where a keyframe group does.
        following = self.packets[self.rows.max() + 1 :]
        return self.codec in NAL_RULES or (
            self.codec in ("av1", "vp9", "mpeg4") and all(p.is_keyframe for p in following[:1])
        )

    def digest(self) -> bytes:
        total = xxh3_128((self.rows - self.rows.min()).tobytes())
        for packet in self.own_packets:
            total.update(memoryview(packet))
        return total.digest()

    def frames(self, rows: Iterable[int], short_side: int | None = None) -> Iterator[av.VideoFrame]:
        """The frames of these rows, which must ascend. Packets that none of them depends on are not decoded.

        Given `short_side`, a codec that can decode at a fraction of its size does, down to that.
        """
        wanted = [self.packets[number].pts for number in self.rows[list(rows)]]
        done = 0
        with naming_failures(self.name):
            for frame in self._decode(set(wanted), short_side):
                while done < len(wanted) and frame.pts == wanted[done]:
                    yield frame
                    done += 1
        if done < len(wanted):
            raise SieveError(f"{self.name} is damaged: a frame does not decode")

    def _decode(self, wanted: set[int | None], short_side: int | None) -> Iterator[av.VideoFrame]:
        decoder, source = av.CodecContext.create(self.stream.codec_context.name, "r"), self.stream.codec_context
        assert isinstance(decoder, VideoCodecContext)
        decoder.extradata, decoder.width, decoder.height = source.extradata, source.width, source.height
        decoder.thread_count = 1  # Clips are decoded side by side instead.
        if short_side and self.codec == "mpeg4":
            halvings = (min(source.width, source.height) // short_side).bit_length() - 1
            decoder.options = {"lowres": str(min(max(halvings, 0), MAX_HALVINGS))}
        for run in self._runs(wanted):
            for packet in run:
                if self.codec in NAL_RULES:
                    decoder.skip_frame = "DEFAULT" if packet.pts in wanted else "NONREF"
                yield from decoder.decode(packet)
            yield from decoder.decode(None)
            decoder.flush_buffers()

    def _runs(self, wanted: set[int | None]) -> list[list[av.Packet]]:
        """Stretches of packets, each from a keyframe to a wanted frame."""
        keyframes = [0]
        bounds: list[list[int]] = []
        for number, packet in enumerate(self.packets):
            if packet.is_keyframe:
                keyframes.append(number)
            if packet.pts in wanted:
                # In an open group, a frame shown before its keyframe also depends on the group before.
                leading = (packet.pts or 0) < (self.packets[keyframes[-1]].pts or 0)
                first = keyframes[-2 if leading and len(keyframes) > 1 else -1]
                while bounds and first <= bounds[-1][1] + 1:
                    first = min(first, bounds.pop()[0])
                bounds.append([first, number])
        return [self.packets[first : last + 1] for first, last in bounds]

    def _resets_decoder(self, packet: av.Packet) -> bool:
        if not packet.is_keyframe or self.codec not in NAL_RULES:
            return packet.is_keyframe
        shift, mask, slices, resets = NAL_RULES[self.codec]
        data, at = memoryview(packet), 0
        while at + 4 < len(data):
            kind = data[at + 4] >> shift & mask
            if kind in slices:
                return kind in resets
            at += 4 + int.from_bytes(data[at : at + 4])
        return False


def read_clip(span: Span) -> Clip:
    stream = open_stream(span.path)
    tick, origin, rate = float(tick_of(stream)), stream.start_time or 0, rate_of(stream)
    first = origin + (span.start - 0.5 / rate) / tick
    last = np.inf if span.end is None else origin + (span.end - 0.5 / rate) / tick
    with naming_failures(span.path):
        packets = _packets_covering(stream, span.start + 0.25 / rate, first + 1 / rate / tick, last)
    stamps = np.array([-np.inf if packet.is_discard else packet.pts for packet in packets])
    shown = np.flatnonzero((stamps >= first) & (stamps < last))
    shown = shown[np.argsort(stamps[shown])]
    frames = _frame_of_each_row(stamps[shown] * tick, rate, span)
    return Clip(str(span.path), stream, packets, shown[frames])


def _packets_covering(stream: VideoStream, seek_to: float, keyframe_by: float, last: float) -> list[av.Packet]:
    step_back = 0.0
    while True:
        packets: list[av.Packet] = []
        for packet in packets_from(stream, max(seek_to - step_back, 0)):
            packets.append(packet)
            if packet.dts is not None and packet.dts >= last:
                break
        # Seeking goes by decoding time, so with reordered frames it can land past the frame asked for.
        if step_back >= seek_to or (packets and (packets[0].pts or 0) < keyframe_by):
            return packets
        step_back = 2 * step_back + 0.25


def _frame_of_each_row(seconds: np.ndarray, rate: float, span: Span) -> np.ndarray:
    """By time where the rows' times are those of frames, as lerobot reads them; otherwise row i is frame i."""
    if len(seconds) < span.length:
        raise SieveError(f"{span.path} has {len(seconds)} frames from {span.start:.2f} s for {span.length} rows")
    if len(seconds) > span.length:
        seconds = seconds - seconds[0]
        times = np.arange(span.length) / span.fps if span.times is None else span.times
        nearest = np.searchsorted((seconds[1:] + seconds[:-1]) / 2, times)
        tolerance = TIME_TOLERANCE if abs(rate / span.fps - 1) < 0.05 else 0.51 / rate
        if np.abs(seconds[nearest] - times).max() <= tolerance and (np.diff(nearest) >= 0).all():
            return nearest
    return np.arange(span.length)
