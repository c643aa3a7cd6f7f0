"""The camera's kernels on each device, beside float64 NumPy and OpenCV."""

import os
from pathlib import Path

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import camera_maths as maths
from rig import DEVICES

TO_VEHICLE = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])


@pytest.fixture(params=DEVICES)
def convert(rig, request):
    def run(camera, xyz=None, image=None, stream="rate_hz = 0.5", sim=None):
        points = None if xyz is None else maths.write_capture(rig.folder / "in.pcap", xyz)
        text = (
            f"[[camera]]\nname = 'cam'\n{camera}\n[[stream]]\nname = 's'\ncamera = 'cam'\n{stream}"
        )
        options = [*rig.config(text, request.param), "--stream", "s"]
        if image is not None:
            maths.write_video(rig.folder / "in.y4m", image)
        if sim is not None:
            rig.capture(0.099, "--video", rig.folder / "in.y4m", *sim)
        if image is not None or sim is not None:
            options += ["--camera", f"cam={rig.folder}/in.y4m"]
        rig.run("lidard", "convert", rig.folder / "in.pcap", rig.folder / "out.npz", *options)
        frame = dict(np.load(rig.folder / "out.npz"))
        assert bool(frame["flags"][0] & 4) == (request.param != "host")
        return frame, points

    return run


def pinhole(width, height, focal):
    return f"size = [{width}, {height}]\nintrinsics = {{ fx = {focal} }}\n"


def points_at(depth, focal):
    v, u = np.nonzero(np.isfinite(depth))
    height, width = depth.shape
    rays = np.c_[(u - (width - 1) / 2) / focal, (v - (height - 1) / 2) / focal, np.ones(len(u))]
    return rays * depth[v, u, None] @ TO_VEHICLE.T


@pytest.mark.parametrize(
    "distortion",
    [[0] * 4, [-0.3, 0.02, 0.002, -0.003, 0], [0.4, 0.1, 0, 0.001, 0.01, 0.7, 0.1, 0.02]],
)
def test_projection_and_its_inverse_agree_with_opencv(convert, distortion):
    random = np.random.default_rng(1)
    camera = f"""size = [333, 201]
        intrinsics = {{ fx = 300, fy = 310, cx = 160.2, cy = 99.7 }}
        distortion = {distortion}
        pose = {{ x = 1, y = -2, z = 0.5, yaw = 90 }}
        radius = 1"""
    frame, points = convert(camera, random.uniform(-200, 200, (40_000, 3)))
    matrix = np.array([[300, 0, 160.2], [0, 310, 99.7], [0, 0, 1]])
    optical = (points - [1, -2, 0.5]) @ np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]]) @ TO_VEHICLE

    def project(xyz):
        return cv2.projectPoints(
            xyz, np.zeros(3), np.zeros(3), matrix, np.array(distortion, float)
        )[0][:, 0]

    # Farther out, the second distortion folds back into the view.
    near_view = optical[np.hypot(*optical.T[:2]) < 1.1 * optical[:, 2]]
    expected = maths.depth_image(project(near_view), near_view[:, 2], 333, 201)
    assert np.isfinite(expected).sum() > 1000
    # A point within float32's error of a pixel's edge may fall on either side.
    assert (~np.isclose(frame["depth"], expected, rtol=0, atol=1e-4, equal_nan=True)).sum() <= 4

    v, u = np.nonzero(np.isfinite(frame["dense_xyz"][..., 2]))
    assert len(u) > 5000
    assert_allclose(project(frame["dense_xyz"][v, u].astype(float)), np.c_[u, v], atol=1e-3)
    assert_array_equal(frame["dense_xyz"][v, u, 2], frame["dense_depth"][v, u])


@pytest.mark.parametrize(
    ("focal", "distortion"),
    [(230, [-0.02, 0.004, -0.002, 0.0003]), (100, [0] * 4), (130, [0.1, -0.05, 0.02, -0.004])],
)
def test_a_fisheye_and_its_inverse_agree_with_opencv(convert, focal, distortion):
    random = np.random.default_rng(1)
    camera = f"""size = [333, 201]
        intrinsics = {{ fx = {focal}, fy = {focal + 3}, cx = 160.2, cy = 99.7 }}
        model = "fisheye"
        distortion = {distortion}
        radius = 1"""
    xyz = np.r_[[[50, 0, 0]], random.uniform(-200, 200, (20_000, 3))]
    frame, points = convert(camera, xyz)
    matrix = np.array([[focal, 0, 160.2], [0, focal + 3, 99.7], [0, 0, 1]])

    def project(xyz):
        zero = np.zeros(3)
        coefficients = np.array(distortion, float)
        return cv2.fisheye.projectPoints(xyz[None], zero, zero, matrix, coefficients)[0].reshape(
            -1, 2
        )

    ahead = (points @ TO_VEHICLE)[points[:, 0] > 0]
    expected = maths.depth_image(project(ahead), ahead[:, 2], 333, 201)
    assert np.isfinite(expected).sum() > 1500
    # A point within float32's error of a pixel's edge may fall on either side.
    assert (~np.isclose(frame["depth"], expected, rtol=0, atol=1e-4, equal_nan=True)).sum() <= 4
    assert frame["depth"][100, 160] == 50
    assert bytes(frame["camera_model"][0]).rstrip(b"\0") == b"fisheye"

    v, u = np.nonzero(np.isfinite(frame["dense_xyz"][..., 2]))
    assert len(u) > 5000
    assert_allclose(project(frame["dense_xyz"][v, u].astype(float)), np.c_[u, v], atol=1e-3)


