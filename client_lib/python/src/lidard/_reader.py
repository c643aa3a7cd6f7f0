"""Reading one stream, by blocking or with asyncio."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Callable
from typing import TypeVar

from . import _core
from ._core import Frame

Result = TypeVar("Result")


class NoDaemonError(TimeoutError):
    """No running daemon had the stream when the time was up."""


class TornError(_core.Error):
    """The daemon overwrote the frame during a view, so the result is void."""


class Reader:
    """Follows a stream across the daemon's restarts. The daemon may start later.

    Without a stream it takes the first point stream. Iterating, also with `async for`, gives each
    frame in turn until the reader is closed. A reader belongs to one thread or task at a time.
    """

    def __init__(
        self, stream: str | None = None, instance: str | None = None, *, trusted_uid: int = 0
    ) -> None:
        self._reader = _core.Reader(stream or "", instance or "", trusted_uid)
        self._instance = instance or "default"
        self._stop_waiting: Callable[[], None] | None = None

    @property
    def stream(self) -> str | None:
        """None until a reader that was opened without a stream has found one."""
        return self._reader.stream() or None

    def read(self, timeout: float | None = None, *, latest: bool = False) -> Frame:
        """Waits for a frame, and gives a copy whose arrays stay right for good.

        With `latest` it skips to the newest. After `timeout` seconds it raises TimeoutError.
        """
        status, frame = self._reader.read(timeout, latest)
        if status:
            raise self._failure(status)
        return frame

    def view(
        self,
        visit: Callable[[Frame], Result],
        timeout: float | None = None,
        *,
        latest: bool = False,
    ) -> Result:
        """Calls `visit` with a frame whose read-only arrays lie in the ring, and gives its result.

        Raises TornError if the daemon overwrote them meanwhile, and RuntimeError if one is kept.
        """
        result: Result
        status, result = self._reader.view(visit, timeout, latest)
        if status:
            raise self._failure(status)
        return result

    async def read_async(self, timeout: float | None = None, *, latest: bool = False) -> Frame:
        """As `read`. Cancelling it loses no frame."""
        loop = asyncio.get_running_loop()
        deadline = math.inf if timeout is None else loop.time() + timeout
        await asyncio.sleep(0)  # A reader that is behind must not starve other tasks.
        while True:
            if self._stop_waiting:
                raise RuntimeError("the reader is in use; each task needs its own")
            status, frame = self._reader.read(0, latest)
            if not status:
                return frame
            if loop.time() >= deadline:
                raise self._failure(status)
            await self._readable(loop, min(deadline, loop.time() + 60))

    def fileno(self) -> int:
        """For select and event loops: readable while `read(0)` may give a frame."""
        return self._reader.fd()

    def close(self) -> None:
        """Frames that were read stay valid."""
        if self._stop_waiting:
            self._stop_waiting()
        self._reader.close()

    def __enter__(self) -> Reader:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Reader:
        return self

    def __next__(self) -> Frame:
        try:
            return self.read()
        except ValueError:
            if self._reader.is_closed():
                raise StopIteration from None
            raise

    def __aiter__(self) -> Reader:
        return self

    async def __anext__(self) -> Frame:
        try:
            return await self.read_async()
        except ValueError:
            if self._reader.is_closed():
                raise StopAsyncIteration from None
            raise

    async def _readable(self, loop: asyncio.AbstractEventLoop, deadline: float) -> None:
        fd = self.fileno()
        woken: asyncio.Future[None] = loop.create_future()

        def wake() -> None:
            if self._stop_waiting:
                self._stop_waiting = None
                loop.remove_reader(fd)
            if not woken.done():
                woken.set_result(None)

        self._stop_waiting = wake
        loop.add_reader(fd, wake)
        timer = loop.call_at(deadline, wake)
        try:
            await woken
        finally:
            timer.cancel()
            wake()

    def _failure(self, status: int) -> Exception:
        stream = repr(self.stream) if self.stream else "a point stream"
        if status == _core.TORN:
            return TornError(f"a frame of {stream} was overwritten during the view")
        if status == _core.NO_DAEMON:
            return NoDaemonError(f"no running lidard of instance {self._instance!r} has {stream}")
        return TimeoutError(f"the stream {stream} is silent")
