// A checked data datagram, in terms that do not depend on the protocol.
#pragma once

#include <lidard/frame.h>

#include <array>
#include <expected>
#include <optional>

#include "daemon/livox/bytes.hpp"
#include "kernels/types.hpp"
#include "shm_protocol/clock.hpp"

namespace lidard {

inline constexpr std::size_t max_sample_bytes = 1344;
inline constexpr std::size_t min_datagram_bytes = 18;
inline constexpr std::size_t max_datagram_bytes = 1380;

/// Differences of stamps must not overflow.
inline constexpr std::uint64_t stamp_limit = 1ULL << 62U;

enum class Generation : std::uint8_t { first, second };

/// When the host received a datagram.
struct Arrival {
  Nanos steady;  ///< Never steps. Deadlines are on this clock.
  Nanos utc;
  Nanos replayed_after{};  ///< In a replay, how much later `utc` is than the capture's time.

  /// Changes only when the receiving host's clock is stepped.
  Nanos utc_offset() const { return utc - replayed_after - steady; }
};

/// Slewing never moves UTC against the steady clock.
inline constexpr Nanos min_host_step = 5ms;

/// What decoding needs to know and a datagram does not say.
struct Timing {
  std::uint32_t firing_q8 = 0;  ///< Between firings, in 1/256 ns, unless the datagram says.
  std::uint8_t lines = 1;
  std::uint8_t returns = 0;  ///< Overrides the data type's returns per firing, unless 0.

  bool operator==(const Timing&) const = default;
};

struct Datagram {
  ByteSpan samples;
  Nanos stamp{};  ///< Of the first sample.
  Arrival arrival{};
  lidard_time_source time_source = LIDARD_TIME_UNSYNCED;
  std::uint32_t status = 0;
  bool is_imu = false;
  bool has_frame_stamp = false;  ///< An Avia 2 gives all datagrams of a scan the same stamp.
  Generation generation = Generation::first;
  kernel::Slot slot{};  ///< Its place and time are set in a batch, its timing by `apply`.

  void apply(const Timing& timing) {
    slot.firing_q8 = slot.firing_q8 != 0 ? slot.firing_q8 : timing.firing_q8;
    slot.lines = timing.lines;
    slot.returns = timing.returns != 0 ? timing.returns : slot.returns;
  }
};

enum class Reject { too_short, unknown_version, unknown_type, wrong_length, bad_stamp, bad_crc };

using Parsed = std::expected<Datagram, Reject>;

/// Checking it takes most of the time of parsing, which a mere look at the stamp can save.
enum class Checksum { checked, ignored };

struct ImuSample {
  std::array<float, 3> gyro_rad_s;
  std::array<float, 3> acceleration_g;
};

/// The nominal time from a datagram's stamp to the next one's.
inline Nanos duration_of(const kernel::Slot& slot) {
  return Nanos(std::uint64_t{slot.firing_q8} * slot.records / 256 / slot.returns);
}

}  // namespace lidard
