"""Reads the LiDAR frames that the lidard daemon publishes in shared memory."""

from ._core import Error, Frame
from ._daemon import Stream, status, streams
from ._reader import NoDaemonError, Reader, TornError

__all__ = ["Error", "Frame", "NoDaemonError", "Reader", "Stream", "TornError", "status", "streams"]
