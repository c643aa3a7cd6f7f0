"""ros_loss.py CLOUDS DISTRIBUTION BUSY_CORES default|profile: prints two shares, in %.

They are of a HAP's clouds that a best-effort rclpy subscriber loses: from the bridge, and from an
rclpy publisher of clouds of the same size. The daemon runs in both cases.
"""

import sys
import tempfile
import threading
from pathlib import Path

import lidard
from rig import Rig, eventually
from ros_rig import PROFILE, bridge, result_of, start_node

POINT_BYTES = 26


def measure(rig, clouds, distribution, busy_cores, profile):
    if not rig.isolate():
        sys.exit("the bridge's benchmark needs the right to make namespaces")
    rig.daemon("", "--replay", rig.capture(5, "--model", "hap"), "--loop")
    sizes = {}

    def follow():
        for frame in lidard.Reader(instance=rig.instance):
            sizes[frame.start_host_ns] = frame.points * POINT_BYTES

    threading.Thread(target=follow, daemon=True).start()
    eventually(lambda: len(sizes) > 5)
    for _ in range(busy_cores):
        rig.start("/bin/sh", "-c", "while :; do :; done")

    def listen(publisher):
        words = ["listen", "/livox/lidar", clouds]
        stamps = result_of(start_node(rig, distribution, *words, profile=profile))
        publisher.terminate()
        return stamps

    stamps = listen(bridge(rig))
    sent = sum(stamps[0] <= each <= stamps[-1] for each in list(sizes))
    numbers = listen(start_node(rig, distribution, "talk", "/livox/lidar", max(sizes.values())))
    theirs = len(numbers) / (numbers[-1] - numbers[0] + 1) if numbers else 0
    return 100 * (1 - len(stamps) / sent), 100 * (1 - theirs)


with tempfile.TemporaryDirectory() as folder:
    rig = Rig(Path(folder))
    try:
        profile = PROFILE if sys.argv[4] == "profile" else None
        print(*measure(rig, int(sys.argv[1]), sys.argv[2], int(sys.argv[3]), profile))
    finally:
        rig.close()
