"""Prints the nearest point of each of ten frames. Usage: nearest.py [INSTANCE]"""

import sys

import numpy as np

import lidard

with lidard.Reader(instance=sys.argv[1] if len(sys.argv) > 1 else None) as reader:
    for _ in range(10):
        frame = reader.read(timeout=10)
        nearest = np.linalg.norm(frame.xyzi[:, :3], axis=1).min(initial=np.inf)
        print(f"{frame.points} points, the nearest at {nearest:.2f} m")
