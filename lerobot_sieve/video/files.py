"""Open a video file that nobody has vouched for, and check that it is whole."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
from av.video.stream import VideoStream

from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.zipped import Zipped, stamp_of_file

MAX_SIDE = 16384  # Twice 8K video. A larger size in a header is damage, and decoding it would fill the memory.
# A playlist posing as a video could otherwise make FFmpeg open other files and addresses.
OPEN_OPTIONS = {"format_whitelist": "mov,matroska,avi", "protocol_whitelist": "file", "probesize": "32"}

_last_opened = threading.local()


@contextmanager
def naming_failures(path: Path | Zipped | str) -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise SieveError(f"{path} is not a whole video ({error.strerror})") from error


def open_stream(path: Path | Zipped) -> VideoStream:
    """Each thread keeps its last file open, because the index of a long file is slow to parse."""
    stamp = stamp_of_file(path)
    if getattr(_last_opened, "stamp", None) != stamp:
        file = str(path.absolute()) if isinstance(path, Path) else io.BytesIO(path.read_bytes())
        with naming_failures(path):
            container = av.open(file, "r", container_options=OPEN_OPTIONS, metadata_errors="replace")
        if not container.streams.video or container.streams.video[0].codec_context is None:
            raise SieveError(f"{path} is not a whole video (it has no stream that can be decoded)")
        stream = container.streams.video[0]
        if max(stream.width, stream.height) > MAX_SIDE:
            raise SieveError(f"{path} is {stream.width}x{stream.height}, past the limit of {MAX_SIDE} pixels a side")
        _last_opened.stream = stream
        _last_opened.stamp = stamp
    return _last_opened.stream


def tick_of(stream: VideoStream) -> Fraction:
    assert stream.time_base is not None
    return stream.time_base


def rate_of(stream: VideoStream) -> float:
    return float(stream.average_rate or stream.guessed_rate or 30)


def declared_seconds(stream: VideoStream) -> float:
    if stream.duration:
        return float(stream.duration * tick_of(stream))
    return (_container_of(stream).duration or 0) / av.time_base


def packets_from(stream: VideoStream, seconds: float) -> Iterator[av.Packet]:
    """Packets in decoding order, from a keyframe at or before this time, which counts from the stream's start."""
    container = _container_of(stream)
    container.seek((stream.start_time or 0) + int(seconds / tick_of(stream)), stream=stream)
    for packet in container.demux(stream):
        if packet.size:
            if packet.pts is None:
                packet.pts = packet.dts
            yield packet


def _container_of(stream: VideoStream) -> av.container.InputContainer:
    assert isinstance(stream.container, av.container.InputContainer)
    return stream.container