@pytest.mark.parametrize("is_guided", [True, False])
@pytest.mark.parametrize(
    ("width", "height", "radius", "share"),
    [
        (131, 67, 3, 0.05),
        (50, 45, 16, 0.01),
        (37, 30, 4, 1),
        (9, 5, 1, 0.5),
        (2, 2, 5, 1),
        (20, 9, 2, 0),
    ],
)
def test_the_filter_agrees_with_float64_at_200_m(convert, width, height, radius, share, is_guided):
    random = np.random.default_rng(width)
    depth = 200 + random.normal(0, 0.1, (height, width))
    depth[:, : width // 3] -= 170
    depth[random.random(depth.shape) >= share] = np.nan
    image = maths.random_image(random, width, height)
    camera = pinhole(width, height, 100) + f"radius = {radius}"
    frame, _ = convert(camera, points_at(depth, 100), [image] if is_guided else None)
    assert_allclose(frame["depth"], depth, atol=1e-3)
    dense, weight = maths.guided_filter(
        frame["depth"], image[0] / 255 if is_guided else None, radius, 0.01
    )
    # A twentieth of the sensor's range noise.
    assert_allclose(frame["dense_depth"], dense, rtol=0, atol=1e-3)
    assert_allclose(frame["confidence"], weight, atol=1e-6)
    assert ("yuv_tensor" in frame) == is_guided


@pytest.mark.skipif(not hasattr(cv2, "ximgproc"), reason="needs OpenCV's contrib modules")
@pytest.mark.parametrize("is_guided", [True, False])
def test_full_input_agrees_with_opencvs_filter(convert, is_guided):
    random = np.random.default_rng(2)
    image = maths.random_image(random, 120, 80)
    points = points_at(random.uniform(4, 5, (80, 120)), 100)
    frame, _ = convert(pinhole(120, 80, 100) + "radius = 4", points, [image] if is_guided else None)
    guide = np.float32(image[0] / 255) if is_guided else frame["depth"]
    expected = cv2.ximgproc.guidedFilter(guide, frame["depth"], 4, 0.01)
    assert_allclose(frame["dense_depth"][8:-8, 8:-8], expected[8:-8, 8:-8], atol=1e-4)


def test_the_median_ignores_empty_pixels(convert):
    random = np.random.default_rng(3)
    depth = np.where(random.random((43, 61)) < 0.04, random.normal(9, 0.02, (43, 61)), np.nan)
    camera = pinhole(61, 43, 60) + "radius = 1\n"
    plain, _ = convert(camera, points_at(depth, 60))
    median, _ = convert(camera + "median = true")
    assert 500 < np.isfinite(plain["dense_xyz"][..., 2]).sum() < 2000
    assert_array_equal(median["dense_xyz"][..., 2], maths.lower_median(plain["dense_xyz"][..., 2]))


def test_no_point_is_invented_across_a_jump(convert):
    random = np.random.default_rng(4)
    depth = np.full((120, 160), 20.0)
    depth[30:90, 50:110] = 8
    depth[random.random(depth.shape) > 0.05] = np.nan
    for image in (None, [maths.random_image(random, 160, 120)]):
        frame, _ = convert(pinhole(160, 120, 900), points_at(depth, 900), image)
        assert (abs(frame["dense_depth"] - 14) < 5).sum() > 500
        z = frame["dense_xyz"][..., 2]
        assert np.isfinite(z).mean() > 0.75
        assert np.nanmax(np.minimum(abs(z - 8), abs(z - 20))) < 0.15


@pytest.mark.parametrize(
    ("size", "scaled"),
    [((6, 2), None), ((35, 21), None), ((90, 50), (32, 16)), ((10, 6), (34, 22))],
)
def test_the_tensor_stacks_an_older_image_and_the_current_one(convert, size, scaled):
    random = np.random.default_rng(5)
    images = [maths.random_image(random, *size) for _ in range(5)]
    camera = pinhole(*size, 50) + (f"tensor_size = {list(scaled)}" if scaled else "")
    frames, _ = convert(camera, np.ones((96 * 1250, 3)), images, stream="")
    if scaled:
        sizes = [scaled, *[(scaled[0] // 2, scaled[1] // 2)] * 2]
        images = [[cv2.resize(p.astype(float), s) for p, s in zip(each, sizes)] for each in images]
    expected = [
        np.r_[maths.pack(*images[old]), maths.pack(*images[k])]
        for k, old in enumerate([0, 1, 0, 1, 2])
    ]
    assert_allclose(frames["yuv_tensor"], expected, rtol=0, atol=0.501)
    assert_array_equal(frames["image_offset_ns"], 0)


def test_points_get_their_surfaces_colours_unless_hidden_or_out_of_view(convert):
    sim = ["--camera", "640,480,450", "--camera-pose", "0,-1.5,0.4,0,0,0", "--noise", 0]
    frame, _ = convert(pinhole(640, 480, 450) + "pose = { y = -1.5, z = 0.4 }", stream="", sim=sim)
    xyz, surface = frame["xyzi"][:, :3].astype(float), frame["xyzi"][:, 3]
    ray = xyz - [0, -1.5, 0.4]
    in_view = (abs(ray[:, 1] / ray[:, 0]) < 320 / 450) & (abs(ray[:, 2] / ray[:, 0]) < 240 / 450)
    assert ((frame["visibility"] > 0) != in_view).sum() <= 2
    assert (~in_view).sum() > 1000

    # Whether the way to the camera leads through the crate or the ball.
    way = xyz[:, None] - ray[:, None] * np.linspace(0.02, 0.7, 200)[:, None]
    in_crate = ((way > [8, 1, -1.5]) & (way < [10, 3, 0.5])).all(2)
    hidden = (in_crate | (np.linalg.norm(way - [12, -3, 0], axis=2) < 1.5)).any(1) & in_view
    assert hidden.sum() > 200
    assert (frame["visibility"][hidden] == 1).mean() > 0.7
    assert (frame["visibility"][in_view & ~hidden] == 2).mean() > 0.98

    assert not frame["colour"][frame["visibility"] < 2].any()
    for reflectivity, yuv in {
        20: (80, 128, 128),
        60: (200, 112, 136),
        120: (90, 104, 210),
        200: (130, 86, 66),
    }.items():
        y, u, v = yuv
        rgb = cv2.cvtColor(np.uint8([[y, y], [y, y], [u, v]]), cv2.COLOR_YUV2RGB_I420)[0, 0]
        colours = frame["colour"][(surface == reflectivity) & (frame["visibility"] == 2)]
        assert (abs(colours.astype(int) - rgb).max(1) <= 1).mean() > 0.93


@pytest.mark.skipif("LIDARD_TEST_DATA" not in os.environ, reason="LIDARD_TEST_DATA is not set")
def test_the_defaults_fill_held_out_kitti_points(convert):
    folder = Path(os.environ["LIDARD_TEST_DATA"]) / "kitti"
    lines = (line.split(":") for line in (folder / "calib.txt").read_text().strip().splitlines())
    calibration = {name: np.array(values.split(), float).reshape(3, -1) for name, values in lines}
    to_camera, p2 = calibration["Tr_velo_to_cam"], calibration["P2"]
    cloud = np.fromfile(folder / "velodyne.bin", "<f4").reshape(-1, 4)[:, :3]
    optical = (cloud @ to_camera[:, :3].T + to_camera[:, 3]) @ calibration["R0_rect"].T
    optical += np.linalg.solve(p2[:, :3], p2[:, 3])
    luma = cv2.imread(str(folder / "image.png"), cv2.IMREAD_GRAYSCALE)
    height, width = luma.shape
    u, v = np.rint((optical @ p2[:2, :3].T) / optical[:, 2:]).T.astype(int)
    seen = np.flatnonzero((optical[:, 2] > 0) & (u >= 0) & (u < width) & (v >= 0) & (v < height))
    held_out = seen[::5]

    grey = np.full((-(-height // 2), -(-width // 2)), 128, np.uint8)
    camera = f"size = [{width}, {height}]\n"
    camera += f"intrinsics = {{ fx = {p2[0, 0]}, cx = {p2[0, 2]}, cy = {p2[1, 2]} }}"
    frame, _ = convert(
        camera, optical[np.setdiff1d(seen, held_out)] @ TO_VEHICLE.T, [[luma, grey, grey]]
    )
    errors = frame["dense_depth"][v[held_out], u[held_out]] - optical[held_out, 2]
    filled, rmse, mae = (
        np.isfinite(errors).mean(),
        np.nanmean(errors**2) ** 0.5,
        np.nanmean(abs(errors)),
    )
    print(f"{filled:.2%} filled, RMSE {rmse:.3f} m, MAE {mae:.3f} m")
    assert filled >= 0.99
    assert rmse <= 0.96
    assert mae <= 0.39
