"""One episode's stretch of a video, held as compressed packets, with the packet that shows each row."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import av
import numpy as np
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream
from xxhash import xxh3_128

from lerobot_sieve.support.arrays import consecutive
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.zipped import Zipped
from lerobot_sieve.video.bitstream import NAL_SYNTAXES, Bitstream, PacketKind
from lerobot_sieve.video.cut_points import find_cut_points
from lerobot_sieve.video.files import naming_failures, open_stream, packets_from, tick_of

MAX_HALVINGS = 3  # The most that FFmpeg's `lowres` allows.
FIRST_STEP_BACK_SECONDS = 0.25


@dataclass(frozen=True)
class Span:
    """Where an episode's frames lie in a video file."""

    path: Path | Zipped
    length: int
    fps: float
    shown_at: np.ndarray | None = None  # The time of each row's frame, on the stream's clock. Unset, row i is frame i.


@dataclass(frozen=True)
class Clip:
    name: str
    stream: VideoStream
    packets: list[av.Packet]  # In decoding order, from a keyframe, to one past the last that is needed.
    rows: np.ndarray  # The packet that shows each row.

    @cached_property
    def bitstream(self) -> Bitstream:
        return Bitstream(self.stream)

    @property
    def codec(self) -> str:
        return self.bitstream.codec

    @property
    def pixel_format(self) -> str | None:
        return self.stream.codec_context.pix_fmt

    @cached_property
    def own_packets(self) -> list[av.Packet]:
        return self.packets[self.rows.min() : self.rows.max() + 1]

    @cached_property
    def stands_alone(self) -> bool:
        """Whether its own packets can be copied: they hold its rows and nothing else, and a reader can seek in them."""
        stamps = [packet.pts or 0 for packet in self.packets]
        frame_of_packet = np.argsort(np.argsort(stamps, kind="stable"))
        frames = consecutive(frame_of_packet[self.rows])
        kinds = [self.bitstream.kind_of(packet) for packet in self.packets]
        return frames is not None and find_cut_points(self.codec, stamps, kinds).can_copy(frames)

    def digest(self) -> bytes:
        """From the last keyframe on, since the packets of any two still scenes can be the same after theirs."""
        first = int(self.rows.min())
        while first > 0 and not self.packets[first].is_keyframe:
            first -= 1
        total = xxh3_128((self.rows - first).tobytes())
        for packet in self.packets[first : self.rows.max() + 1]:
            total.update(memoryview(packet))
        return total.digest()

    def frames(self, rows: Iterable[int], short_side: int | None = None) -> Iterator[av.VideoFrame]:
        """The frames of these rows. Packets that none of them depends on are not decoded.

        Given `short_side`, a codec that can decode at a fraction of its size does, down to that.
        """
        wanted = [self.packets[number].pts for number in self.rows[list(rows)]]
        uses_left = Counter(wanted)
        decoded = self._decode(set(wanted), short_side)
        waiting: dict[int | None, av.VideoFrame] = {}
        with naming_failures(self.name):
            for stamp in wanted:
                while stamp not in waiting:
                    frame = next(decoded, None)
                    if frame is None:
                        raise SieveError(f"{self.name} is damaged: a frame does not decode")
                    if uses_left[frame.pts]:
                        waiting.setdefault(frame.pts, frame)
                uses_left[stamp] -= 1
                yield waiting[stamp] if uses_left[stamp] else waiting.pop(stamp)

    def _decode(self, wanted: set[int | None], short_side: int | None) -> Iterator[av.VideoFrame]:
        decoder = self._decoder(short_side)
        can_skip_frames = self.codec in NAL_SYNTAXES
        for run in self._runs(wanted):
            for packet in run:
                if can_skip_frames:
                    decoder.skip_frame = "DEFAULT" if packet.pts in wanted else "NONREF"
                yield from decoder.decode(packet)
            yield from decoder.decode(None)
            decoder.flush_buffers()

    def _decoder(self, short_side: int | None) -> VideoCodecContext:
        source = self.stream.codec_context
        decoder = av.CodecContext.create(source.name, "r")
        assert isinstance(decoder, VideoCodecContext)
        decoder.extradata = source.extradata
        decoder.width = source.width
        decoder.height = source.height
        decoder.thread_count = 1  # Clips are decoded side by side instead.
        if short_side and self.codec == "mpeg4":
            halvings = (min(source.width, source.height) // short_side).bit_length() - 1
            decoder.options = {"lowres": str(min(max(halvings, 0), MAX_HALVINGS))}
        return decoder

    def _runs(self, wanted: set[int | None]) -> list[list[av.Packet]]:
        """Stretches of packets, each from a keyframe to a wanted frame."""
        keyframes = [0]
        bounds: list[tuple[int, int]] = []
        for number, packet in enumerate(self.packets):
            if packet.is_keyframe:
                keyframes.append(number)
            if packet.pts not in wanted:
                continue
            place = len(keyframes) - 1
            while place > 0 and not _can_start_from(self.bitstream, self.packets[keyframes[place]], packet.pts or 0):
                place -= 1
            first = keyframes[place]
            while bounds and first <= bounds[-1][1] + 1:
                first = min(first, bounds.pop()[0])
            bounds.append((first, number))
        return [self.packets[first : last + 1] for first, last in bounds]


def read_clip(span: Span) -> Clip:
    stream = open_stream(span.path)
    with naming_failures(span.path):
        if span.shown_at is None:
            packets = list(packets_from(stream, 0))
            wanted = np.sort([packet.pts for packet in packets if not packet.is_discard])[: span.length]
        else:
            wanted = np.rint(span.shown_at / float(tick_of(stream))).astype(np.int64)
            packets = _packets_covering(stream, int(wanted.min()), int(wanted.max()))
    number_of_stamp = {packet.pts: number for number, packet in reversed(list(enumerate(packets)))}
    rows = [number_of_stamp[stamp] for stamp in wanted.tolist() if stamp in number_of_stamp]
    if len(rows) < span.length:
        raise SieveError(f"{span.path} has {len(rows)} frames for {span.length} rows")
    return Clip(str(span.path), stream, packets, np.array(rows))


def _packets_covering(stream: VideoStream, first_stamp: int, last_stamp: int) -> list[av.Packet]:
    """Seeking goes by decoding time and trusts any keyframe, so it can land too late. It then tries further back."""
    bitstream = Bitstream(stream)
    seconds = float((first_stamp + 0.5 - (stream.start_time or 0)) * tick_of(stream))
    step_back = 0.0
    while True:
        packets: list[av.Packet] = []
        for packet in packets_from(stream, max(seconds - step_back, 0)):
            packets.append(packet)
            if packet.dts is not None and packet.dts > last_stamp:
                break
        if step_back >= seconds or (packets and _can_start_from(bitstream, packets[0], first_stamp)):
            return packets
        step_back = 2 * step_back + FIRST_STEP_BACK_SECONDS


def _can_start_from(bitstream: Bitstream, keyframe: av.Packet, wanted_stamp: int) -> bool:
    """In an open group, a frame that is shown before its keyframe also depends on the group before."""
    return (keyframe.pts or 0) <= wanted_stamp and bitstream.kind_of(keyframe) >= PacketKind.ENTRY_POINT
