"""Captures as people make, join and damage them, through convert and --replay."""

import gzip
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from captures import (
    ETHERNET,
    RAW_IP,
    SECOND,
    Converted,
    read_pcap,
    write_lvx2,
    write_pcap,
    write_pcapng,
)

ALL = "[[stream]]\nname = 'all'\n"
LISTED = "sensor = [{ address = '127.0.0.2' }, { address = '127.0.0.3' }]\n"


def replay(rig, path, config=LISTED + ALL):
    """Gives the exit status, and the points of each stream. It has the usual short grace time."""
    (rig.folder / "replay.toml").write_text(config)
    options = [
        "--config",
        rig.folder / "replay.toml",
        "--device",
        "host",
        "--instance",
        rig.instance,
    ]
    status, said = rig.attempt("lidard", *options, "--replay", *path, "--speed", 20)
    totals = re.findall(r"(\S+): in total .*points=(\d+)", said)
    return status, {name: int(points) for name, points in totals}


def expect_every_point(rig, whole, inputs):
    for stream in (None, "all"):
        wanted = Converted(rig, [whole], LISTED + ALL, stream).cloud()
        assert_array_equal(Converted(rig, inputs, LISTED + ALL, stream).cloud(), wanted)
    status, points = replay(rig, inputs)
    assert (status, points["all"], points["127.0.0.2"] + points["127.0.0.3"]) == (
        0,
        *[len(wanted)] * 2,
    )


@pytest.mark.parametrize("sim", [[], ["--time", "ptp"], ["--time", "pps"], ["--model", "mid-360"]])
@pytest.mark.parametrize("step_s", [-3600, -0.7, -0.15, -0.02, 0.03, 0.45, 2.3, 86400])
def test_every_point_is_kept_across_a_step_of_the_hosts_clock(rig, step_s, sim):
    whole = rig.capture(0.8, "--count", 2, "--jitter-ms", 2, *sim)
    packets = sorted(read_pcap(whole), key=lambda packet: packet.ns)
    half = len(packets) * 4 // 7
    packets[half:] = [packet.later(int(step_s * SECOND)) for packet in packets[half:]]
    expect_every_point(rig, whole, [write_pcap(rig.folder / "step.pcap", packets)])


@pytest.mark.parametrize("gap_s", [0, 86400])
def test_every_point_is_kept_where_pieces_are_joined_out_of_order(rig, gap_s):
    whole = rig.capture(1.8, "--count", 2)
    packets = read_pcap(whole)
    third = len(packets) // 3
    last = [packet.later(gap_s * SECOND) for packet in packets[2 * third :]]
    joined = packets[third : 2 * third] + packets[:third] + last
    expect_every_point(rig, whole, [write_pcap(rig.folder / "joined.pcap", joined)])


@pytest.mark.parametrize("order", [[0, 2, 1, 3], [1, 0, 2, 3], [3, 2, 1, 0]])
def test_every_point_is_kept_where_short_pieces_are_swapped(rig, order):
    whole = rig.capture(0.6, "--count", 2)
    packets = read_pcap(whole)
    size = len(packets) // 4 + 1
    joined = [packet for k in order for packet in packets[k * size : (k + 1) * size]]
    expect_every_point(rig, whole, [write_pcap(rig.folder / "joined.pcap", joined)])


def test_pieces_that_overlap_a_little_give_each_point_once(rig):
    whole = rig.capture(0.6, "--count", 2)
    packets = read_pcap(whole)
    joined = write_pcap(rig.folder / "joined.pcap", packets[:2000] + packets[1500:])
    assert_array_equal(Converted(rig, [joined]).cloud(), Converted(rig, [whole]).cloud())


