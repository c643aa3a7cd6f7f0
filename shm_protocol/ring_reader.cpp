// The step numbers are those of docs/ring-protocol.md.
#include "shm_protocol/ring_reader.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "shm_protocol/futex.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

bool fits(const RingShape& shape, std::size_t bytes) {
  return shape.slot_count >= 2 && shape.slot_count <= max_ring_slots &&
         shape.slots_at >= sizeof(RingHeader) + shape.slot_count * sizeof(SlotLock) &&
         shape.slots_at <= bytes && shape.slot_bytes >= sizeof(lidard_frame_header) &&
         shape.slot_bytes <= (bytes - shape.slots_at) / shape.slot_count &&
         (shape.slots_at | shape.slot_bytes) % LIDARD_SECTION_ALIGNMENT == 0;
}

}  // namespace

RingShape checked_shape(const Segment& segment, const std::string& name) {
  RingShape shape{};
  segment.read(0, std::as_writable_bytes(std::span(&shape, 1)));
  if (shape.magic == ring_magic && shape.version != ring_version) {
    throw std::runtime_error(segment_path(name) + " has layout version " +
                             std::to_string(shape.version) + " and this library reads version " +
                             std::to_string(ring_version) + ": use the daemon's own liblidard");
  }
  if (shape.magic != ring_magic || !fits(shape, segment.size())) {
    throw std::runtime_error(segment_path(name) + " has a corrupt header: restart lidard");
  }
  return shape;
}

std::optional<RingReader> RingReader::open(const std::string& instance, const std::string& stream,
                                           std::optional<uid_t> trusted) {
  const std::string name = segment_name(instance, stream);
  std::optional<Segment> segment = Segment::open(name, trusted);
  if (!segment || !segment->creator_is_alive()) {
    return std::nullopt;
  }
  const RingShape shape = checked_shape(*segment, name);
  segment->map();
  return RingReader(stream, std::move(*segment), shape);
}

RingReader::RingReader(std::string stream, Segment segment, const RingShape& shape)
    : stream_(std::move(stream)),
      segment_(std::move(segment)),
      header_(reinterpret_cast<const RingHeader*>(segment_.bytes().data())),
      steps_(*header_, {reinterpret_cast<const SlotLock*>(header_ + 1), shape.slot_count}),
      shape_(shape) {}

bool RingReader::writer_is_present() const {
  return !steps_.is_closed() && segment_.creator_is_alive();
}

bool RingReader::sleep(std::uint32_t wake_count, Nanos timeout) const {
  return futex_wait(header_->wake, wake_count, timeout);
}

const std::byte* RingReader::begin(std::uint64_t sequence, Outline& outline) const {
  if (!steps_.begin_read(sequence)) {
    return nullptr;
  }
  const std::byte* slot =
      segment_.bytes().data() + shape_.slots_at + sequence % shape_.slot_count * shape_.slot_bytes;
  std::memcpy(&outline.header, slot, sizeof(outline.header));  // R4
  const std::size_t table_bytes =
      std::min({outline.header.section_count * sizeof(lidard_section), sizeof(outline.table),
                shape_.slot_bytes - sizeof(outline.header)});
  std::memcpy(outline.table.data(), slot + sizeof(outline.header), table_bytes);
  if (!is_intact(sequence)) {
    return nullptr;
  }
  if (!is_sound(outline, shape_.slot_bytes)) {
    throw std::runtime_error("frame " + std::to_string(sequence) + " of " + quote(stream_) +
                             " has a corrupt section table");
  }
  return slot;
}

std::vector<RingReader> open_all_rings(const std::string& instance, std::optional<uid_t> trusted) {
  std::vector<RingReader> rings;
  for (const std::string& stream : stream_names(instance)) {
    if (std::optional<RingReader> ring = RingReader::open(instance, stream, trusted)) {
      rings.push_back(std::move(*ring));
    }
  }
  std::ranges::stable_sort(rings, {}, [](const RingReader& ring) { return ring.shape().order; });
  return rings;
}

}  // namespace lidard
