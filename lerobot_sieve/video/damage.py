"""Find the frames of a video that a reader would get wrong. Left to themselves, decoders conceal most damage."""

from itertools import islice
from pathlib import Path

import av
import numpy as np
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream

from lerobot_sieve.video.bitstream import IMPOSSIBLE_ZEROS, Bitstream
from lerobot_sieve.video.files import naming_failures, open_stream, packets_from, tick_of

# Some encoders pad the ends of units with zeros. That touches most packets, and damage few; this is a guess between.
PADDED_SHARE = 0.25


def leading_frame_times(path: Path) -> np.ndarray:
    """Seconds of the frames that are stored after a keyframe but shown before it, as in an open GOP.

    torchcodec seeks to that keyframe, and then gives a later frame or fails. Nothing is decoded here.
    """
    stream = open_stream(path)
    stamps = []
    keyframe_stamp = -np.inf
    with naming_failures(path):
        for packet in packets_from(stream, 0):
            stamp = packet.pts or 0
            if packet.is_keyframe:
                keyframe_stamp = stamp
            if stamp < keyframe_stamp and not packet.is_discard:
                stamps.append(stamp)
    return np.sort(stamps) * float(tick_of(stream))


def damaged_frame_times(path: Path, limit: int | None = None) -> np.ndarray:
    """Decode a video, or its first `limit` packets, and give the seconds of the frames that are not whole."""
    stream = open_stream(path)
    decoder = _strict_decoder(stream)
    bitstream = Bitstream(stream)
    expected: set[int] = set()
    suspect: set[int] = set()
    ending_in_zeros: set[int] = set()
    whole: set[int | None] = set()
    with naming_failures(path):
        for packet in islice(packets_from(stream, 0), limit):
            stamp = packet.pts or 0
            if not packet.is_discard:
                expected.add(stamp)
            # A slice that is partly zeroed often decodes, to a wrong picture.
            if packet.is_corrupt or bitstream.is_damaged(packet):
                suspect.add(stamp)
            if any(unit[-len(IMPOSSIBLE_ZEROS) :] == IMPOSSIBLE_ZEROS for _, unit in bitstream.units(packet)):
                ending_in_zeros.add(stamp)
            try:
                whole.update(_whole_frames(decoder, packet))
            except av.FFmpegError:
                suspect.add(stamp)
        whole.update(_whole_frames(decoder, None))
    if len(ending_in_zeros) <= max(1, PADDED_SHARE * len(expected)):
        suspect |= ending_in_zeros
    # The AV1 and HEVC decoders drop some damaged frames without a word.
    lost = expected - whole
    return np.array(sorted(suspect | lost)) * float(tick_of(stream))


def _strict_decoder(stream: VideoStream) -> VideoCodecContext:
    source = stream.codec_context
    decoder = av.CodecContext.create(source.name, "r")
    assert isinstance(decoder, VideoCodecContext)
    decoder.extradata = source.extradata
    decoder.width = source.width
    decoder.height = source.height
    decoder.thread_count = 1  # So that an error comes with the packet that caused it.
    options = {"err_detect": "crccheck+explode"}  # Without `explode`, HEVC's decoder reports no damaged slice.
    if source.codec.canonical_name == "av1":
        options["strict"] = "strict"  # dav1d then checks that each tile ends exactly where its data does.
    decoder.options = options
    return decoder


def _whole_frames(decoder: VideoCodecContext, packet: av.Packet | None) -> list[int | None]:
    """H.264's decoder patches a frame from its neighbours, and only marks it."""
    return [frame.pts for frame in decoder.decode(packet) if not frame.is_corrupt]
