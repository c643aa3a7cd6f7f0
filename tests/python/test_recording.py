"""What a recording keeps, what it deletes, and what its pieces and joins give."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

import lidard
from captures import SECOND, Converted, read_pcap, write_pcap
from rig import eventually

ALL = "[[stream]]\nname = 'all'\n"


def vehicle(z=100):
    """Its order is neither that of the names nor that of the addresses."""
    return f"""sensor = [
        {{ name = 'top', address = '127.0.0.3', serial = 'SIMULATED000021', pose = {{ z = {z} }} }},
        {{ name = 'front', address = '127.0.0.2' }}]\n"""


def replay(rig, inputs, config, *more):
    options = [*rig.config(config), "--instance", rig.instance, "--speed", 50]
    return rig.attempt("lidard", *options, "--replay", *inputs, *more)


def record(rig, capture, config, name="drive"):
    status, said = replay(rig, [capture], config, "--record", rig.folder / f"{name}.pcap")
    assert status == 0, said
    return sorted(rig.folder.glob(f"{name}*.pcap"))


def heights(converted, number):
    """Of that sensor's points, to the nearest 100 m."""
    return (converted.points["xyzi"][converted.points["sensor"] == number, 2] / 100).round() * 100


def test_any_piece_has_the_names_poses_and_numbers_of_the_whole(rig):
    capture = rig.capture(2.5, "--count", 2)
    packets = read_pcap(record(rig, capture, vehicle())[0])
    for first, last in [(1, 6000), (2001, 8000), (6000, None), (-7, None)]:
        piece = write_pcap(rig.folder / "piece.pcap", packets[first:last])
        data = write_pcap(
            rig.folder / "data.pcap", [p for p in packets[first:last] if not p.is_list]
        )
        for stream in (None, "all"):
            converted = Converted(rig, [piece], ALL, stream)
            assert converted.numbering == {"top": 0, "front": 1}
            assert set(heights(converted, 0)) == {100}
            assert "warning" not in converted.said
        if last:
            assert_array_equal(converted.cloud(), Converted(rig, [data], vehicle()).cloud())
    assert "no list of sensors is with them" in Converted(rig, [data]).said


def test_the_files_of_a_recording_give_the_frames_of_what_was_recorded(rig):
    capture = rig.capture(1, "--count", 2)
    files = record(rig, capture, "record_file_mb = 1\n" + vehicle())
    assert len(files) > 5
    for stream in (None, "all"):
        wanted = Converted(rig, [capture], vehicle() + ALL, stream)
        got = Converted(rig, files[::-1], ALL, stream)
        assert (got.status, got.frames) == (0, wanted.frames)
        assert got.points.tobytes() == wanted.points.tobytes()
    swapped = "sensor = [{ address = '127.0.0.2' }, { address = '127.0.0.3' }]"
    for file in files:
        assert Converted(rig, [file]).numbering == {"top": 0, "front": 1}
        assert Converted(rig, [file], swapped).numbering == {"127.0.0.2": 0, "127.0.0.3": 1}


@pytest.mark.parametrize("gap_s", [0, -60, 60])
def test_each_list_of_a_join_holds_from_where_it_stands(rig, gap_s):
    packets = read_pcap(rig.capture(1, "--count", 2))
    halves = [packets[:2600], [packet.later(gap_s * SECOND) for packet in packets[2600:]]]
    files = [
        record(rig, write_pcap(rig.folder / "half.pcap", half), vehicle(z), f"at{z}")[0]
        for half, z in zip(halves, (100, 200))
    ]
    counts = [len(heights(Converted(rig, [file]), 0)) for file in files]
    # After a jump, even a piece that starts between two lists is right.
    second = read_pcap(files[1])[1 if gap_s else 0 :]
    joined = write_pcap(rig.folder / "joined.pcap", read_pcap(files[0]) + second)
    for stream in (None, "all"):
        converted = Converted(rig, [joined], ALL, stream)
        assert converted.status == 0
        assert list(heights(converted, 0)) == [100] * counts[0] + [200] * counts[1]
    again = Converted(rig, record(rig, joined, ALL, "again"))
    assert_array_equal(again.cloud(), converted.cloud())


@pytest.mark.parametrize(("second", "name"), [("front", "front"), ("top", "127.0.0.2")])
def test_two_recordings_that_are_merged_by_time_keep_their_lists(rig, second, name):
    capture = rig.capture(2.2, "--count", 2)
    entries = [
        "'top', address = '127.0.0.3', pose = { z = 100 }",
        f"'{second}', address = '127.0.0.2', pose = {{ z = 200 }}",
    ]
    files = [
        record(rig, capture, f"sensor = [{{ name = {entry} }}]", f"part{k}")[0]
        for k, entry in enumerate(entries)
    ]
    # The first recording's first list leads.
    first, *others = read_pcap(files[0]) + read_pcap(files[1])
    merged = [first, *sorted(others, key=lambda packet: packet.ns)]
    converted = Converted(rig, [write_pcap(rig.folder / "merged.pcap", merged)])
    assert converted.numbering == {"top": 0, name: 1}
    assert [set(heights(converted, number)) for number in (0, 1)] == [{100}, {200}]
    assert len(converted.points) == len(Converted(rig, [capture]).points)
    assert ("two units named top" in converted.said) == (second == "top")


