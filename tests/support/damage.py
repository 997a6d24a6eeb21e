"""Damage a video as a failing disk or a broken copy does."""

import av


def zero_packet(path, number, part=(0, 1)):
    """`part` is the share of the packet at which the zeros start, and that at which they end."""
    with av.open(str(path)) as container:
        packet = [packet for packet in container.demux(video=0) if packet.size][number]
        start, end = (packet.pos + int(packet.size * share) for share in part)
    data = bytearray(path.read_bytes())
    data[start:end] = bytes(end - start)
    path.write_bytes(data)
