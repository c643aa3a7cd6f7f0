"""The bridge, real ROS 2 nodes, and the networks that they run in."""

import json
import os
import subprocess
import threading
from pathlib import Path

import lidard
from rig import ROOT

DISTRIBUTIONS = ["jazzy", "kilted"]
PROFILE = ROOT / "packaging/fastdds-large-clouds.xml"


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


def start_node(rig, distribution, *arguments, profile=None):
    """The nodes of a rig share a /dev/shm of their own, as Fast DDS leaves files there."""
    shm = rig.folder / "shm"
    shm.mkdir(exist_ok=True)
    settings = {"ROS_HOME": str(rig.folder)}
    if profile:
        prefix = "FASTRTPS" if distribution == "jazzy" else "FASTDDS"
        settings[f"{prefix}_DEFAULT_PROFILES_FILE"] = str(profile)
    return rig.start(
        *["/usr/bin/unshare", "--mount", "sh", "-c", 'mount --bind "$0" /dev/shm; exec "$@"', shm],
        ROOT / f"build/venv-{distribution}/bin/python",
        Path(__file__).with_name("rclpy_node.py"),
        *arguments,
        env=os.environ | settings,
        stdout=subprocess.PIPE,
    )


def result_of(node):
    return json.loads(node.communicate(timeout=170)[0])
