"""The bridge, always in a network of the test's own."""

import os
import subprocess
import time

import numpy as np
import pytest

from rig import eventually
from ros_rig import bridge, collect, connect
from ros_subscriber import Subscriber

CLOUD = "sensor_msgs/msg/PointCloud2"
IMU = "sensor_msgs/msg/Imu"
CUSTOM = "livox_ros_driver2/msg/CustomMsg"
DIAGNOSTICS = ("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
CONFIG = """
sensor = [{ name = 'front', pose = { x = 1, z = 0.5, yaw = 90 } }]
stream = [{ name = 'flat-view', scan = { bearings = 360 } }]
"""


pytestmark = pytest.mark.usefixtures("own_network")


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
    frame = frames[2][heard.stamps(3)[-1]]
    is_free = np.isnan(frame["scan"]) & (frame["scan_seen"] == 1)
    np.testing.assert_array_equal(scan.ranges, np.where(is_free, np.inf, frame["scan"]))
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


def test_an_empty_frame_gives_no_cloud_and_a_scan_that_is_free_where_the_sensor_looks(rig):
    config = """sensor = [{ name = 'front', model = 'Avia' }]
        stream = [{ name = 'near', range_m = [0.25, 0.5], scan = { bearings = 360 } }]"""
    rig.daemon(config, "--replay", rig.capture(1), "--loop")
    bridge(rig)
    topics = [
        ("/livox/lidar_near", CLOUD),
        ("/livox/custom_near", CUSTOM),
        ("/livox/lidar_front", CLOUD),
        ("/livox/scan_near", "sensor_msgs/msg/LaserScan"),
    ]
    heard = Subscriber(rig, topics)
    eventually(lambda: min(heard.counts()[2:]) > 25)
    assert heard.counts()[:2] == [0, 0]
    [scan] = heard.messages(3, 5, 6)
    assert (scan.range_min, scan.range_max) == (0.25, 0.5)
    expected = np.where(np.abs(np.arange(360) - 179.5) < 35.2, np.inf, np.nan)
    np.testing.assert_array_equal(scan.ranges, expected)


@pytest.mark.parametrize(
    ("main", "frame_id", "up"),
    [
        (["all"], "all_under_imu", [0, 0, 1]),
        (["side"], "side_imu", [0, 1, 0]),
        (["side", "under.imu"], "side_under_imu", [0, 1, 0]),
    ],
)
def test_the_main_cloud_has_one_imu_on_its_own_axes(rig, main, frame_id, up):
    rig.daemon(f"""stream = [{{ name = 'all' }}]
        sensor = [{{ name = 'plain', address = '{rig.subnet}.2' }},
                  {{ name = 'under', address = '{rig.subnet}.3', pose = {{ roll = 180 }} }},
                  {{ name = 'side', address = '{rig.subnet}.4', pose = {{ roll = 90 }} }}]""")
    for host, (model, roll) in enumerate([("mid-40", 0), ("mid-360l", 180), ("mid-360l", 90)], 2):
        identity = ["--model", model, "--serial", f"SIMULATED0000{host}1"]
        rig.sim(*identity, "--pose", f"0,0,0,{roll},0,0", host=host)
    bridge(rig, "--acceleration", "g", "--main", *main)
    heard = Subscriber(rig, [("/livox/imu", IMU), ("/tf_static", "tf2_msgs/msg/TFMessage")])
    eventually(lambda: heard.counts()[0] > 300 and heard.counts()[1])
    for imu in heard.messages(0):
        assert imu.header.frame_id == frame_id
        assert vector(imu.linear_acceleration) == pytest.approx(up, abs=0.03)
    assert frame_id in [each.child_frame_id for each in heard.messages(1)[-1].transforms]


def test_a_streams_problem_is_in_the_json_the_metrics_and_the_diagnostics(rig):
    capture = rig.capture(1, "--model", "mid-40")
    rig.daemon("stream = [{ name = 'v', deskew = true }]", "--replay", capture, "--loop")
    bridge(rig)
    heard = Subscriber(rig, [DIAGNOSTICS])

    def stream_status():
        statuses = heard.messages(0)[-1].status if heard.counts()[0] else []
        return next((each for each in statuses if each.name.endswith(": v") and each.level), None)

    status = eventually(stream_status)
    assert status.level == 1
    assert "without deskewing" in status.message
    for option, text in (
        ("--json", '"name":"not deskewed"'),
        ("--prometheus", 'stream="v",name="not deskewed",severity="warning"} 1'),
    ):
        words = ["--instance", rig.instance, "status", option]
        assert (
            text in rig.start("lidarctl", *words, stdout=subprocess.PIPE, text=True).stdout.read()
        )


def test_a_node_of_humble_gets_the_graph_with_its_own_longer_ids(rig):
    bridge(rig)
    graph = ("ros_discovery_info", "rmw_dds_common/msg/ParticipantEntitiesInfo")
    heard = Subscriber(rig, [graph])
    eventually(lambda: heard.counts()[0])
    [node] = heard.messages(0)[0].node_entities_info_seq
    assert node.node_name == "lidard_" + rig.instance.replace("-", "_")
    assert [len(each.data) for each in node.writer_gid_seq] == [24, 24]
