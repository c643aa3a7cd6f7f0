// The layout of a ring's segment. docs/ring-protocol.md says how it is used.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace lidard {

inline constexpr std::uint64_t ring_magic = 0x0052'4452'4144'494C;  // "LIDARDR"
inline constexpr std::uint32_t ring_version = 1;
inline constexpr std::uint32_t max_ring_slots = 1U << 16U;

/// GPUs that share the host's memory work in place only on buffers that are aligned to this.
inline constexpr std::size_t page_bytes = 4096;

/// Fixed before the segment gets its name.
struct RingShape {
  std::uint64_t magic;
  std::uint32_t version;
  std::uint32_t kind;  ///< A lidard_stream_kind.
  std::uint64_t generation;
  std::uint64_t period_ns;
  std::uint64_t slots_at;
  std::uint64_t slot_bytes;
  std::uint32_t slot_count;
  std::uint32_t order;  ///< The stream's place among its daemon's.
};

/// One lock word a slot follows this header.
struct alignas(256) RingHeader {
  RingShape shape;
  alignas(64) std::atomic<std::uint64_t> published;
  std::atomic<std::uint32_t> wake;  ///< A futex; changes at each frame and at closing.
  std::atomic<std::uint32_t> closed;
};

using SlotLock = std::atomic<std::uint64_t>;
static_assert(SlotLock::is_always_lock_free);

constexpr std::uint64_t writing_mark(std::uint64_t sequence) { return 2 * sequence + 1; }
constexpr std::uint64_t complete_mark(std::uint64_t sequence) { return 2 * sequence + 2; }

constexpr std::size_t round_up(std::size_t value, std::size_t unit) {
  return (value + unit - 1) / unit * unit;
}

}  // namespace lidard
