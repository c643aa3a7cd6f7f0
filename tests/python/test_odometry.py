import itertools

import numpy as np
from kiss_icp.config import load_config
from kiss_icp.kiss_icp import KissICP

import lidard


def test_kiss_icp_follows_the_simulated_path_within_two_percent(rig):
    speed, turn = 2, np.radians(30)
    capture = rig.capture(16, "--model", "mid-360", "--drive", speed, "--turn", 30)
    with lidard.Reader(instance=rig.instance) as reader:
        rig.daemon("", "--replay", capture, "--speed", 2)
        frames = list(itertools.islice(reader, 159))

    config = load_config(None)
    config.data.max_range = 40
    config.mapping.voxel_size = 0.4
    odometry = KissICP(config)
    path, times = [], []
    for frame in frames:
        offsets = frame.time_offset_ns.astype(float)
        odometry.register_frame(frame.xyzi[:, :3].astype(float), offsets / offsets[-1])
        path.append(odometry.last_pose[:3, 3].copy())
        times.append((frame.start_sensor_ns + offsets[-1]) / 1e9)

    elapsed = np.array(times) - times[0]
    truth = (
        speed
        / turn
        * np.stack([np.sin(turn * elapsed), 1 - np.cos(turn * elapsed), 0 * elapsed], 1)
    )
    share = np.linalg.norm(np.array(path) - truth, axis=1).max() / (speed * elapsed[-1])
    print(f"the worst error is {share:.2%} of the path")
    assert share < 0.02
