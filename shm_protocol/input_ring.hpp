#pragma once

#include "shm_protocol/ring_reader.hpp"

namespace lidard {

/// Reads a ring that another process writes for the daemon. It copies with system calls and maps
/// nothing, so nothing that the owner does to the file can kill or block the daemon.
class InputRing {
 public:
  /// Nothing unless a live writer has the segment. Throws if that one cannot be read, or belongs to
  /// none of `owners`.
  static std::optional<InputRing> open(const std::string& instance, const std::string& stream,
                                       std::span<const uid_t> owners);

  const RingShape& shape() const { return shape_; }

  // These throw if the file has been cut short.

  bool writer_is_present() const;
  std::uint64_t published() const;

  /// False if the frame has been overwritten. Throws if its outline is whole and yet unsound.
  bool read_outline(std::uint64_t sequence, Outline& outline) const;

  /// Copies the start of a section of that outline. False if the frame has been overwritten.
  bool read_section(std::uint64_t sequence, const lidard_section& section,
                    std::span<std::byte> to) const;

 private:
  InputRing(Segment segment, const RingShape& shape)
      : segment_(std::move(segment)), shape_(shape) {}

  template <class Value>
  Value read_value(std::size_t offset) const;
  void read(std::size_t offset, std::span<std::byte> to) const;
  bool is_in_its_slot(std::uint64_t sequence) const;
  std::size_t slot_at(std::uint64_t sequence) const;

  Segment segment_;
  RingShape shape_;
};

}  // namespace lidard
