"""The bridge, always in a network of the test's own."""

import os
import subprocess
import threading
import time

import numpy as np
import pytest

import lidard
from rig import eventually
from ros_subscriber import Subscriber

CLOUD = "sensor_msgs/msg/PointCloud2"
IMU = "sensor_msgs/msg/Imu"
CUSTOM = "livox_ros_driver2/msg/CustomMsg"
DIAGNOSTICS = ("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
CONFIG = """
sensor = [{ name = 'front', pose = { x = 1, z = 0.5, yaw = 90 } }]
stream = [{ name = 'flat-view', scan = { bearings = 360 } }]
"""


@pytest.fixture(autouse=True)
def _network(rig):
    if not rig.isolate():
        pytest.skip("needs the right to make namespaces")


def connect(rig, address):
    """Gives the network an interface, and returns the prefix for the network at its other end."""
    near = rig.prefix
    rig.isolate()
    far, rig.prefix = rig.prefix, near
    rig.run("/bin/sh", "-c", f"ip link add name wire type veth peer name wire netns {far[-1]}")
    for host, rig.prefix in ((2, far), (1, near)):
        script = f"ip addr add {address}.{host}/24 dev wire; ip link set dev wire up"
        rig.run("/bin/sh", "-ec", script + "; ip route add 224.0.0.0/4 dev wire")
    return far


def bridge(rig, *arguments, **options):
    return rig.start("lidard-ros2", "--instance", rig.instance, *arguments, **options)


def collect(rig, stream):
    """A dictionary that fills with the stream's frames, by their times."""
    frames = {}
    reader = lidard.Reader(stream, rig.instance)
    threading.Thread(
        target=lambda: [frames.update({each.start_host_ns: each}) for each in reader], daemon=True
    ).start()
    return frames


def vector(value):
    return [value.x, value.y, value.z]


def test_every_type_arrives_at_full_rate_with_the_frames_values(rig):
    connect(rig, "192.168.7")
    frames = [collect(rig, name) for name in ("front", "front.imu", "flat-view")]
    rig.daemon(CONFIG)
    rig.sim("--pose", "1,0,0.5,0,0,90", "--turn", 10)
    bridge(rig)
    topics = [
        ("/livox/lidar", CLOUD),
        ("/livox/lidar", CUSTOM),
        ("/livox/imu", IMU),
        ("/livox/scan_flat_view", "sensor_msgs/msg/LaserScan"),
        ("/livox/lidar_flat_view", "livox_interfaces/msg/CustomMsg"),
        ("/tf_static", "tf2_msgs/msg/TFMessage"),
        DIAGNOSTICS,
    ]
    heard = Subscriber(rig, topics)
    eventually(lambda: min(heard.counts()[:5]) > 30 and min(heard.counts()) > 0)
    time.sleep(0.2)
    for index, stream in enumerate([0, 0, 1, 2, 2]):
        stamps = heard.stamps(index)
        assert stamps == [t for t in list(frames[stream]) if stamps[0] <= t <= stamps[-1]]

    def in_sensors_frame(frame):
        return (frame.xyzi[:, :3] - frame["sensor_origin"]) @ frame["sensor_rotation"].reshape(3, 3)

    [cloud] = heard.messages(0, 5, 6)
    frame = frames[0][heard.stamps(0)[5]]
    kinds = {2: "u1", 7: "<f4", 8: "<f8"}
    layout = {field.name: (kinds[field.datatype], field.offset) for field in cloud.fields}
    points = cloud.data.view(np.dtype(layout))
    assert (cloud.header.frame_id, cloud.width, cloud.point_step) == ("front", frame.points, 26)
    xyz = np.stack([points[axis] for axis in "xyz"], 1)
    np.testing.assert_allclose(xyz, in_sensors_frame(frame), atol=1e-5)
    np.testing.assert_array_equal(points["intensity"], frame.xyzi[:, 3])
    np.testing.assert_array_equal(
        points[["tag", "line"]].tolist(), np.c_[frame["tag"], frame["line"]]
    )
    times = frame.start_host_ns + frame.time_offset_ns.astype(np.int64)
    np.testing.assert_array_equal(points["timestamp"], times.astype(float))

    for index, stream, frame_id in ((1, 0, "front"), (4, 2, "livox_frame")):
        [custom] = heard.messages(index, 5, 6)
        frame = frames[stream][custom.timebase]
        assert (custom.header.frame_id, custom.point_num) == (frame_id, frame.points)
        xyz = frame.xyzi[:, :3] if stream else in_sensors_frame(frame)
        np.testing.assert_allclose([vector(p) for p in custom.points], xyz, atol=1e-5)
        np.testing.assert_array_equal(
            [(p.offset_time, p.reflectivity, p.tag, p.line) for p in custom.points],
            np.c_[frame.time_offset_ns, frame.xyzi[:, 3], frame["tag"], frame["line"]],
        )

    imu = heard.messages(2)[-1]
    x, y, z = frames[1][heard.stamps(2)[-1]].linear_acceleration[0]
    assert vector(imu.linear_acceleration) == pytest.approx([y, -x, z], abs=1e-5)
    assert vector(imu.angular_velocity) == pytest.approx([0, 0, np.radians(10)], abs=0.02)
    assert (imu.header.frame_id, imu.orientation_covariance[0]) == ("front_imu", -1)

    scan = heard.messages(3)[-1]
    np.testing.assert_array_equal(scan.ranges, frames[2][heard.stamps(3)[-1]]["scan"])
    assert np.degrees([scan.angle_min, scan.angle_max]) == pytest.approx([-179.5, 179.5])

    poses = {each.child_frame_id: each.transform for each in heard.messages(5)[-1].transforms}
    assert vector(poses["front"].translation) == pytest.approx([1, 0, 0.5])
    assert vector(poses["front_imu"].translation) == pytest.approx([1.02326, -0.04165, 0.5284])
    assert [poses["front"].rotation.z, poses["front"].rotation.w] == pytest.approx([0.5**0.5] * 2)

    sensor = heard.messages(6)[-1].status[1]
    assert (sensor.name.split(": ")[1], sensor.level) == ("front", 0)
    assert {each.key: each.value for each in sensor.values}["model"] == "Avia"


def test_it_outlives_a_restart_and_converts_only_what_is_read(rig):
    capture = rig.capture(1)
    replay = ["--replay", capture, "--loop"]
    daemon = rig.daemon("[[sensor]]\nname = 'front'", *replay)
    options = ["--acceleration", "g", "--remap", "/livox/imu:=/imu/data"]
    running = bridge(
        rig, *options, env={**os.environ, "ROS_DOMAIN_ID": "7"}, stderr=subprocess.PIPE
    )
    heard = Subscriber(rig, [("/imu/data", IMU), DIAGNOSTICS], domain=7)
    eventually(lambda: min(heard.counts()) > 0)
    assert heard.messages(0)[0].linear_acceleration.z == pytest.approx(1, abs=0.02)
    daemon.kill()
    eventually(lambda: heard.counts() and heard.messages(1)[-1].status[0].level == 2)
    before = heard.counts()[0]
    rig.daemon("[[sensor]]\nname = 'front'\npose = { roll = 180 }", *replay)
    eventually(lambda: heard.counts()[0] > before + 100)
    assert heard.messages(0)[-1].linear_acceleration.z == pytest.approx(1, abs=0.02)
    running.terminate()
    assert b"front: converted PointCloud2=0 CustomMsg=0" in running.communicate(timeout=30)[1]
    assert running.returncode == 0


def test_it_stays_on_this_machine_until_told_otherwise(rig):
    near, far = rig.prefix, connect(rig, "192.168.7")
    rig.daemon("", "--replay", rig.capture(1, "--model", "mid-40"), "--loop")
    local = bridge(rig)
    here = Subscriber(rig, [("/livox/lidar", CLOUD)])
    rig.prefix = far
    there = Subscriber(rig, [("/livox/lidar", CLOUD)])
    rig.prefix = near
    eventually(lambda: here.counts()[0] > 40)
    assert there.counts() == [0]
    local.terminate()
    bridge(rig, "--network", "wire")
    eventually(lambda: there.counts()[0] > 10)


@pytest.mark.parametrize(
    ("model", "ros_model", "count"), [("pinhole", "plumb_bob", 5), ("fisheye", "equidistant", 4)]
)
def test_depth_goes_out_as_an_image_with_its_camera_info(rig, model, ros_model, count):
    frames = collect(rig, "view")
    config = """stream = [{ name = 'view', camera = 'cam' }]
        [[camera]]
        name = 'cam'
        size = [161, 91]
        intrinsics = { fx = 100, fy = 101, cx = 80, cy = 45 }
        distortion = [-0.125, 0, 0, 0]"""
    rig.daemon(f"{config}\nmodel = '{model}'", "--replay", rig.capture(1), "--loop")
    bridge(rig)
    topics = [
        ("/livox/camera_view/depth", "sensor_msgs/msg/Image"),
        ("/livox/camera_view/camera_info", "sensor_msgs/msg/CameraInfo"),
        ("/tf_static", "tf2_msgs/msg/TFMessage"),
    ]
    heard = Subscriber(rig, topics)
    eventually(lambda: min(heard.counts()[:2]) > 5 and heard.counts()[2])
    image, info = heard.messages(0)[3], heard.messages(1)[3]
    assert (image.encoding, image.step, image.header.frame_id) == ("32FC1", 644, "cam_optical")
    depth = image.data.view("<f4").reshape(image.height, image.width)
    np.testing.assert_array_equal(depth, frames[heard.stamps(0)[3]]["depth"])
    assert (info.width, info.height, list(info.d)) == (161, 91, [-0.125, 0, 0, 0, 0][:count])
    assert info.distortion_model == ros_model
    assert list(info.k) == [100, 0, 80, 0, 101, 45, 0, 0, 1]
    poses = {each.child_frame_id: each.transform for each in heard.messages(2)[-1].transforms}
    turn = poses["cam_optical"].rotation
    assert np.array(vector(turn)) / turn.w == pytest.approx([-1, 1, -1])