def test_a_piece_takes_no_list_of_the_recording_before_it_without_a_word(rig):
    packets = read_pcap(rig.capture(1.2, "--count", 2))
    first, second = (
        read_pcap(record(rig, write_pcap(rig.folder / "half.pcap", half), vehicle(z), f"at{z}")[0])
        for half, z in [(packets[:3000], 100), (packets[3000:], 200)]
    )

    def last_height(before, after):
        converted = Converted(rig, [write_pcap(rig.folder / "joined.pcap", before + after)])
        z = converted.points["xyzi"][:, 2]
        return round(z[len(z) * 4 // 5 :].max(), -2), "no list of sensors" in converted.said

    assert last_height(first[:-100], second[200:]) == (200, False)
    assert last_height(first, [packet.later(60 * SECOND) for packet in second[20:-1]]) == (
        100,
        True,
    )
    assert last_height(first, [packet.later(60 * SECOND) for packet in packets]) == (0, False)


def test_a_config_that_lists_sensors_by_serial_works_with_a_recording(rig):
    capture = rig.capture(1.5, "--count", 2)
    packets = read_pcap(record(rig, capture, vehicle())[0])
    piece = write_pcap(rig.folder / "piece.pcap", packets[1:])
    # The second has no serial in the recording, so its name decides.
    config = """sensor = [{ name = 'roof', serial = 'simulated00002' },
        { name = 'front', serial = 'SIMULATED000011', pose = 'unit' }]\n"""
    wanted = Converted(rig, [capture], vehicle())
    for stream in (None, "all"):
        assert_array_equal(Converted(rig, [piece], config + ALL, stream).cloud(), wanted.cloud())
    status, said = replay(rig, [piece], config + ALL)
    assert status == 0
    assert re.search(f"all: in total .*points={len(wanted.points)} ", said)


def test_a_replay_gives_a_stream_of_all_its_sensors_in_order_from_the_first_frame(rig):
    capture = rig.capture(0.35, "--count", 2)
    files = record(rig, capture, vehicle())
    daemon = rig.daemon(ALL + "window_ms = 1000", "--replay", *files)
    with lidard.Reader("all", rig.instance) as reader:
        frames = [reader.read(timeout=30)]
        while frames[-1].points < len(Converted(rig, files).points):
            frames.append(reader.read(timeout=30))
    assert [bytes(row).rstrip(b"\0") for row in frames[-1]["sensor_name"]] == [b"top", b"front"]
    assert daemon.wait(30) == 0


def test_a_replay_neither_records_by_the_config_nor_deletes(rig):
    capture = rig.capture(1)
    config = f"record = '{rig.folder}/drive.pcap'\nrecord_total_mb = 1\n"
    files = record(rig, capture, config)
    assert_array_equal(Converted(rig, files).cloud(), Converted(rig, [capture]).cloud())
    before = {file: file.read_bytes() for file in files}
    assert replay(rig, files, config)[0] == 0
    assert {file: file.read_bytes() for file in rig.folder.glob("drive*")} == before
    more = record(rig, files[0], config)
    assert {file: file.read_bytes() for file in more[: len(files)]} == before


@pytest.fixture
def disk(rig):
    """A file system of 10 MB at rig.folder/disk for later programs. Gives its path from outside."""
    if subprocess.run(["unshare", "--mount", "true"]).returncode != 0:
        pytest.skip("needs the right to make namespaces")
    folder = rig.folder / "disk"
    folder.mkdir()
    script = f"mount -t tmpfs -o size=10240000 none {folder}; echo; exec sleep 600"
    holder = rig.start("/usr/bin/unshare", "--mount", "sh", "-ec", script, stdout=subprocess.PIPE)
    assert holder.stdout.readline()
    rig.prefix = ["nsenter", "--mount", "--target", holder.pid]
    return Path(f"/proc/{holder.pid}/root{folder}")


def record_live(rig, config):
    port = f"{rig.subnet}.1:56001"
    rig.sim("--send-to", port, "--duration", 60)
    return rig.daemon(f"record = '{rig.folder}/disk/drive.pcap'\n{config}", "--listen", port)


def free_bytes(folder):
    space = os.statvfs(folder)
    return space.f_bavail * space.f_frsize


def problems(rig):
    try:
        return json.dumps(lidard.status(rig.instance)["problems"])
    except lidard.NoDaemonError:
        return ""


def test_a_replay_that_fills_the_disk_says_so_and_fails(rig, disk):
    status, said = replay(rig, [rig.capture(4)], "", "--record", rig.folder / "disk/drive.pcap")
    written = re.search(r"incomplete: it has (\d+) datagrams, .*nearly full", said)
    assert status == 1
    assert sum(not p.is_list for p in read_pcap(disk / "drive.pcap")) == int(written[1])


def test_without_a_total_recording_stops_short_of_a_full_disk_with_an_error(rig, disk):
    daemon = record_live(rig, "record_file_mb = 1")
    eventually(lambda: "recording stopped" in problems(rig))
    assert not lidard.status(rig.instance)["healthy"]
    assert 500_000 <= free_bytes(disk) < 600_000
    assert (disk / "drive.pcap").exists()
    daemon.terminate()
    assert daemon.wait(30) == 0


def test_with_a_total_a_full_disk_evicts_and_passes_over_what_cannot_be_deleted(rig, disk):
    daemon = record_live(rig, "record_total_mb = 10000")
    eventually((disk / "drive.pcap").exists)
    first = rig.folder / "disk/drive.pcap"
    rig.run("/usr/bin/mount", "--bind", first, first)
    eventually((disk / "drive_part000006.pcap").exists)
    assert problems(rig) == "[]"
    daemon.terminate()
    assert daemon.wait(30) == 0
    assert free_bytes(disk) >= 500_000
    assert (disk / "drive.pcap").exists()
    assert not (disk / "drive_part000001.pcap").exists()
    assert len(list(disk.iterdir())) >= 4
