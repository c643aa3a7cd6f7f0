// How instances and streams map to names in shared memory.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lidard {

inline constexpr std::string_view default_instance = "default";
/// These take a stream's place in a name, and no stream can be called so.
inline constexpr std::string_view health_stream = ".health";
inline constexpr std::string_view lock_stream = ".lock";

inline constexpr std::size_t max_name_length = 63;

/// Each throws std::invalid_argument, with the rule, unless the name is safe as part of a file
/// name.
void check_instance_name(std::string_view name);
void check_stream_name(std::string_view name);
void check_camera_name(std::string_view name);

/// Gives back a name that a sensor or a point stream may have. Throws std::invalid_argument.
std::string point_stream_name(const std::string& text);

/// In quotes, with every byte that is not printable ASCII as \xNN, for messages.
std::string quote(std::string_view text);
/// For a whole message, which may hold pieces of a file: only control characters become \xNN.
std::string one_line(std::string_view text);

std::string segment_name(std::string_view instance, std::string_view stream);

/// The name under which a segment is prepared.
std::string draft_name(std::string_view instance, std::string_view stream,
                       std::uint64_t generation);

/// Where Linux keeps a POSIX shared-memory object.
std::string segment_path(std::string_view name);

/// What follows the instance in the name of each of its files, in name order.
std::vector<std::string> name_endings(std::string_view instance);

/// Every stream of the instance that has a segment, live or not, in name order.
std::vector<std::string> stream_names(std::string_view instance);

}  // namespace lidard
