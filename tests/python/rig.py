"""The programs of the build, run under an instance and addresses that no other test uses."""

import contextlib
import os
import random
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
BIN = ROOT / "build/bin"


DEVICES = ["host", os.environ.get("LIDARD_TEST_DEVICE", "opencl")]


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.02)
    return result


class Rig:
    def __init__(self, folder):
        self.folder = folder
        self.instance = f"test-{random.getrandbits(32)}"
        self.subnet = f"127.{random.randint(1, 250)}.{random.randint(0, 255)}"
        self.prefix = []  # Enters a network namespace.
        self.processes = []

    def start(self, program, *arguments, **options):
        command = ["setpriv", "--pdeathsig", "KILL", BIN / program, *arguments]
        process = subprocess.Popen([str(word) for word in self.prefix + command], **options)
        self.processes.append(process)
        return process

    def run(self, program, *arguments):
        assert self.start(program, *arguments).wait(120) == 0

    def attempt(self, program, *arguments, **options):
        """Gives the exit status, and what the program said."""
        process = self.start(program, *arguments, stderr=subprocess.PIPE, text=True, **options)
        said = process.communicate(timeout=120)[1]
        return process.returncode, said

    def config(self, text, device="host"):
        path = self.folder / "lidard.toml"
        path.write_text("grace_ms = 400\n" + text)
        return ["--config", path, "--device", device]

    def daemon(self, config="", *arguments):
        place = ["--instance", self.instance, "--address", f"{self.subnet}.1"]
        return self.start("lidard", *place, *self.config(config), *arguments)

    def sim(self, *arguments, host=2):
        place = ["--address", f"{self.subnet}.{host}", "--announce-to", f"{self.subnet}.1"]
        return self.start("lidar-sim", *place, *arguments)

    def capture(self, seconds, *arguments):
        path = self.folder / "in.pcap"
        self.run("lidar-sim", "--pcap", path, "--duration", seconds, *arguments)
        return path

    def isolate(self):
        """Moves later programs to a new network with no route out, if that is allowed."""
        if subprocess.run(["unshare", "--net", "true"]).returncode != 0:
            return False
        self.prefix = []
        script = "ip link set lo up; echo; exec sleep 600"
        holder = self.start("/usr/bin/unshare", "--net", "sh", "-c", script, stdout=subprocess.PIPE)
        holder.stdout.readline()
        self.prefix = ["nsenter", "--net", "--target", holder.pid]
        return True

    def close(self):
        for process in reversed(self.processes):
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(5)
            process.kill()
        for path in Path("/dev/shm").glob(f"lidard.{self.instance}[.+]*"):
            path.unlink()
