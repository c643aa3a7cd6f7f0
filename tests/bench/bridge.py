"""The ROS 2 bridge's CPU for one Avia, with Fast DDS subscribers in a network of their own."""

import sys
import tempfile
import time
from pathlib import Path

from rig import Rig, eventually
from ros_subscriber import Subscriber

CLOUD = ("/livox/lidar", "sensor_msgs/msg/PointCloud2")
CUSTOM = ("/livox/lidar", "livox_ros_driver2/msg/CustomMsg")
IMU = ("/livox/imu", "sensor_msgs/msg/Imu")


def cpu_seconds(process):
    tasks = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


def measure(rig, topics, seconds):
    if not rig.isolate():
        sys.exit("the bridge's benchmark needs the right to make namespaces")
    rig.daemon()
    rig.sim()
    bridge = rig.start("lidard-ros2", "--instance", rig.instance)
    heard = Subscriber(rig, topics)
    eventually(lambda: min(heard.counts(), default=1) > 0)
    time.sleep(1)
    counts, cpu = heard.counts(), cpu_seconds(bridge)
    time.sleep(seconds)
    share = (cpu_seconds(bridge) - cpu) / seconds
    rates = [round((now - before) / seconds) for now, before in zip(heard.counts(), counts)]
    names = ", ".join(kind.split("/")[-1] for _, kind in topics) or "no subscriber"
    print(f"{names:<32}{100 * share:5.2f}% of a core; messages a second: {rates}")


print("lidard-ros2 with one Avia:")
for topics in ([], [CLOUD], [CLOUD, CUSTOM], [IMU], [CLOUD, CUSTOM, IMU]):
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(Path(folder))
        try:
            measure(rig, topics, float(sys.argv[1]))
        finally:
            rig.close()
