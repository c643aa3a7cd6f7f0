"""Calibrations as tools write them, checked by what a frame says of its camera."""

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

import camera_maths as maths
from captures import Converted

K = [[45, 0, 32.5], [0, 46, 17], [0, 0, 1]]
D = [-0.02, 0.004, -0.002, 0.0005]
ROS = f"image_width: 64\nimage_height: 36\ncamera_matrix: {{data: {np.ravel(K).tolist()}}}\n"
KALIBR = """cam{}:
  T_cam_imu:
  - [1.0, 0.0, 0.0, 0.0]
  camera_model: {}
  distortion_coeffs: [-0.02, 0.004, -0.002, 0.0005]
  distortion_model: {}
  intrinsics: [45, 46, 32.5, 17]
  resolution: [64, 36]
  rostopic: /cam0/image_raw
"""
TWO_CAMERAS = KALIBR.format(0, "pinhole", "radtan") + KALIBR.format(1, "pinhole", "equidistant")
VIEW = "\n[[stream]]\nname = 's'\ncamera = 'camera'\nrate_hz = 0.5\n"


def frame_with(rig, config, capture=None):
    if not capture:
        capture = rig.folder / "in.pcap"
        maths.write_capture(capture, [[5, 0, 0]])
    rig.run(
        "lidard", "convert", capture, rig.folder / "out.npz", *rig.config(config), "--stream", "s"
    )
    return np.load(rig.folder / "out.npz")


def expect_lens(rig, model, keys=""):
    frame = frame_with(rig, f"[[camera]]\ncalibration = 'c.yaml'\n{keys}{VIEW}")
    assert bytes(frame["camera_model"][0]).rstrip(b"\0").decode() == model
    assert frame["depth"].shape == (36, 64)
    assert_allclose(frame["camera_intrinsics"], [[45, 46, 32.5, 17]])
    assert_allclose(frame["camera_distortion"], [D + [0] * 4])


@pytest.mark.parametrize(
    ("names", "zeros", "fisheye"),
    [
        (["image_width", "image_height", "camera_matrix", "distortion_coefficients"], 0, 1),
        (["image_Width", "image_Height", "Camera_Matrix", "Distortion_Coefficients"], 10, 0),
        (["imageWidth", "imageHeight", "cameraMatrix", "distCoeffs"], 1, 1),
        (["WIDTH", "HEIGHT", "K", "D"], 8, 0),
    ],
)
def test_what_opencv_writes_is_read(rig, names, zeros, fisheye):
    file = cv2.FileStorage(str(rig.folder / "c.yaml"), cv2.FILE_STORAGE_WRITE)
    for name, value in zip(names, [64, 36, np.array(K, float), np.array(D + [0] * zeros)]):
        file.write(name, value)
    file.write("Fisheye_Model", fisheye)
    file.release()
    expect_lens(rig, "fisheye" if fisheye else "pinhole")


@pytest.mark.parametrize(
    ("text", "keys", "model"),
    [
        (f"{ROS}distortion_model: equidistant\nD: {D}", "", "fisheye"),
        (f"K: {K}\nD: {[D]}", "size = [64, 36]\nmodel = 'fisheye'", "fisheye"),
        (f"{ROS}D: {D}\nbinning_x: 0\nroi: {{height: 0, width: 0}}".upper(), "", "pinhole"),
        (KALIBR.format(0, "pinhole", "radtan"), "", "pinhole"),
        (TWO_CAMERAS, "calibration_camera = 'cam0'", "pinhole"),
        (TWO_CAMERAS, "calibration_camera = 'cam1'", "fisheye"),
    ],
)
def test_ros_and_kalibr_files_are_read(rig, text, keys, model):
    (rig.folder / "c.yaml").write_text(text)
    expect_lens(rig, model, keys)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"width: 64\nheight: 36\nK: {np.transpose(K).tolist()}\nD: {D}", "it is transposed"),
        (f"width: 64\nheight: 36\nK: [45, 1, 32, 0, 46, 17, 0, 0, 1]\nD: {D}", "skew"),
        (f"width: 64\nheight: 36\nK: [45, 0, 32, 0, 46, 17, 0, 0, 2]\nD: {D}", "must be fx, 0, cx"),
        (ROS + "D: [0, 0, .nan, 0]", 'D has ".nan", which is not a finite number'),
        (ROS + "D: [0, 0, 0, -.Inf]", "not a finite number"),
        (ROS + f"D: {[0] * 11 + [0.1]}", "thin prism"),
        (ROS + f"D: {D}\nfisheye_model: 1", "add distortion_model: equidistant"),
        (ROS + f"D: {[*D, 0.1]}\ndistortion_model: fisheye", "a fisheye has k1, k2, k3 and k4"),
        (ROS + f"D: {D}\nfisheye_model: 1\ndistortion_model: plumb_bob", "disagree"),
        (ROS + f"D: {D}\nbinning_x: 2", "binned images"),
        (ROS + f"D: {D}\nroi: {{height: 20, width: 64}}", "only part of the image"),
        (ROS + f"D: {D}\ndistortion_model: none", "its coefficients are not 0"),
        (ROS + f"D: {D}\nxi: 1.2", "omnidirectional"),
        (ROS + f"D: {D}\nmodel_type: MEI", 'model_type is "MEI"'),
        (KALIBR.format(0, "omni", "radtan"), 'camera_model is "omni"'),
        (KALIBR.format(0, "pinhole", "fov"), 'distortion_model is "fov"'),
        (TWO_CAMERAS, 'it has "cam0", "cam1": choose one with calibration_camera'),
    ],
)
def test_what_would_be_misread_is_refused_with_the_cause(rig, text, cause):
    (rig.folder / "c.yaml").write_text(text)
    status, said = rig.attempt(
        "lidard", "check", *rig.config("[[camera]]\ncalibration = 'c.yaml'")[:2]
    )
    assert status == 2
    assert cause in said


