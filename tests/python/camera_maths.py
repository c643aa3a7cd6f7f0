"""The camera products in plain float64, and the files that go into them."""

import struct

import numpy as np


def write_capture(path, xyz):
    """One frame of an Avia with these points, rounded to millimetres. Returns them in metres."""
    mm = np.rint(np.asarray(xyz) * 1000).astype("<i4")
    records = np.zeros(max(-(-len(mm) // 96), 8) * 96, "3<i4, u1, u1")
    records["f0"][: len(mm)] = mm
    with open(path, "wb") as file:
        file.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 101))
        for index, samples in enumerate(records.reshape(-1, 96)):
            data = struct.pack("<4BI2BQ", 5, 1, 1, 0, 0, 0, 2, index * 400_000) + samples.tobytes()
            udp = struct.pack(">4H", 1, 2, 8 + len(data), 0) + data
            ip = (
                struct.pack(">BBHIBBHII", 0x45, 0, 20 + len(udp), 0, 64, 17, 0, 0x7F000002, 0) + udp
            )
            file.write(struct.pack("<4I", 1, index * 400, len(ip), len(ip)) + ip)
    return mm / 1000


def random_image(random, width, height):
    chroma = (-(-height // 2), -(-width // 2))
    return [random.integers(0, 256, shape, np.uint8) for shape in ((height, width), chroma, chroma)]


def write_video(path, images, rate_hz=10, tags=""):
    height, width = images[0][0].shape
    with open(path, "wb") as file:
        file.write(f"YUV4MPEG2 W{width} H{height} F{rate_hz}:1 C420jpeg{tags}\n".encode())
        for planes in images:
            file.write(b"FRAME\n" + b"".join(plane.tobytes() for plane in planes))


def pack(y, u, v):
    rows, columns = (side // 2 for side in y.shape)
    planes = [y[0::2, 0::2], y[1::2, 0::2], y[0::2, 1::2], y[1::2, 1::2], u, v]
    return np.stack([plane[:rows, :columns] for plane in planes])


def depth_image(pixels, depths, width, height):
    depth = np.full((height, width), np.nan)
    u, v = np.floor(pixels + 0.5).T
    seen = (depths > 0) & (u >= 0) & (u < width) & (v >= 0) & (v < height)
    np.fmin.at(depth, (v[seen].astype(int), u[seen].astype(int)), depths[seen])
    return depth


def windows(plane, radius, fill):
    padded = np.pad(plane, radius, constant_values=fill)
    return np.lib.stride_tricks.sliding_window_view(padded, (2 * radius + 1,) * 2)


def guided_filter(depth, guide, radius, eps):
    """Gives the dense depth and the confidence. With no guide, depth guides itself."""

    def box(plane):
        return windows(plane, radius, 0).sum((2, 3))

    mask = np.isfinite(depth).astype(float)
    p = np.nan_to_num(depth.astype(float))
    i = p if guide is None else guide
    count = box(mask)
    mean_i, mean_p, mean_ii, mean_ip = (
        box(mask * f) / np.maximum(count, 1) for f in (i, p, i * i, i * p)
    )
    a = (mean_ip - mean_i * mean_p) / (np.maximum(mean_ii - mean_i**2, 0) + eps)
    b = mean_p - a * mean_i
    weight = count / box(np.ones_like(mask))
    with np.errstate(invalid="ignore"):
        dense = (box(weight * a) * i + box(weight * b)) / box(weight)
        if guide is None:
            dense = np.where(mask > 0, dense, box(weight * mean_p) / box(weight))
    return np.where(dense > 0, dense, np.nan), weight


def lower_median(depth):
    values = np.sort(windows(depth, 1, np.nan).reshape(*depth.shape, 9))
    place = np.maximum(np.isfinite(values).sum(2) - 1, 0) // 2
    return np.where(
        np.isfinite(depth), np.take_along_axis(values, place[..., None], 2)[..., 0], np.nan
    )
