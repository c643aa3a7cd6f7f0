#include "shm_protocol/ring_writer.hpp"

#include <cstring>
#include <random>

#include "shm_protocol/futex.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

std::size_t slots_at(const RingSpec& spec) {
  return round_up(sizeof(RingHeader) + spec.slot_count * sizeof(SlotLock), page_bytes);
}

std::size_t slot_bytes(const RingSpec& spec) {
  return round_up(spec.frame_bytes, spec.frame_bytes < page_bytes ? 64 : page_bytes);
}

/// Not 0, and exact as a double, so that it survives every JSON parser.
std::uint64_t new_generation() {
  std::random_device entropy;
  return std::uniform_int_distribution<std::uint64_t>(1, 1ULL << 53U)(entropy);
}

}  // namespace

std::size_t RingSpec::segment_bytes() const {
  return slots_at(*this) + slot_count * slot_bytes(*this);
}

RingWriter::RingWriter(const RingSpec& spec, Start start)
    : name_(segment_name(spec.instance, spec.stream)),
      generation_(new_generation()),
      segment_(Segment::create(draft_name(spec.instance, spec.stream, generation_),
                               spec.segment_bytes())),
      header_(new (segment_.bytes().data()) RingHeader{}),
      steps_(*header_, {reinterpret_cast<SlotLock*>(header_ + 1), spec.slot_count}) {
  header_->shape = {.magic = ring_magic,
                    .version = ring_version,
                    .kind = spec.kind,
                    .generation = generation_,
                    .period_ns = static_cast<std::uint64_t>(spec.period.count()),
                    .slots_at = slots_at(spec),
                    .slot_bytes = slot_bytes(spec),
                    .slot_count = spec.slot_count,
                    .order = spec.order};
  require_replaceable(name_);
  if (start == Start::revealed) {
    reveal();
  }
}

RingWriter::~RingWriter() {
  steps_.close();
  futex_wake_all(header_->wake);
}

std::span<std::byte> RingWriter::slot(std::uint64_t sequence) const {
  const RingShape& shape = header_->shape;
  return segment_.bytes().subspan(shape.slots_at + sequence % shape.slot_count * shape.slot_bytes,
                                  shape.slot_bytes);
}

std::span<std::byte> RingWriter::begin() {
  steps_.begin_write(sequence_);
  return slot(sequence_);
}

void RingWriter::publish(Outline& outline) {
  outline.header.sequence = sequence_;
  outline.header.generation = generation_;
  std::memcpy(begin().data(), &outline, outline.size());  // W3
  steps_.end_write(sequence_++);
  futex_wake_all(header_->wake);
}

}  // namespace lidard
