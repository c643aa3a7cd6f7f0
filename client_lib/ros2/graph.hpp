// What ROS 2 needs, beyond DDS, to show a node and the types of its topics.
#pragma once

#include <array>
#include <string>

#include "client_lib/ros2/cdr.hpp"

namespace lidard::ros2 {

inline constexpr std::string_view graph_topic = "ros_discovery_info";
inline constexpr std::string_view graph_type = "rmw_dds_common/ParticipantEntitiesInfo";

/// Type hashes came with Iron, and so did a shorter id in the graph's messages.
enum class Era { humble, iron_and_later };

using Guid = std::array<std::uint8_t, 16>;

/// The user data of a writer, for a type such as "sensor_msgs/Imu".
std::string announce_type_hash(std::string_view type);

/// Of the node that has a reader with that user data.
Era era_of(std::string_view user_data);

/// Says that a participant is one node, which has those writers.
Message describe_node(const Guid& participant, const std::string& name,
                      std::span<const Guid> writers, Era era);

}  // namespace lidard::ros2
