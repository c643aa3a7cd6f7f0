#pragma once

#include <lidard/frame.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>

namespace lidard {

/// Typed access to a frame that someone else owns.
class FrameView {
 public:
  FrameView() = default;
  explicit FrameView(const lidard_frame& frame) : frame_(frame) {}

  /// False before the first read and after one that gave no frame. Then there is no header.
  explicit operator bool() const { return frame_.header != nullptr; }

  const lidard_frame_header& header() const { return *frame_.header; }
  std::uint64_t missed() const { return frame_.missed; }
  bool restarted() const { return frame_.restarted != 0; }

  std::span<const lidard_section> sections() const {
    return {frame_.sections, *this ? frame_.header->section_count : 0};
  }

  /// For the C API.
  const lidard_frame& raw() const { return frame_; }

  /// Empty if there is no section of this name and element type.
  template <class Element>
  std::span<const Element> section(const char* name) const {
    const lidard_section* found = lidard_find_section(&frame_, name);
    if (found == nullptr || found->type != type_of<Element>()) {
      return {};
    }
    return {reinterpret_cast<const Element*>(frame_.data + found->offset),
            found->bytes / sizeof(Element)};
  }

  std::span<const lidard_point> points() const { return section<lidard_point>("xyzi"); }
  std::span<const std::uint32_t> time_offsets_ns() const {
    return section<std::uint32_t>("time_offset_ns");
  }
  std::span<const std::uint8_t> tags() const { return section<std::uint8_t>("tag"); }
  std::span<const std::uint8_t> lines() const { return section<std::uint8_t>("line"); }
  /// Empty unless the stream merges several sensors.
  std::span<const std::uint8_t> sensors() const { return section<std::uint8_t>("sensor"); }
  /// Empty if there is no such row.
  std::string_view sensor_name(std::size_t sensor) const {
    const auto names = section<std::uint8_t>("sensor_name");
    const char* name =
        sensor < names.size() / 64 ? reinterpret_cast<const char*>(&names[sensor * 64]) : "";
    return {name,
            static_cast<std::size_t>(std::find(name, name + (*name == 0 ? 0 : 64), 0) - name)};
  }

  /// Empty unless the stream has a mesh. Three values to a point, and three indices to a triangle.
  std::span<const float> normals() const { return section<float>("normals"); }
  std::span<const std::uint32_t> triangles() const { return section<std::uint32_t>("triangles"); }

 protected:
  lidard_frame frame_{};

 private:
  template <class Element>
  static constexpr lidard_type type_of() {
    if constexpr (std::is_same_v<Element, std::uint8_t>) {
      return LIDARD_UINT8;
    } else if constexpr (std::is_same_v<Element, std::uint32_t>) {
      return LIDARD_UINT32;
    } else {
      static_assert(std::is_same_v<Element, float> || std::is_same_v<Element, lidard_point>);
      return LIDARD_FLOAT32;
    }
  }
};

}  // namespace lidard
