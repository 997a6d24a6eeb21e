"""Join clips into one mp4 by copying their packets onto an exact frame grid that starts at zero."""

from pathlib import Path

import av
import numpy as np

from lerobot_sieve.support.json_types import JsonObject
from lerobot_sieve.video.clip import Clip
from lerobot_sieve.video.encode import frame_rate

MIN_TIMESCALE = 10_000  # FFmpeg's mp4 muxer doubles a timescale until it reaches this.


class VideoFile:
    """Its decoding times run `lead` frames ahead of its showing times, or more if its first clip needs that."""

    def __init__(self, path: Path, first: Clip, fps: float, lead: int = 0) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        rate = frame_rate(fps)
        # lerobot merges files without rescaling their times, so the timescale is the one that its own files get.
        timescale = rate.numerator
        while timescale < MIN_TIMESCALE:
            timescale *= 2
        self._ticks_per_frame = int(timescale / rate)
        self._tick = 1 / rate / self._ticks_per_frame
        options = {"video_track_timescale": str(timescale), "movie_timescale": str(timescale), "fflags": "+bitexact"}
        self._container = av.open(str(path.absolute()), "w", format="mp4", container_options=options)
        self._stream = self._container.add_stream_from_template(first.stream, opaque=True)
        self._stream.time_base = self._tick
        self._signature = _signature(first)
        self._lead = max(lead, _reordering(first))
        self.frames = 0
        self.size = 0

    def takes(self, clip: Clip) -> bool:
        return _signature(clip) == self._signature and _reordering(clip) <= self._lead

    def append(self, clip: Clip) -> None:
        """This uses up the clip's packets."""
        ticks = self._ticks_per_frame
        shown_at = (np.argsort(clip.rows) + self.frames) * ticks
        decoded_at = (np.arange(len(clip.rows)) + self.frames - self._lead) * ticks
        for packet, pts, dts in zip(clip.own_packets, shown_at.tolist(), decoded_at.tolist(), strict=True):
            if packet.is_keyframe:
                packet = clip.bitstream.with_parameter_sets(packet)
            packet.stream = self._stream
            packet.time_base = self._tick
            packet.pts = pts
            packet.dts = dts
            packet.duration = ticks
            self.size += packet.size
            self._container.mux_one(packet)
        self.frames += len(clip.rows)

    def close(self) -> None:
        self._container.close()


def declared_facts(clip: Clip, fps: float) -> JsonObject:
    """What `info.json` says of a camera's video."""
    codec = clip.stream.codec_context
    facts = {"height": codec.height, "width": codec.width, "codec": clip.codec, "fps": fps}
    if codec.format is not None:
        facts |= {"pix_fmt": codec.pix_fmt, "channels": len(codec.format.components)}
    return {f"video.{name}": value for name, value in facts.items()} | {"has_audio": False}


def _signature(clip: Clip) -> tuple[object, ...]:
    codec = clip.stream.codec_context
    return clip.codec, codec.width, codec.height, codec.pix_fmt, codec.colorspace, codec.color_range, codec.extradata


def _reordering(clip: Clip) -> int:
    """How many frames decoding must run ahead of showing."""
    return int((clip.rows - clip.rows.min() - np.arange(len(clip.rows))).max())
