import asyncio
import contextlib
import itertools
import os
import select
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import lidard
from rig import ROOT, eventually

FRONT = "[[sensor]]\nname = 'front'\n"


@pytest.fixture
def reader(rig):
    rig.running = rig.daemon(FRONT)
    rig.sim()
    with lidard.Reader(instance=rig.instance) as opened:
        opened.read(30)
        yield opened


def test_kept_arrays_equal_the_converted_capture_after_the_daemon_has_gone(rig):
    capture = rig.capture(2)
    config = FRONT + "[[stream]]\nname = 'view'\nmesh = true\nscan = {}\nslots = 30"
    rig.run(
        "lidard", "convert", capture, rig.folder / "all.npz", *rig.config(config), "--stream=view"
    )
    joined = np.load(rig.folder / "all.npz")
    with lidard.Reader("view", rig.instance) as reader:
        daemon = rig.daemon(config, "--replay", capture)
        kept = [dict(frame) for frame in itertools.islice(reader, len(joined["frame"]))]
    assert daemon.wait(30) == 0
    assert joined["points"].sum() == len(joined["xyzi"]) > 300_000
    for name in kept[0]:
        starts = np.cumsum(joined["points"]) - joined["points"]
        parts = [f[name] + (at if name == "triangles" else 0) for f, at in zip(kept, starts)]
        np.testing.assert_array_equal(np.concatenate(parts), joined[name])
        assert joined[name].dtype == kept[0][name].dtype
        assert list(joined[name + "_rows"]) == [len(part) for part in parts]


def test_imu_status_and_streams(rig, reader):
    sample = lidard.Reader("front.imu", rig.instance).read(30)
    assert sample.linear_acceleration[0] == pytest.approx([0, 0, 9.81], abs=0.2)
    assert "xyzi" not in sample
    with pytest.raises(KeyError, match="xyzi"):
        sample["xyzi"]
    assert [s[:3] for s in lidard.streams(rig.instance)] == [
        ("front", "points", 10),
        ("front.imu", "imu", 200),
    ]
    eventually(lambda: lidard.status(rig.instance)["healthy"])
    assert reader.stream == "front"


def test_timeouts_tell_a_silent_sensor_from_no_daemon(rig):
    reader = lidard.Reader("front", rig.instance)
    with pytest.raises(lidard.NoDaemonError):
        reader.read(0.05)
    with pytest.raises(lidard.NoDaemonError):
        lidard.status(rig.instance)
    rig.daemon(FRONT)
    eventually(lambda: lidard.streams(rig.instance))
    with pytest.raises(TimeoutError, match="silent"):
        asyncio.run(reader.read_async(0.05))
    with pytest.raises(lidard.Error, match="not a valid stream name"):
        lidard.Reader("../x")


def test_other_threads_run_during_a_wait_and_closing_ends_it(rig):
    reader = lidard.Reader(instance=rig.instance)
    thread = threading.Thread(target=list, args=[reader], daemon=True)
    thread.start()

    def is_refused():
        try:
            return reader.stream
        except RuntimeError as error:
            return "in use" in str(error)

    eventually(is_refused)
    reader.close()
    thread.join(30)
    assert not thread.is_alive()


def test_ctrl_c_ends_a_wait(rig):
    script = (
        "import lidard, signal; signal.signal(2, signal.default_int_handler); "
        f"r = lidard.Reader(instance='{rig.instance}'); print(flush=True); r.read()"
    )
    process = rig.start(
        sys.executable, "-c", script, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    process.stdout.readline()
    time.sleep(0.2)
    process.send_signal(signal.SIGINT)
    assert b"KeyboardInterrupt" in process.communicate(timeout=30)[1]


def test_python_exits_cleanly_while_daemon_threads_read(rig, reader):
    script = f"""
import lidard, threading, time
def run(use):
    reader = lidard.Reader("front.imu", "{rig.instance}")
    while True:
        use(reader)
class SlowExit:
    def __del__(self, sleep=time.sleep):
        sleep(0.3)
slow = SlowExit()
for use in (lidard.Reader.read, lambda r: r.view(lambda _: time.sleep(0.001), latest=True)):
    threading.Thread(target=run, args=[use], daemon=True).start()
time.sleep(0.2)
"""
    rig.run(sys.executable, "-c", script)


def test_a_view_is_read_only_and_neither_kept_nor_torn_unnoticed(rig, reader):
    assert reader.view(lambda frame: (frame.xyzi.flags.writeable, frame.xyzi.shape[1])) == (
        False,
        4,
    )
    with pytest.raises(RuntimeError, match="only during the call"):
        reader.view(lambda frame: frame)["tag"]

    def outlast_the_ring(frame):
        eventually(lambda: lidard.streams(rig.instance)[0].frames > frame.sequence + 10)

    with pytest.raises(lidard.TornError):
        reader.view(outlast_the_ring)

    kept = []
    with pytest.raises(RuntimeError, match="was kept"):
        reader.view(lambda frame: kept.append(frame.xyzi))
    rig.running.terminate()
    rig.running.wait()
    with pytest.raises(RuntimeError, match="still alive"):
        reader.read(0)
    reader.close()
    assert np.isfinite(kept[0][:100]).all()  # Still mapped.


def test_two_tasks_cannot_wait_on_one_reader(rig):
    async def both(reader):
        await asyncio.gather(reader.read_async(30), reader.read_async(30))

    with pytest.raises(RuntimeError, match="in use"):
        asyncio.run(both(lidard.Reader(instance=rig.instance)))


def test_blocking_and_asyncio_readers_outlive_a_crash(rig, reader):
    async def until_restarted():
        with lidard.Reader(instance=rig.instance) as other:
            await other.read_async(30)
            rig.running.kill()
            rig.running.wait()
            rig.daemon(FRONT)
            async for frame in other:
                if frame.restarted:
                    return frame

    frame = asyncio.run(asyncio.wait_for(until_restarted(), 60))
    assert frame.sequence == 0
    assert any(reader.read(30).generation == frame.generation for _ in range(20))


def test_the_descriptor_is_readable_while_frames_are_unread(rig):
    reader = lidard.Reader(instance=rig.instance)
    assert select.select([reader], [], [], 0.1)[0] == []
    rig.daemon("", "--replay", rig.capture(0.45))
    sequences = []
    while len(sequences) < 5:
        assert select.select([reader], [], [], 30)[0]
        time.sleep(0.25)  # So that frames queue up.
        try:
            sequences.append(reader.read(0).sequence)
        except TimeoutError:
            continue
    assert sequences == [0, 1, 2, 3, 4]
    with pytest.raises(TimeoutError):
        reader.read(0)
    assert select.select([reader], [], [], 0.1)[0] == []


@pytest.mark.usefixtures("reader")
@pytest.mark.parametrize(
    "command", [[sys.executable, ROOT / "client_lib/examples/nearest.py"], ["centroid"]]
)
def test_examples(rig, command):
    process = rig.start(*command, rig.instance, stdout=subprocess.PIPE)
    assert len(process.communicate(timeout=60)[0].splitlines()) == 10
    assert process.returncode == 0


@pytest.mark.usefixtures("reader")
def test_watch_on_a_terminal_redraws_in_place(rig):
    main, side = os.openpty()
    rig.start("lidarctl", "--instance", rig.instance, "watch", "--count", 3, stdout=side)
    os.close(side)
    shown = b""
    with contextlib.suppress(OSError):
        while select.select([main], [], [], 30)[0]:
            shown += os.read(main, 65536)
    assert 'points of "front"' in shown.decode()
    assert "from above, x up, to 25 m" in shown.decode()
    assert b"\x1b[22F" in shown
