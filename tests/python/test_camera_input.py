"""Images from another process into a running daemon, and out again."""

import subprocess

import cv2
import numpy as np
import pytest

import camera_maths as maths
import lidard
from rig import eventually

CONFIG = """
sensor = [{ name = 'front' }]
camera = [{ name = 'cam', size = [322, 182], intrinsics = { fx = 200 } }]
stream = [{ name = 'view', camera = 'cam' }]
"""


@pytest.fixture
def reader(rig):
    rig.daemon(CONFIG, "--replay", rig.capture(1), "--loop")
    with lidard.Reader("view", rig.instance) as opened:
        assert "yuv_tensor" not in opened.read(30)
        yield opened


def publish(rig, source, *options):
    command = [
        "-v",
        "error",
        "-re",
        "-f",
        "lavfi",
        "-i",
        source,
        *options,
        "-f",
        "yuv4mpegpipe",
        "-",
    ]
    ffmpeg = rig.start("/usr/bin/ffmpeg", *command, stdout=subprocess.PIPE)
    arguments = ["--instance", rig.instance, "camera", "cam"]
    camera = rig.start("lidarctl", *arguments, stdin=ffmpeg.stdout, stderr=subprocess.PIPE)
    ffmpeg.stdout.close()
    return camera


def problems(rig):
    return str(lidard.status(rig.instance)["streams"][-1]["problems"])


def test_ffmpegs_images_come_back_as_numpys_packing_and_a_dead_camera_stops_nothing(rig, reader):
    source = "testsrc2=size=322x182:rate=20"
    raw = subprocess.check_output(
        ["ffmpeg", "-v", "error", "-f", "lavfi", "-i", source, "-t", "40", "-f", "rawvideo", "-"]
    )
    numbers = {}
    for number, image in enumerate(np.frombuffer(raw, np.uint8).reshape(800, -1)):
        u, v = image[322 * 182 :].reshape(2, 91, 161)
        numbers[maths.pack(image[: 322 * 182].reshape(182, 322), u, v).tobytes()] = number

    for _ in range(2):
        camera = publish(rig, source)
        eventually(lambda: reader.read(30, latest=True).has_image)
        frames = [reader.read(30) for _ in range(15)][5:]
        gaps = [
            numbers[f["yuv_tensor"][6:].tobytes()] - numbers[f["yuv_tensor"][:6].tobytes()]
            for f in frames
        ]
        assert np.median(gaps) == 4
        assert np.median([abs(frame.image_offset_ns) for frame in frames]) < 30e6
        camera.kill()
        eventually(lambda: not reader.read(30, latest=True).has_image)
        assert np.isfinite(reader.read(30)["dense_depth"]).mean() > 0.5
        eventually(lambda: "its images have stopped" in problems(rig))


@pytest.mark.usefixtures("reader")
def test_a_wrong_size_or_format_and_a_second_publisher_are_refused(rig):
    eventually(lambda: "camera" in lidard.status(rig.instance)["streams"][-1])
    for options, cause in [
        (["testsrc2=size=320x240"], b"is 320x240, and the config has 322x182"),
        (["testsrc2=size=322x182", "-pix_fmt", "yuv422p"], b'"422", and only 8-bit 420'),
    ]:
        camera = publish(rig, *options)
        assert cause in camera.communicate(timeout=30)[1]
        assert camera.returncode == 1
    publish(rig, "testsrc2=size=322x182")
    eventually(lambda: lidard.status(rig.instance)["streams"][-1]["camera"]["frames_with_image"])
    second = publish(rig, "testsrc2=size=322x182")
    assert b"another process is publishing" in second.communicate(timeout=30)[1]


def test_files_carry_the_colours_and_show_the_depth(rig):
    capture = rig.capture(0.099, "--video", rig.folder / "in.y4m", "--camera", "322,182,200")
    options = [*rig.config(CONFIG), "--stream", "view", "--camera", f"cam={rig.folder}/in.y4m"]
    for ending in ("npz", "ply", "pcd", "png"):
        rig.run("lidard", "convert", capture, rig.folder / f"out.{ending}", *options)
    frame = np.load(rig.folder / "out.npz")
    assert frame["colour"].any()
    ply = (rig.folder / "out.ply").read_bytes().split(b"visibility\nend_header\n")[1]
    np.testing.assert_array_equal(np.frombuffer(ply, "V27, 3u1, u1")["f1"], frame["colour"])
    pcd = (rig.folder / "out.pcd").read_bytes().split(b"DATA binary\n")[1]
    rgb = frame["colour"].astype(int) @ [65536, 256, 1]
    np.testing.assert_array_equal(np.frombuffer(pcd, "V27, <u4, u1")["f1"], rgb)
    picture = cv2.imread(str(rig.folder / "out.png"))
    is_grey = (picture == picture[..., :1]).all(2)
    assert not is_grey[np.isfinite(frame["depth"])].any()
    assert set(picture[is_grey][:, 0]) >= {80, 200}
