from collections.abc import Callable, Iterator
from typing import Any, Final, Literal

import numpy as np
from numpy.typing import NDArray

NO_DAEMON: int
TIMEOUT: int
TORN: int

class Error(RuntimeError): ...

class Frame:
    sequence: Final[int]
    generation: Final[int]
    start_sensor_ns: Final[int]
    start_host_ns: Final[int]
    received_host_ns: Final[int]
    points: Final[int]
    datagrams: Final[int]
    lost_datagrams: Final[int]
    dropped_frames: Final[int]
    epoch: Final[int]
    flags: Final[int]
    time_source: Final[int]
    sensor_status: Final[int]
    time_sync: Final[int]
    missing_sensors: Final[int]
    filtered_points: Final[int]
    deskew_offset_ns: Final[int]
    image_offset_ns: Final[int]
    total_datagrams: Final[int]
    missed: Final[int]
    restarted: Final[bool]
    new_epoch: Final[bool]
    partial: Final[bool]
    deskewed: Final[bool]
    has_image: Final[bool]
    xyzi: Final[NDArray[np.float32]]
    time_offset_ns: Final[NDArray[np.uint32]]
    angular_velocity: Final[NDArray[np.float32]]
    linear_acceleration: Final[NDArray[np.float32]]
    def __getitem__(self, name: str, /) -> NDArray[Any]: ...
    def __iter__(self) -> Iterator[str]: ...
    def keys(self) -> list[str]: ...

class Reader:
    def __init__(self, stream: str, instance: str, trusted_uid: int, /) -> None: ...
    def stream(self) -> str: ...
    def fd(self) -> int: ...
    def close(self) -> None: ...
    def is_closed(self) -> bool: ...
    def read(self, timeout: float | None, latest: bool, /) -> tuple[int, Frame]: ...
    def view(
        self, visit: Callable[[Frame], Any], timeout: float | None, latest: bool, /
    ) -> tuple[int, Any]: ...

def streams(
    instance: str, trusted_uid: int, /
) -> list[tuple[str, Literal["points", "imu"], float, int]]: ...
def health(instance: str, trusted_uid: int, /) -> tuple[str, bool] | None: ...
