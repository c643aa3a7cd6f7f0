"""Times reads of the stream "bench", in turn with plain copies of as many bytes from its ring."""

import mmap
import statistics
import sys
import time

import numpy as np

import lidard

reader = lidard.Reader("bench", sys.argv[1])
size = sum(array.nbytes for array in dict(reader.read(5)).values())
with open(f"/dev/shm/lidard.{sys.argv[1]}.bench", "rb") as file:
    ring = np.frombuffer(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ), np.uint8)
slots = ring[4096:].reshape(9, -1)
target = memoryview(np.ones(size, np.uint8))
copies, reads = [], []
for _ in range(200):
    source = memoryview(slots[reader.view(lambda frame: frame.sequence, 5, latest=True) % 9, :size])
    time.sleep(0.001)
    start = time.perf_counter_ns()
    target[:] = source
    copies.append(time.perf_counter_ns() - start)
    time.sleep(0.009)
    start = time.perf_counter_ns()
    xyzi = reader.read(5, latest=True).xyzi
    reads.append(time.perf_counter_ns() - start)
print(f"{statistics.median(copies) / 1e3:9.1f}{statistics.median(reads) / 1e3:9.1f}")