CAMERA = "[[camera]]\nsize = [320, 240]\nintrinsics = { fx = 200 }\n"
TURN = np.array([1.3, -1.1, 1.25])  # As a rotation vector: nearly forward.
SHIFT = [0.06, -0.08, -0.27]


@pytest.mark.parametrize("form", ["rows", "flat", "quaternion", "recorded"])
def test_a_pose_may_be_the_lidar_to_camera_transform_that_tools_print(rig, form):
    rotation = cv2.Rodrigues(TURN)[0]
    angle = np.linalg.norm(TURN)
    x, y, z = TURN / angle * np.sin(angle / 2)
    turn = {
        "flat": f"rotation = {rotation.ravel().round(7).tolist()}",
        "quaternion": f"quaternion = {{ x = {x}, y = {y}, z = {z}, w = {np.cos(angle / 2)} }}",
    }.get(form, f"rotation = {rotation.tolist()}")
    capture = rig.folder / "in.pcap"
    points = maths.write_capture(capture, np.random.default_rng(1).uniform(-50, 50, (5000, 3)))
    # Where the LiDAR is mounted must not change what the camera sees of its points.
    sensor = "[[sensor]]\npose = { x = 1.2, z = 1.6, roll = 180, pitch = 5, yaw = 40 }\n"
    if form == "recorded":
        options = ["--replay", capture, "--record", rig.folder / "drive.pcap"]
        assert rig.daemon(sensor, *options).wait(60) == 0
        capture, sensor = rig.folder / "drive.pcap", ""
    config = f"{sensor}{CAMERA}lidar_to_camera = {{ {turn}, translation = {SHIFT} }}{VIEW}"
    matrix = np.array([[200, 0, 159.5], [0, 200, 119.5], [0, 0, 1]])
    pixels = cv2.projectPoints(points, TURN, np.array(SHIFT), matrix, None)[0].reshape(-1, 2)
    expected = maths.depth_image(pixels, (points @ rotation.T + SHIFT)[:, 2], 320, 240)
    assert np.isfinite(expected).sum() > 200
    depth = frame_with(rig, config, capture)["depth"]
    assert (~np.isclose(depth, expected, rtol=0, atol=1e-4, equal_nan=True)).sum() <= 2


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("rotation = [1, 0, 0, 0, 1, 0, 0, 0, -1], translation = [0, 0, 0]", "is no rotation"),
        ("rotation = [1, 0, 0, 0, 1, 0, 0, 0, 2], translation = [0, 0, 0]", "is no rotation"),
        ("rotation = [0.1, 0.2, 0.3], translation = [0, 0, 0]", "must be a 3x3 matrix"),
        ("quaternion = { x = 0.5 }, translation = [0, 0, 0]", "has the length 0.500"),
        ("quaternion = { w = 1 }, translation = [0, -80, 270]", "from -10 to 10"),
        ("quaternion = { w = 1 }, translation = [0, 0, 0]", "several sensors"),
        ("quaternion = { w = 1 }, translation = [0, 0, 0], sensor = 'x'", "no such sensor"),
    ],
)
def test_an_impossible_or_ambiguous_transform_is_refused(rig, keys, cause):
    config = f"{CAMERA}lidar_to_camera = {{ {keys} }}{VIEW}"
    converted = Converted(rig, [rig.capture(0.05, "--count", 2)], config, "s")
    assert converted.status == 2
    assert cause in converted.said
