"""Fast DDS subscriptions, decoded by the rosbags package."""

import struct

from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from rig import BIN

TYPES = get_typestore(Stores.ROS2_HUMBLE)
for package in ("livox_ros_driver2", "livox_interfaces"):
    point = (
        "uint32 offset_time,float32 x,float32 y,float32 z,uint8 reflectivity,uint8 tag,uint8 line"
    )
    cloud = "std_msgs/Header header,uint64 timebase,uint32 point_num,uint8 lidar_id,uint8[3] rsvd"
    for name, fields in (("CustomPoint", point), ("CustomMsg", cloud + ",CustomPoint[] points")):
        TYPES.register(get_types_from_msg(fields.replace(",", "\n"), f"{package}/msg/{name}"))


class Subscriber:
    def __init__(self, rig, subscriptions, domain=0):
        """Each subscription is a topic and a type, such as ("/a", "sensor_msgs/msg/Imu")."""
        self.subscriptions = subscriptions
        self.received = [[] for _ in subscriptions]
        self.path = rig.folder / f"messages-{len(rig.processes)}"
        self.done = 0
        names = []
        for topic, kind in subscriptions:
            names += [
                "rt" + topic if topic.startswith("/") else topic,
                kind.replace("/msg/", "::msg::dds_::") + "_",
            ]
        # Fast DDS leaves files in shared memory when it is ended.
        script = 'mount -t tmpfs shm /dev/shm; exec "$0" "$@"'
        with self.path.open("wb") as out:
            command = ["/usr/bin/unshare", "--mount", "sh", "-c", script, BIN / "dds-subscriber"]
            self.process = rig.start(*command, domain, *names, stdout=out)

    def counts(self):
        with self.path.open("rb") as file:
            file.seek(self.done)
            while len(head := file.read(8)) == 8:
                index, size = struct.unpack("II", head)
                if len(data := file.read(size)) < size:
                    break
                self.received[index].append(data)
                self.done = file.tell()
        return [len(each) for each in self.received]

    def messages(self, index, first=0, end=None):
        kind = self.subscriptions[index][1]
        return [TYPES.deserialize_cdr(data, kind) for data in self.received[index][first:end]]

    def stamps(self, index):
        pairs = (struct.unpack_from("<iI", data, 4) for data in self.received[index])
        return [seconds * 10**9 + nanoseconds for seconds, nanoseconds in pairs]
