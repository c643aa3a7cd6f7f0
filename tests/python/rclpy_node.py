"""rclpy_node.py listen|graph|talk ...: a real ROS 2 node, which prints one JSON value at its end.

listen TOPIC COUNT  the stamps of so many clouds, taken with the sensor-data QoS
graph NODE TOPIC    the nodes, and that node's type hashes by type, once it has that topic
talk TOPIC BYTES    publishes clouds of that size at 10 Hz, with the stamps 1, 2, 3 and so on
"""

import array
import json
import sys
import time

import rclpy
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import PointCloud2


def spin_until(node, condition, seconds):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        rclpy.spin_once(node, timeout_sec=0.1)


def listen(node, topic, count):
    stamps = []

    def take(cloud):
        stamps.append(cloud.header.stamp.sec * 10**9 + cloud.header.stamp.nanosec)

    node.create_subscription(PointCloud2, topic, take, qos_profile_sensor_data)
    spin_until(node, lambda: len(stamps) >= int(count), 30 + int(count) / 5)
    return stamps


def graph(node, name, topic):
    def topics():
        if name not in node.get_node_names():
            return {}
        return dict(node.get_publisher_names_and_types_by_node(name, "/"))

    spin_until(node, lambda: topic in topics(), 30)
    publishers = [each for of in topics() for each in node.get_publishers_info_by_topic(of)]
    hashes = {each.topic_type: str(each.topic_type_hash) for each in publishers}
    return {"nodes": node.get_node_names(), "hashes": hashes}


def talk(node, topic, size):
    publisher = node.create_publisher(PointCloud2, topic, 10)
    cloud = PointCloud2(data=array.array("B", bytes(int(size))))

    def send():
        cloud.header.stamp.nanosec += 1
        publisher.publish(cloud)

    node.create_timer(0.1, send)
    rclpy.spin(node)


rclpy.init()
job = {"listen": listen, "graph": graph, "talk": talk}[sys.argv[1]]
print(json.dumps(job(rclpy.create_node(sys.argv[1]), *sys.argv[2:])))
