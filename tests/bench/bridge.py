"""bridge.py SECONDS TYPE,... SIM_ARGUMENT...: prints the ROS 2 bridge's CPU, in % of a core.

Fast DDS subscribers take those types, in a network of their own.
"""

import sys
import tempfile
import time
from pathlib import Path

from rig import Rig, eventually
from ros_subscriber import Subscriber

TOPICS = {
    "PointCloud2": ("/livox/lidar", "sensor_msgs/msg/PointCloud2"),
    "CustomMsg": ("/livox/lidar", "livox_ros_driver2/msg/CustomMsg"),
    "Imu": ("/livox/imu", "sensor_msgs/msg/Imu"),
}


def cpu_seconds(process):
    tasks = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


def measure(rig, seconds, types, sim_arguments):
    if not rig.isolate():
        sys.exit("the bridge's benchmark needs the right to make namespaces")
    rig.daemon()
    rig.sim(*sim_arguments)
    bridge = rig.start("lidard-ros2", "--instance", rig.instance)
    heard = Subscriber(rig, [TOPICS[name] for name in types.split(",") if name != "none"])
    eventually(lambda: min(heard.counts(), default=1) > 0)
    time.sleep(1)
    counts, cpu = heard.counts(), cpu_seconds(bridge)
    time.sleep(seconds)
    share = (cpu_seconds(bridge) - cpu) / seconds
    if any(now - before < 8 * seconds for now, before in zip(heard.counts(), counts)):
        sys.exit("the subscribers got too few messages")
    return 100 * share


with tempfile.TemporaryDirectory() as folder:
    rig = Rig(Path(folder))
    try:
        print(measure(rig, float(sys.argv[1]), sys.argv[2], sys.argv[3:]))
    finally:
        rig.close()
