"""Capture files, read and written from their formats' descriptions, and `lidard convert`."""

import re
import struct
from typing import NamedTuple

import numpy as np

SECOND = 10**9
RAW_IP, ETHERNET = 101, 1


class Packet(NamedTuple):
    ns: int
    ip: bytes

    @property
    def is_list(self):
        return self.ip[28:29] == b"{"

    @property
    def has_points(self):
        return len(self.ip) > 500 and not self.is_list

    def later(self, ns):
        return Packet(self.ns + ns, self.ip)

    def sent_from(self, host):
        return Packet(self.ns, self.ip[:15] + bytes([host]) + self.ip[16:])


def read_pcap(path):
    """Of a file in raw IP with nanoseconds, as lidard and lidar-sim write it."""
    data, at, packets = path.read_bytes(), 24, []
    while at < len(data):
        seconds, ns, size = struct.unpack_from("<III", data, at)
        packets.append(Packet(seconds * SECOND + ns, data[at + 16 : at + 16 + size]))
        at += 16 + size
    return packets


def write_pcap(path, packets):
    records = (struct.pack("<4I", *divmod(ns, SECOND), len(ip), len(ip)) + ip for ns, ip in packets)
    path.write_bytes(struct.pack("<IHH8xII", 0xA1B23C4D, 2, 4, 65535, RAW_IP) + b"".join(records))
    return path


def write_pcapng(path, interfaces, packets):
    """An interface is a link type, a snap length and a resolution. A packet follows its index."""

    def block(kind, body):
        body += bytes(-len(body) % 4)
        return struct.pack("<II", kind, len(body) + 12) + body + struct.pack("<I", len(body) + 12)

    blocks = [block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1))]
    for link, snap, resolution in interfaces:
        blocks.append(block(1, struct.pack("<H2xIHHB3x4x", link, snap, 9, 1, resolution)))
    for index, (ns, ip) in packets:
        link, _, resolution = interfaces[index]
        ticks = ns * (2 ** (resolution - 128) if resolution > 127 else 10**resolution) // SECOND
        data = (bytes(12) + b"\x08\0" if link == ETHERNET else b"") + ip
        blocks.append(
            block(6, struct.pack("<5I", index, *divmod(ticks, 2**32), *[len(data)] * 2) + data)
        )
    path.write_bytes(b"".join(blocks))
    return path


def write_lvx2(path, units, frames):
    """A unit is a host number and a position. A package is a host number and a stamp."""
    out = b"livox_tech" + bytes(6) + struct.pack("<B3xIIB", 2, 0xAC0EA767, 50, len(units))
    for number, (host, position) in enumerate(units):
        serial = b"47MTEST0000%03d" % number
        out += struct.pack("<16s16x7B12x3f", serial, 10, 0, 0, host, 247, 9, 1, *position)
    for index, packages in enumerate(frames):
        body = b"".join(
            struct.pack("<7BQHBI5x", 0, 10, 0, 0, host, 8, 0, stamp, 0, 1, 1344)
            + struct.pack("<3iH", 5000, host, 0, 30) * 96
            for host, stamp in packages
        )
        out += struct.pack("<3Q", len(out), len(out) + 24 + len(body), index) + body
    path.write_bytes(out)
    return path


POINT = np.dtype(
    [("xyzi", "<4f4"), ("time", "<f8"), ("tag", "u1"), ("line", "u1"), ("sensor", "u1")]
)


class Converted:
    def __init__(self, rig, inputs, config="", stream=None, **options):
        out = rig.folder / "out.pcd"
        out.unlink(missing_ok=True)
        chosen = ["--stream", stream] if stream else []
        self.status, self.said = rig.attempt(
            "lidard", "convert", *inputs, out, *rig.config(config), *chosen, **options
        )
        data = out.read_bytes().partition(b"DATA binary\n")[2] if out.exists() else b""
        self.points = np.frombuffer(data, POINT)

    @property
    def frames(self):
        return int(re.search(r"points in (\d+) frames", self.said)[1])

    @property
    def numbering(self):
        return {
            name: int(number) for number, name in re.findall(r"sensor (\d+) is (\S+):", self.said)
        }

    def cloud(self):
        """The points and their sensors, in an order that depends on neither times nor frames."""
        assert self.status == 0, self.said
        rows = np.c_[self.points["xyzi"], self.points["sensor"]].astype("<f4")
        return np.sort(np.ascontiguousarray(rows).view("S20").ravel())
