"""The bridge with the real rclpy of each distribution."""

import pytest
from rosbags.typesys import Stores, get_typestore

from rig import eventually
from ros_rig import DISTRIBUTIONS, PROFILE, bridge, collect, connect, result_of, start_node
from ros_subscriber import TYPES

pytestmark = [
    pytest.mark.usefixtures("own_network"),
    pytest.mark.parametrize("distribution", DISTRIBUTIONS),
]


def test_the_bridge_is_a_node_and_announces_each_types_hash(rig, distribution):
    config = """stream = [{ name = 'view', camera = 'cam', scan = {} }]
        camera = [{ name = 'cam', size = [16, 9], intrinsics = { fx = 9 } }]"""
    rig.daemon(config, "--replay", rig.capture(1), "--loop")
    bridge(rig)
    name = "lidard_" + rig.instance.replace("-", "_")
    last_topic = "/livox/camera_view/camera_info"
    graph = result_of(start_node(rig, distribution, "graph", name, last_topic))
    assert name in graph["nodes"]
    assert len(graph["hashes"]) == 8
    standard = get_typestore(Stores.ROS2_JAZZY)
    for kind, announced in graph["hashes"].items():
        assert announced == (TYPES if "livox" in kind else standard).hash_rihs01(kind), kind


@pytest.mark.parametrize("profile", [None, PROFILE])
def test_a_best_effort_subscriber_gets_a_haps_clouds(rig, distribution, profile):
    frames = collect(rig, "hap")
    rig.daemon("[[sensor]]\nname = 'hap'", "--replay", rig.capture(1, "--model", "hap"), "--loop")
    bridge(rig)
    eventually(lambda: frames)
    connect(rig, "192.168.7")  # Later than the bridge, and the only address that the node names.
    stamps = result_of(start_node(rig, distribution, "listen", "/livox/lidar", 20, profile=profile))
    # How few are lost depends on the machine's load, and is for the benchmark to say.
    assert len(stamps) >= 20
    assert set(stamps[:-1]) <= set(frames)
