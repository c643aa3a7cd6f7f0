#include "shm_protocol/names.hpp"

#include <algorithm>
#include <filesystem>
#include <stdexcept>

namespace lidard {
namespace {

bool is_alphanumeric(char c) {
  return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

bool is_name(std::string_view name, std::string_view punctuation) {
  return !name.empty() && name.size() <= max_name_length && is_alphanumeric(name.front()) &&
         std::ranges::all_of(name,
                             [&](char c) { return is_alphanumeric(c) || punctuation.contains(c); });
}

void check_name(const std::string& what, std::string_view name, std::string_view punctuation) {
  if (!is_name(name, punctuation)) {
    throw std::invalid_argument(quote(name) + " is not a valid " + what + " name: use 1 to " +
                                std::to_string(max_name_length) + " letters, digits and " +
                                quote(punctuation) + ", starting with a letter or digit");
  }
}

std::string escape(std::string_view text, bool (*is_unsafe)(unsigned char)) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string result;
  for (const char c : text) {
    if (const auto byte = static_cast<unsigned char>(c); is_unsafe(byte)) {
      result += {'\\', 'x', digits[byte / 16], digits[byte % 16]};
    } else {
      result += c;
    }
  }
  return result;
}

constexpr std::string_view stream_punctuation = "_-.";

}  // namespace

void check_instance_name(std::string_view name) { check_name("instance", name, "_-"); }

void check_camera_name(std::string_view name) { check_name("camera", name, "_-"); }

void check_stream_name(std::string_view name) { check_name("stream", name, stream_punctuation); }

std::string quote(std::string_view text) {
  return '"' +
         escape(text, [](unsigned char byte) { return byte < ' ' || byte > '~' || byte == '"'; }) +
         '"';
}

std::string one_line(std::string_view text) {
  return escape(text, [](unsigned char byte) { return byte < ' ' || byte == 127; });
}

std::string segment_name(std::string_view instance, std::string_view stream) {
  return "lidard." + std::string(instance) + '.' + std::string(stream);
}

std::string draft_name(std::string_view instance, std::string_view stream,
                       std::uint64_t generation) {
  return segment_name(instance, ".draft." + std::string(stream) + '.' + std::to_string(generation));
}

std::string segment_path(std::string_view name) { return "/dev/shm/" + std::string(name); }

std::vector<std::string> name_endings(std::string_view instance) {
  const std::string prefix = segment_name(instance, "");
  std::vector<std::string> endings;
  for (const auto& entry : std::filesystem::directory_iterator(segment_path(""))) {
    if (const std::string name = entry.path().filename(); name.starts_with(prefix)) {
      endings.push_back(name.substr(prefix.size()));
    }
  }
  std::ranges::sort(endings);
  return endings;
}

std::vector<std::string> stream_names(std::string_view instance) {
  std::vector<std::string> names = name_endings(instance);
  std::erase_if(names, [](const std::string& name) { return !is_name(name, stream_punctuation); });
  return names;
}

std::string point_stream_name(const std::string& text) {
  check_stream_name(text);
  if (text.ends_with(".imu") || text.size() + 4 > max_name_length) {
    throw std::invalid_argument("must leave room for the IMU stream's name: at most " +
                                std::to_string(max_name_length - 4) +
                                " characters, and not ending in \".imu\"");
  }
  return text;
}

}  // namespace lidard
