"""Encode frames into a clip in memory: without loss where packets cannot be copied, and with loss for new footage.

lerobot cannot merge a camera that has two codecs, so the caller says which one it wants.
"""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain

import av
import numpy as np
from av.video.frame import PictureType
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.video.clip import Clip

KEYFRAME_INTERVAL = 2  # As lerobot records, so that a trainer's random reads stay cheap.
ANY_PLAYER_CODEC = "h264"
ANY_PLAYER_PIXELS = "yuv420p"


@dataclass(frozen=True)
class Encoding:
    encoder: str
    options: dict[str, str]
    pixel_aspect: Fraction | None = None


REALTIME_VP9 = {"cpu-used": "8", "deadline": "realtime", "lag-in-frames": "0"}
REALTIME_AV1 = {"cpu-used": "8", "usage": "realtime", "lag-in-frames": "0"}
X265_BLOCK_WIDTH = 32  # In pixels, under the preset "ultrafast".
CLOSED_X265 = "open-gop=0:bframes=0:log-level=none"
LOSSLESS = {
    # FFmpeg garbles lossless H.264 that follows lossy in one file, as it does after lerobot's merge, unless something
    # makes it set up its decoder again. Pixels that are declared imperceptibly less than square do.
    "h264": Encoding("libx264", {"qp": "0", "preset": "veryfast"}, pixel_aspect=Fraction(4095, 4096)),
    "vp9": Encoding("libvpx-vp9", {"lossless": "1", **REALTIME_VP9}),
    # Only keyframes: at 12 bits, which depth has, x265's predicted frames are not quite lossless.
    "hevc": Encoding("libx265", {"g": "1", "preset": "ultrafast", "x265-params": f"lossless=1:{CLOSED_X265}"}),
    # SVT-AV1 has a lossless mode too, but it changed about one frame in seven of a real recording.
    "av1": Encoding("libaom-av1", {"aom-params": "lossless=1", **REALTIME_AV1}),
}
# Each is of higher quality than lerobot's default, which is a crf of 30.
LOSSY = {
    "h264": Encoding("libx264", {"crf": "20", "preset": "veryfast", "bf": "0"}),
    "vp9": Encoding("libvpx-vp9", {"crf": "24", "b": "0", **REALTIME_VP9}),
    "hevc": Encoding("libx265", {"crf": "20", "preset": "ultrafast", "x265-params": CLOSED_X265}),
    "av1": Encoding("libaom-av1", {"crf": "24", "b": "0", **REALTIME_AV1}),
    "mpeg4": Encoding("mpeg4", {"qmin": "2", "qmax": "2"}),
}
# Looking ahead keeps "superfast" within a tenth of the size of "veryfast" on a real recording, in half the time.
LOOKING_AHEAD = {"mbtree": "1", "rc-lookahead": "10"}
# Set by eye: the grasps in the real samples are plain to see at this quality.
PREVIEW = {"h264": Encoding("libx264", {"crf": "28", "preset": "superfast", "bf": "0", "g": "100", **LOOKING_AHEAD})}


def frame_rate(fps: float) -> Fraction:
    return Fraction(fps).limit_denominator(1001)


def standing_alone(clip: Clip, fps: float, codec: str) -> Clip:
    """The clip itself if it has this codec and its packets can be copied, or else the same pixels encoded anew."""
    if clip.stands_alone and clip.codec == codec:
        return clip
    return _as_clip(_mp4(clip.frames(range(len(clip.rows))), fps, codec, LOSSLESS, clip.stream))


def encode_pictures(
    pictures: Iterable[np.ndarray], fps: float, codec: str = ANY_PLAYER_CODEC, pixel_format: str = ANY_PLAYER_PIXELS
) -> Clip:
    """From (height, width, 3) RGB."""
    return _as_clip(_mp4(_as_frames(pictures, pixel_format), fps, codec, LOSSY))


def encode_preview(frames: Iterable[av.VideoFrame], height: int, width: int, fps: float) -> bytes:
    """A small MP4 file that any browser plays. Both sides must be even."""
    scaler = VideoReformatter()
    scaled = (scaler.reformat(frame, width, height, ANY_PLAYER_PIXELS, interpolation="AREA") for frame in frames)
    return _mp4(scaled, fps, ANY_PLAYER_CODEC, PREVIEW).getvalue()


def _as_frames(pictures: Iterable[np.ndarray], pixel_format: str) -> Iterator[av.VideoFrame]:
    converter = VideoReformatter()
    for picture in pictures:
        frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24")
        yield converter.reformat(frame, format=pixel_format)


def _mp4(
    frames: Iterable[av.VideoFrame],
    fps: float,
    codec: str,
    encodings: dict[str, Encoding],
    colours_of: VideoStream | None = None,
) -> io.BytesIO:
    remaining = iter(frames)
    first = next(remaining)
    encoding = _encoding_for(first, codec, encodings)
    options = {"g": str(_keyframe_interval(encoding, first)), **encoding.options}
    rate = frame_rate(fps)
    file = io.BytesIO()
    with av.open(file, "w", format="mp4") as container:
        stream = container.add_stream(encoding.encoder, rate, options)
        assert isinstance(stream, VideoStream)
        encoder = stream.codec_context
        encoder.width = first.width
        encoder.height = first.height
        encoder.pix_fmt = first.format.name
        encoder.thread_count = 1  # The bytes would otherwise depend on the number of cores.
        if encoding.pixel_aspect:  # Given as an option of x264's own, this would cost the losslessness.
            encoder.sample_aspect_ratio = encoding.pixel_aspect
        if colours_of is not None:
            encoder.colorspace = first.colorspace
            encoder.color_range = first.color_range
            encoder.color_primaries = colours_of.codec_context.color_primaries
            encoder.color_trc = colours_of.codec_context.color_trc
        for number, frame in enumerate(chain([first], remaining)):
            frame.pts = number
            frame.time_base = 1 / rate
            frame.pict_type = PictureType.NONE
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    file.seek(0)
    return file


def _encoding_for(frame: av.VideoFrame, codec: str, encodings: dict[str, Encoding]) -> Encoding:
    """The codec that was asked for, if it takes such frames."""
    is_odd = frame.width % 2 or frame.height % 2
    for name in sorted(encodings, key=lambda name: name != codec):
        formats = av.Codec(encodings[name].encoder, "w").video_formats or ()
        takes_size = not (is_odd and name in ("h264", "hevc") and "420" in frame.format.name)
        if takes_size and frame.format.name in (pixels.name for pixels in formats):
            return encodings[name]
    raise SieveError(f"No encoder takes {frame.format.name} pixels. Convert the videos to yuv420p.")


def _keyframe_interval(encoding: Encoding, frame: av.VideoFrame) -> int:
    """x265 sometimes garbles a predicted frame that is only one coding block wide."""
    is_one_block = encoding.encoder == "libx265" and frame.width <= X265_BLOCK_WIDTH
    return 1 if is_one_block else KEYFRAME_INTERVAL


def _as_clip(file: io.BytesIO) -> Clip:
    container = av.open(file, "r")
    stream = container.streams.video[0]
    packets = [packet for packet in container.demux(stream) if packet.size]
    return Clip("an encoded clip", stream, packets, np.argsort([packet.pts or 0 for packet in packets]))
