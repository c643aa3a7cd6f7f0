"""Pictures of frames, read by OpenCV."""

import cv2
import numpy as np
import pytest


@pytest.mark.parametrize(("model", "is_along_x"), [("mid-360", True), ("avia", False)])
def test_a_full_circle_is_seen_along_x_wherever_its_points_lie(rig, model, is_along_x):
    def axes_with(yaw):
        capture = rig.capture(0.2, "--model", model, "--pose", "5,3,0,0,0,0")
        config = rig.config(f"sensor = [{{ pose = {{ yaw = {yaw} }} }}]")
        rig.run("lidard", "convert", capture, rig.folder / "a.png", *config)
        corner = cv2.imread(str(rig.folder / "a.png"))[540:, :200]
        x_axis = (corner == (76, 76, 255)).all(axis=2)
        assert x_axis.sum() > 20
        return x_axis

    assert np.array_equal(axes_with(0), axes_with(100)) == is_along_x
