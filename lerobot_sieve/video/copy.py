"""Join clips into one mp4 by copying their packets onto an exact frame grid that starts at zero."""

from pathlib import Path
from typing import Any

import av
import numpy as np

from lerobot_sieve.video.clip import Clip
from lerobot_sieve.video.encode import frame_rate

MIN_TIMESCALE = 10_000  # The mp4 muxer raises a coarser one by itself.


class VideoFile:
    def __init__(self, path: Path, first: Clip, fps: float) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        rate = frame_rate(fps)
        self._ticks_per_frame = rate.denominator * -(-MIN_TIMESCALE // rate.numerator)
        self._tick = 1 / rate / self._ticks_per_frame
        timescale = str(self._tick.denominator)
        options = {"video_track_timescale": timescale, "movie_timescale": timescale, "fflags": "+bitexact"}
        self._container = av.open(str(path.absolute()), "w", format="mp4", container_options=options)
        self._stream = self._container.add_stream_from_template(first.stream, opaque=True)
        self._stream.time_base = self._tick
        self._signature, self._delay = _signature(first), _reordering(first)
        self.frames = self.size = 0

    def takes(self, clip: Clip) -> bool:
        return _signature(clip) == self._signature and _reordering(clip) <= self._delay

    def append(self, clip: Clip) -> None:
        """This uses up the clip's packets."""
        ticks, mux = self._ticks_per_frame, self._container.mux_one
        shown_at = (np.argsort(clip.rows) + self.frames) * ticks
        decoded_at = (np.arange(len(clip.rows)) + self.frames - self._delay) * ticks
        for packet, pts, dts in zip(clip.own_packets, shown_at.tolist(), decoded_at.tolist(), strict=True):
            packet.stream, packet.time_base = self._stream, self._tick
            packet.pts, packet.dts, packet.duration = pts, dts, ticks
            self.size += packet.size
            mux(packet)
        self.frames += len(clip.rows)

    def close(self) -> None:
        self._container.close()


def declared_facts(clip: Clip, fps: float) -> dict[str, Any]:
    """What `info.json` says of a camera's video."""
    codec = clip.stream.codec_context
    facts = {"height": codec.height, "width": codec.width, "codec": clip.codec, "fps": fps}
    if codec.pix_fmt:
        facts["pix_fmt"] = codec.pix_fmt
    return {f"video.{name}": value for name, value in facts.items()} | {"has_audio": False}


def _signature(clip: Clip) -> tuple[object, ...]:
    codec = clip.stream.codec_context
    return clip.codec, codec.width, codec.height, codec.pix_fmt, codec.colorspace, codec.color_range, codec.extradata


def _reordering(clip: Clip) -> int:
    """How many frames decoding must run ahead of showing."""
    return int((clip.rows - clip.rows.min() - np.arange(len(clip.rows))).max())