@pytest.mark.parametrize("start", range(4, 40, 7))
def test_a_replay_keeps_the_first_points_of_a_sensor_that_starts_at_a_frames_end(rig, start):
    packets = read_pcap(rig.capture(0.35, "--count", 2))
    end = next(k for k, p in enumerate(packets) if p.ns // 10**8 > packets[200].ns // 10**8)
    late = [p for k, p in enumerate(packets) if p.ip[15] == 2 or k >= end - start]
    path = write_pcap(rig.folder / "late.pcap", late)
    expect_every_point(rig, path, [path])


def test_interfaces_whose_clocks_differ_lose_no_point(rig):
    whole = rig.capture(0.2, "--count", 2)
    packets = [p.later(37 * SECOND * (p.ip[15] - 2)) for p in read_pcap(whole)]
    apart = Converted(rig, [write_pcap(rig.folder / "apart.pcap", packets)], LISTED)
    assert_array_equal(apart.cloud(), Converted(rig, [whole], LISTED).cloud())


def test_ip_fragments_and_a_file_that_is_no_capture_are_errors_that_cost_nothing_else(rig):
    whole = rig.capture(0.2, "--count", 2)
    (rig.folder / "zeros.pcap").write_bytes(bytes(4096))
    converted = Converted(rig, [whole, rig.folder / "zeros.pcap"])
    assert (converted.status, "zeros.pcap is not a pcap" in converted.said) == (1, True)
    assert converted.points.tobytes() == Converted(rig, [whole]).points.tobytes()
    packets = [
        p._replace(ip=p.ip[:6] + b"\x20" + p.ip[7:1276]) if p.has_points and p.ip[15] == 3 else p
        for p in read_pcap(whole)
    ]
    converted = Converted(rig, [write_pcap(rig.folder / "split.pcap", packets)])
    assert converted.status == 1
    assert re.search(r"(499|500) datagrams in \S+ are split into IP fragments", converted.said)


def test_several_files_are_one_capture_in_the_order_of_their_times(rig):
    whole = rig.capture(1, "--count", 2)
    packets = read_pcap(whole)
    cuts = [(3001, None), (0, 777), (777, 3001)]
    pieces = [write_pcap(rig.folder / f"{a}.pcap", packets[a:b]) for a, b in cuts]
    (rig.folder / "empty.pcap").touch()
    for stream in (None, "all"):
        wanted = Converted(rig, [whole], ALL, stream)
        got = Converted(rig, [*pieces, rig.folder / "empty.pcap"], ALL, stream)
        assert (got.status, got.frames) == (0, wanted.frames)
        assert got.points.tobytes() == wanted.points.tobytes()
    assert replay(rig, pieces) == replay(rig, [whole])


def test_every_form_of_a_capture_gives_the_same_points(rig):
    whole = rig.capture(0.5, "--count", 2)
    wanted = Converted(rig, [whole], ALL, "all").cloud()
    zipped = rig.folder / "in.gz"
    zipped.write_bytes(gzip.compress(whole.read_bytes(), 1))
    subprocess.run(["zstd", "-q", whole], check=True)
    interfaces = [(105, 100, 6), (RAW_IP, 65535, 9), (ETHERNET, 262144, 128 + 20)]
    spread = [(packet.ip[15] - 1, packet) for packet in read_pcap(whole)]
    mixed = write_pcapng(rig.folder / "in.pcapng", interfaces, spread)
    for path in (whole, zipped, rig.folder / "in.pcap.zst", mixed):
        converted = Converted(rig, [path], ALL, "all")
        assert_array_equal(converted.cloud(), wanted)
        assert "warning" not in converted.said
        with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as pipe:
            assert_array_equal(Converted(rig, ["-"], ALL, "all", stdin=pipe.stdout).cloud(), wanted)


def test_a_sensor_that_turns_up_late_in_a_pipe_joins_a_stream_of_all(rig):
    packets = read_pcap(rig.capture(1.6, "--count", 2))
    late = [p for p in packets if p.ip[15] == 2 or p.ns > packets[0].ns + 1.25 * SECOND]
    path = write_pcap(rig.folder / "late.pcap", late)
    with path.open("rb") as file:
        piped = Converted(rig, ["-"], ALL, "all", stdin=file)
    assert_array_equal(piped.cloud(), Converted(rig, [path], ALL, "all").cloud())


def test_what_was_read_before_unreadable_data_is_kept_and_the_status_is_1(rig):
    whole = rig.capture(0.5)
    packed = gzip.compress(whole.read_bytes(), 1)
    (rig.folder / "in.gz").write_bytes(packed + b"not gzip" + packed)
    converted = Converted(rig, [rig.folder / "in.gz"])
    assert converted.status == 1
    assert re.search(
        r"out.pcd is incomplete: cannot read \S+ after packet \d+: its gzip", converted.said
    )
    assert converted.points.tobytes() == Converted(rig, [whole]).points.tobytes()
    assert replay(rig, [rig.folder / "in.gz"], "")[0] == 1


def test_dropping_sound_datagrams_is_reported_and_the_status_is_1(rig):
    packets = [packet for packet in read_pcap(rig.capture(1)) if packet.has_points]
    packets.insert(650, packets.pop(400)._replace(ns=packets[649].ns))  # 100 ms late.
    path = write_pcap(rig.folder / "late.pcap", packets)
    assert Converted(rig, [path]).status == 0
    assert replay(rig, [path], "")[0] == 1
    assert replay(rig, [path], "grace_ms = 150")[0] == 0
    packets.insert(1750, packets.pop(505)._replace(ns=packets[1749].ns))  # 498 ms late.
    converted = Converted(rig, [write_pcap(path, packets)], ALL + "rate_hz = 100", "all")
    assert converted.status == 1
    assert "dropped 1 datagrams that come so far out of order" in converted.said


@pytest.mark.parametrize("clock", [["--time", "ptp"], ["--time", "ptp", "--time-offset", 5], []])
def test_two_units_at_one_address_are_reported(rig, clock):
    first = read_pcap(rig.capture(1, "--time", "ptp"))
    second = read_pcap(rig.capture(1, "--seed", 2, *clock))
    shift = first[0].ns - second[0].ns + 200_000
    if clock:  # Its stamps follow the host's clock.
        second = [
            p._replace(
                ip=p.ip[:38]
                + (int.from_bytes(p.ip[38:46], "little") + shift).to_bytes(8, "little")
                + p.ip[46:]
            )
            for p in second
        ]
    both = write_pcap(rig.folder / "both.pcap", sorted(first + [p.later(shift) for p in second]))
    assert "two units seem to send from its address" in Converted(rig, [both]).said
    said = rig.attempt("lidard", *rig.config(""), "--instance", rig.instance, "--replay", both)[1]
    assert "two units seem to send from its address" in said


def test_one_unit_on_a_bad_link_is_not_taken_for_two(rig):
    faults = [
        "--reorder",
        0.3,
        "--duplicate",
        0.1,
        "--loss",
        0.1,
        "--jitter-ms",
        5,
        "--clock-step",
        "1:-0.05",
    ]
    assert "two units" not in Converted(rig, [rig.capture(2, *faults)]).said


@pytest.mark.parametrize("order", [lambda p: p[2], lambda p: p[0], lambda p: -p[0]])
def test_lvx2_units_are_aligned_however_their_packages_are_grouped(rig, order):
    first = {1: 0, 2: 0, 3: 250}  # The last one joins in the middle of the third frame.
    frames = []
    for frame in range(5):
        numbers = range(104 * frame, 104 * frame + 104)
        packages = [
            (h, h * 7 * SECOND + k * 480_000, k) for h in first for k in numbers if k >= first[h]
        ]
        frames.append([package[:2] for package in sorted(packages, key=order)])
    path = write_lvx2(rig.folder / "in.lvx2", [(host, (0, 0, 0)) for host in first], frames)
    converted = Converted(rig, [path], ALL, "all")
    times = [converted.points["time"][converted.points["sensor"] == number] for number in range(3)]
    assert [len(each) // 96 for each in times] == [520, 520, 270]
    assert [each.min() - times[0].min() for each in times] == pytest.approx([0, 0, 0.12], abs=1e-4)


@pytest.mark.parametrize(
    ("heights", "applied", "warnings"),
    [
        ([0.5], [0.5], []),
        ([8], [8], ["metres"]),
        ([80, 0.75], [0.8, 0.75], ["centimetres", "metres"]),
    ],
)
def test_an_lvx2_position_that_may_be_in_either_unit_is_named(rig, heights, applied, warnings):
    units = [(host, (0, 0, z)) for host, z in enumerate(heights)]
    packages = [(host, k * 480_000) for k in range(20) for host, _ in units]
    converted = Converted(rig, [write_lvx2(rig.folder / "in.lvx2", units, [packages])])
    assert [
        converted.points["xyzi"][converted.points["sensor"] == n][0, 2] for n, _ in units
    ] == pytest.approx(applied)
    assert re.findall(r"\(0, 0, [\d.]+\), is taken as (\w+)", converted.said) == warnings


def test_an_lvx_file_is_read_on_where_bytes_are_missing(rig):
    frames = [[(1, k * 480_000) for k in range(104 * f, 104 * f + 104)] for f in range(5)]
    path = write_lvx2(rig.folder / "in.lvx2", [(1, (0, 0, 0))], frames)
    data = path.read_bytes()
    package = 92 + 24 + 50 * 1371
    path.write_bytes(data[:package] + data[package + 4096 :])
    converted = Converted(rig, [path])
    assert (converted.status, len(converted.points) // 96) == (0, 50 + 4 * 104)
    assert f"damaged, the first at offset {package}" in converted.said


def test_an_lvx2_file_that_lists_one_address_twice_is_reported(rig):
    units = [(1, (0, 0, 0)), (1, (0, 0, 0.5))]
    path = write_lvx2(rig.folder / "in.lvx2", units, [[(1, k * 480_000) for k in range(20)]])
    assert "lists two units at one address, 10.0.0.1" in Converted(rig, [path]).said


@pytest.mark.parametrize("name", ["{fram}.pcd", "{frame}-{Frame}.pcd", "{}.pcd", "x-{frame.pcd"])
def test_an_unknown_placeholder_is_refused(rig, name):
    status, said = rig.attempt("lidard", "convert", rig.capture(0.1), rig.folder / name)
    assert (status, "unknown placeholder" in said) == (2, True)
    assert not list(rig.folder.glob("*.pcd"))


def test_convert_does_not_replace_its_input(rig):
    path = rig.capture(0.1).rename(rig.folder / "in.pcd")
    before = path.read_bytes()
    assert rig.attempt("lidard", "convert", path, path)[0] == 2
    assert path.read_bytes() == before


def test_output_that_cannot_be_written_is_a_failure(rig):
    with open("/dev/full", "w") as full:
        status, said = rig.attempt("lidard", "devices", stdout=full)
    assert (status, "No space left on device" in said) == (1, True)


@pytest.mark.skipif("LIDARD_TEST_DATA" not in os.environ, reason="LIDARD_TEST_DATA is not set")
def test_the_first_releases_config_and_recording_give_their_points(rig):
    folder = Path(os.environ["LIDARD_TEST_DATA"]) / "released"
    recording, config = folder / "recording.pcap", folder / "lidard.toml"
    known = {"front": 49_856, "left": 49_834, "near": 48_809, "dense": 45_742}
    for stream, points in known.items():
        options = ["--config", config] if stream in ("near", "dense") else ["--device", "host"]
        out = rig.folder / "out.npz"
        status, said = rig.attempt(
            "lidard", "convert", recording, out, "--stream", stream, *options
        )
        assert (status, len(np.load(out)["xyzi"]), "warning" in said) == (0, points, False), said
    assert replay(rig, [recording], config.read_text()) == (0, known)


def test_a_save_across_a_restart_keeps_its_frames_and_fails(rig):
    out = rig.folder / "out.npz"
    words = ["--instance", rig.instance, "save", out, "--frames", 7]
    saver = rig.start("lidarctl", *words, stderr=subprocess.PIPE, text=True)
    assert "waiting" in saver.stderr.readline()
    capture = rig.capture(0.45)
    for _ in range(2):
        assert rig.daemon("", "--replay", capture).wait(60) == 0
    assert "the stream started anew 1 times" in saver.communicate(timeout=60)[1]
    assert (saver.returncode, len(np.load(out)["frame"])) == (1, 7)
