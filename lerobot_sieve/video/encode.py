"""Encode frames into a clip in memory: without loss where a cut is not clean, and with loss for new footage."""

import io
from collections.abc import Iterable
from fractions import Fraction
from itertools import chain

import av
import numpy as np
from av.video.frame import PictureType
from av.video.stream import VideoStream

from lerobot_sieve.errors import SieveError
from lerobot_sieve.video.clip import Clip

KEYFRAME_INTERVAL = 2  # As lerobot records, so that a trainer's random reads stay cheap.
LOSSLESS = {
    "libx264": {"qp": "0", "preset": "veryfast"},
    "libvpx-vp9": {"lossless": "1", "cpu-used": "8", "deadline": "realtime", "lag-in-frames": "0"},
    # Only keyframes: at 12 bits, which depth has, x265's predicted frames are not quite lossless.
    "libx265": {"g": "1", "preset": "ultrafast", "x265-params": "lossless=1:open-gop=0:bframes=0:log-level=none"},
}
LOSSY = {
    "libx264": {"crf": "20", "preset": "veryfast", "bf": "0"},
    "libvpx-vp9": {"crf": "24", "b": "0", "cpu-used": "8", "deadline": "realtime", "lag-in-frames": "0"},
}


def frame_rate(fps: float) -> Fraction:
    return Fraction(fps).limit_denominator(1001)


def standing_alone(clip: Clip, fps: float) -> Clip:
    """The clip itself if its packets can be copied, or else the same pixels encoded anew."""
    if clip.stands_alone:
        return clip
    return _as_clip(_encode(clip.frames(range(len(clip.rows))), fps, LOSSLESS, clip.stream))


def encode_pictures(pictures: Iterable[np.ndarray], fps: float) -> Clip:
    frames = (av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24") for picture in pictures)
    return _as_clip(_encode((frame.reformat(format="yuv420p") for frame in frames), fps, LOSSY))


def _encode(
    frames: Iterable[av.VideoFrame], fps: float, codecs: dict[str, dict[str, str]], like: VideoStream | None = None
) -> io.BytesIO:
    remaining = iter(frames)
    first = next(remaining)
    codec, rate, file = _codec_for(first, codecs), frame_rate(fps), io.BytesIO()
    with av.open(file, "w", format="mp4") as container:
        stream = container.add_stream(codec, rate=rate, options={"g": str(KEYFRAME_INTERVAL), **codecs[codec]})
        assert isinstance(stream, VideoStream)
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = first.width, first.height, first.format.name
        encoder.thread_count = 1  # The bytes would otherwise depend on the number of cores.
        if like is not None:
            encoder.colorspace, encoder.color_range = first.colorspace, first.color_range
            encoder.color_primaries = like.codec_context.color_primaries
            encoder.color_trc = like.codec_context.color_trc
        for number, frame in enumerate(chain([first], remaining)):
            shown_at = frame.pts
            frame.pts, frame.time_base, frame.pict_type = number, 1 / rate, PictureType.NONE
            container.mux(stream.encode(frame))
            frame.pts = shown_at  # The decoder may hand over the same frame again.
        container.mux(stream.encode(None))
    file.seek(0)
    return file


def _codec_for(frame: av.VideoFrame, codecs: Iterable[str]) -> str:
    is_odd = frame.width % 2 or frame.height % 2
    for codec in codecs:
        formats = [pixels.name for pixels in av.Codec(codec, "w").video_formats or ()]
        if frame.format.name in formats and not (is_odd and codec == "libx264"):
            return codec
    raise SieveError(f"No encoder takes {frame.format.name} pixels. Convert the videos to yuv420p.")


def _as_clip(file: io.BytesIO) -> Clip:
    container = av.open(file, "r")
    stream = container.streams.video[0]
    packets = [packet for packet in container.demux(stream) if packet.size]
    return Clip("an encoded clip", stream, packets, np.argsort([packet.pts or 0 for packet in packets]))
