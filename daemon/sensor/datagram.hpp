// A checked data datagram, in terms that do not depend on its maker.
#pragma once

#include <lidard/frame.h>

#include <array>
#include <bitset>
#include <expected>
#include <optional>
#include <string_view>

#include "daemon/base/bytes.hpp"
#include "kernels/types.hpp"
#include "shm_protocol/clock.hpp"

namespace lidard {

class Driver;

inline constexpr std::size_t max_udp_payload_bytes = 65'507;

/// Differences of stamps must not overflow.
inline constexpr std::uint64_t stamp_limit = 1ULL << 62U;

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

/// A kind of false point that a sensor can mark, by the name that `drop_noise` takes.
struct Noise {
  std::string_view name;
  std::bitset<256> tags;  ///< The values of a point's tag that mean it.
};

/// How a datagram's rows become points.
struct Decoding {
  const Driver& driver;
  std::string_view kernel;  ///< The name of a file in kernels/cl/decoders.
  std::vector<Noise> noises;
};

struct Datagram {
  ByteSpan samples;  ///< What the kernel reads; at least 8 bytes.
  Nanos stamp{};     ///< Of the first sample.
  Arrival arrival{};
  lidard_time_source time_source = LIDARD_TIME_UNSYNCED;
  std::uint32_t status = 0;
  bool is_imu = false;
  bool has_frame_stamp = false;  ///< The sensor gives all datagrams of a scan the same stamp.
  std::uint32_t counter = 0;     ///< Always 0 if the sensor does not number its datagrams.
  const Decoding* decoding = nullptr;

  kernel::Row row{};  ///< The first. Its place and its time are set in a batch.
  std::uint32_t rows = 1;
  std::uint32_t row_bytes = 0;  ///< From the start of one row's samples to the next one's.

  // These two, and the row, are final after Decoder::complete.
  Nanos duration{};     ///< The nominal time from the stamp to the next datagram's.
  Nanos last_firing{};  ///< After the stamp.

  std::uint32_t returns() const { return rows * row.records; }
};

/// The first two also mean that the datagram may be another maker's, or no sensor's at all.
enum class Reject { too_short, unknown_version, unknown_type, wrong_length, bad_stamp, bad_crc };

using Parsed = std::expected<Datagram, Reject>;

/// Checking it takes most of the time of parsing, which a mere look at the stamp can save.
enum class Checksum { checked, ignored };

struct ImuSample {
  std::array<float, 3> gyro_rad_s;
  std::array<float, 3> acceleration_g;
};

}  // namespace lidard
