"""What a compressed packet shows of itself without being decoded."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

import av
from av.video.stream import VideoStream

# H.264, HEVC and MPEG-4 allow two zero bytes in a row within a unit. Some recorders leave a start code, of three.
IMPOSSIBLE_ZEROS = bytes(4)
MPEG4_START_CODE = b"\0\0\1"
VP9_FRAME_MARKER = 0b10
HEVC_PARAMETER_SETS = (32, 33, 34)
HEVC_HEADER_BYTES = 22


class PacketKind(IntEnum):
    PREDICTED = 0
    PARTIAL_KEYFRAME = 1  # With intra refresh, the picture builds up over the frames that follow.
    ENTRY_POINT = 2  # A decoder that has just sought gives a whole picture here.
    RESET = 3  # Nothing before it is needed for it, nor for any later frame.


@dataclass(frozen=True)
class NalSyntax:
    """How H.264 or HEVC labels the units of a packet. The numbers are those of each standard's table 7-1."""

    type_shift: int
    type_mask: int
    slices: range
    resets: tuple[int, ...]  # The types of slice that make each PacketKind.
    entry_points: tuple[int, ...]
    length_size_at: int  # The byte of the stream's header that says how many bytes give a unit's length.

    def type_of(self, first_byte: int) -> int:
        return first_byte >> self.type_shift & self.type_mask


NAL_SYNTAXES = {
    "h264": NalSyntax(0, 0x1F, slices=range(1, 6), resets=(5,), entry_points=(5,), length_size_at=4),
    "hevc": NalSyntax(1, 0x3F, slices=range(32), resets=(19, 20), entry_points=(19, 20, 21), length_size_at=21),
}


class Bitstream:
    """Reads the packets of one stream."""

    def __init__(self, stream: VideoStream) -> None:
        self.codec: str = stream.codec_context.codec.canonical_name
        self._header = stream.codec_context.extradata or b""
        self._syntax = NAL_SYNTAXES.get(self.codec)
        self._length_size = 0  # It stays so in an AVI file, whose units lie between start codes.
        if self._syntax and self._header.startswith(b"\1") and len(self._header) > self._syntax.length_size_at:
            self._length_size = (self._header[self._syntax.length_size_at] & 3) + 1

    def is_damaged(self, packet: av.Packet) -> bool:
        """True only of a packet that no encoder could have written. Finding all damage takes decoding."""
        data = bytes(packet)
        if self._length_size:
            return self._has_damaged_units(data)
        if self.codec == "av1":
            return not _is_whole_av1(data)
        if self.codec == "vp9":
            return data[0] >> 6 != VP9_FRAME_MARKER
        if self.codec == "mpeg4" and len(data) > len(MPEG4_START_CODE):
            return not data.startswith(MPEG4_START_CODE) or IMPOSSIBLE_ZEROS in data.rstrip(b"\0")
        return not data.strip(b"\0")

    def kind_of(self, packet: av.Packet) -> PacketKind:
        if not packet.is_keyframe:
            return PacketKind.PREDICTED
        if self._syntax is None:
            return PacketKind.RESET
        if not self._length_size:
            return PacketKind.ENTRY_POINT
        slice_type, unit = self._first_slice(packet)
        if slice_type in self._syntax.resets:
            return PacketKind.RESET
        if slice_type in self._syntax.entry_points or (self.codec == "h264" and _is_intra_h264_slice(unit)):
            return PacketKind.ENTRY_POINT
        return PacketKind.PARTIAL_KEYFRAME

    def with_parameter_sets(self, keyframe: av.Packet) -> av.Packet:
        """An HEVC keyframe that decodes whatever the file's header says.

        When lerobot merges datasets, the joined file has the header of its first part. FFmpeg repeats the parameters
        in each keyframe of H.264 as it joins, and AV1 and VP9 always have them there.
        """
        if self.codec != "hevc" or not self._length_size:
            return keyframe
        data = bytes(keyframe)
        if any(kind in HEVC_PARAMETER_SETS for kind, _ in self.units(keyframe)):
            return keyframe
        prefix = b"".join(len(unit).to_bytes(self._length_size) + unit for unit in self._hevc_parameter_sets())
        packet = av.Packet(len(prefix) + len(data))
        packet.update(prefix + data)
        packet.is_keyframe = True
        return packet

    def units(self, packet: av.Packet) -> Iterator[tuple[int, memoryview]]:
        """The NAL units of H.264 or HEVC, each with its type. Other streams have none."""
        data = memoryview(packet)
        at = 0
        while self._syntax and self._length_size and at + self._length_size < len(data):
            unit_start = at + self._length_size
            at = unit_start + int.from_bytes(data[at:unit_start])
            yield self._syntax.type_of(data[unit_start]), data[unit_start:at]

    def _first_slice(self, packet: av.Packet) -> tuple[int | None, memoryview]:
        for kind, unit in self.units(packet):
            if self._syntax and kind in self._syntax.slices:
                return kind, unit
        return None, memoryview(b"")

    def _has_damaged_units(self, data: bytes) -> bool:
        content_end = len(data.rstrip(b"\0"))  # Some cameras pad their packets.
        at = 0
        while at < content_end:
            unit_start = at + self._length_size
            at = unit_start + int.from_bytes(data[at:unit_start])
            has_sound_length = unit_start < at <= len(data)
            if not has_sound_length or IMPOSSIBLE_ZEROS in data[unit_start:at].rstrip(b"\0"):
                return True
        return content_end <= self._length_size

    def _hevc_parameter_sets(self) -> Iterator[bytes]:
        """The header ends in a count of arrays. Each has a type, a count, and that many units with their lengths."""
        header = self._header
        at = HEVC_HEADER_BYTES + 1
        for _ in range(header[HEVC_HEADER_BYTES]):
            kind = header[at] & 0x3F
            count = int.from_bytes(header[at + 1 : at + 3])
            at += 3
            for _ in range(count):
                unit_start = at + 2
                at = unit_start + int.from_bytes(header[at:unit_start])
                if kind in HEVC_PARAMETER_SETS:
                    yield header[unit_start:at]


def _is_intra_h264_slice(unit: memoryview) -> bool:
    """After the unit's type come two Exp-Golomb numbers: the first macroblock, 0, and the slice's type, 2 or 7."""
    return len(unit) > 1 and f"{unit[1]:08b}".startswith(("1011", "10001000"))


def _is_whole_av1(data: bytes) -> bool:
    """Its units must fill it exactly. Each has a header byte, maybe a second, and a size in 7 bits a byte."""
    at = 0
    while at < len(data):
        header = data[at]
        is_forbidden = header & 0x80
        has_type = header & 0x78
        if is_forbidden or not has_type:
            return False
        has_size = header & 0x02
        if not has_size:
            return True
        has_extension = header & 0x04
        at += 2 if has_extension else 1
        size = 0
        for place, byte in enumerate(data[at : at + 8]):
            size |= (byte & 0x7F) << 7 * place
            at += 1
            if byte < 0x80:
                break
        at += size
    return at == len(data)
