"""What a daemon says of itself."""

from __future__ import annotations

import json
from typing import Any, Literal, NamedTuple

from . import _core
from ._reader import NoDaemonError


class Stream(NamedTuple):
    name: str
    kind: Literal["points", "imu"]
    rate_hz: float
    frames: int


def streams(instance: str | None = None, *, trusted_uid: int = 0) -> list[Stream]:
    """The live streams; none if no daemon is running."""
    return [Stream(*row) for row in _core.streams(instance or "", trusted_uid)]


def status(instance: str | None = None, *, trusted_uid: int = 0) -> dict[str, Any]:
    """The document of `lidarctl status --json`. Raises NoDaemonError if there is none."""
    report = _core.health(instance or "", trusted_uid)
    if report is None:
        raise NoDaemonError(f"no lidard is running as instance {instance or 'default'!r}")
    text, is_stale = report
    health: dict[str, Any] = json.loads(text)
    if is_stale:
        health.update(healthy=False, summary="lidard has stopped answering")
    return health
