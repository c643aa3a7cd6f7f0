// The step numbers are those of docs/ring-protocol.md.
#include "shm_protocol/input_ring.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>

#include "shm_protocol/names.hpp"

namespace lidard {

std::optional<InputRing> InputRing::open(const std::string& instance, const std::string& stream,
                                         std::span<const uid_t> owners) {
  const std::string name = segment_name(instance, stream);
  const std::string path = segment_path(name);
  struct stat file{};
  if (::lstat(path.c_str(), &file) != 0) {
    return std::nullopt;
  }
  // Segment::open would ask a name service, to put names in these two messages.
  if (!std::ranges::contains(owners, file.st_uid)) {
    throw std::runtime_error(
        path + " belongs to uid " + std::to_string(file.st_uid) +
        ", who is not trusted: remove it, or give that uid as owner in the config");
  }
  if (::access(path.c_str(), R_OK) != 0 && errno == EACCES) {
    throw_errno(
        "cannot read " + path + ", which needs the group with gid " + std::to_string(file.st_gid),
        EACCES);
  }
  std::optional<Segment> segment = Segment::open(name, file.st_uid);
  if (!segment || !segment->creator_is_alive()) {
    return std::nullopt;
  }
  const RingShape shape = checked_shape(*segment, name);
  return InputRing(std::move(*segment), shape);
}

void InputRing::read(std::size_t offset, std::span<std::byte> to) const {
  if (!segment_.read(offset, to)) {
    throw std::runtime_error("its ring has been cut short");
  }
  // The acquire order of R2 and R3, and the fence of R5.
  std::atomic_thread_fence(std::memory_order_acquire);
}

/// The kernel may copy a word in pieces. Such a mix of two marks can equal the old one only if it
/// was read before the writer's fence, so it does no harm.
template <class Value>
Value InputRing::read_value(std::size_t offset) const {
  Value value{};
  read(offset, std::as_writable_bytes(std::span(&value, 1)));
  return value;
}

bool InputRing::writer_is_present() const {
  return segment_.creator_is_alive() &&
         read_value<std::uint32_t>(offsetof(RingHeader, closed)) == 0;
}

std::uint64_t InputRing::published() const {
  return read_value<std::uint64_t>(offsetof(RingHeader, published));  // R2
}

bool InputRing::is_in_its_slot(std::uint64_t sequence) const {
  return read_value<std::uint64_t>(sizeof(RingHeader) +
                                   sequence % shape_.slot_count * sizeof(SlotLock)) ==
         complete_mark(sequence);
}

std::size_t InputRing::slot_at(std::uint64_t sequence) const {
  return shape_.slots_at + sequence % shape_.slot_count * shape_.slot_bytes;
}

bool InputRing::read_outline(std::uint64_t sequence, Outline& outline) const {
  if (!is_in_its_slot(sequence)) {  // R3
    return false;
  }
  read(slot_at(sequence), std::as_writable_bytes(std::span(&outline, 1))  // R4
                              .first(std::min<std::size_t>(sizeof(outline), shape_.slot_bytes)));
  if (!is_in_its_slot(sequence)) {  // R5
    return false;
  }
  if (!is_sound(outline, shape_.slot_bytes)) {
    throw std::runtime_error("frame " + std::to_string(sequence) +
                             " of its ring has a corrupt section table");
  }
  return true;
}

bool InputRing::read_section(std::uint64_t sequence, const lidard_section& section,
                             std::span<std::byte> to) const {
  read(slot_at(sequence) + section.offset, to.first(section.bytes));
  return is_in_its_slot(sequence);  // R5
}

}  // namespace lidard
