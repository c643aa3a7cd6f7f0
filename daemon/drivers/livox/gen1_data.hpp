// Gen1 data datagrams.
#pragma once

#include <array>
#include <optional>

#include "daemon/drivers/livox/data.hpp"

namespace lidard::livox::gen1 {

inline constexpr std::uint8_t data_version = 5;
inline constexpr std::size_t data_header_bytes = 18;
inline constexpr std::uint8_t imu_type = 6;

struct DataType {
  kernel::Encoding encoding;
  std::uint8_t firing_bytes;
  std::uint8_t firings;
  std::uint8_t returns;
};

/// By the header's data_type. The IMU's entry gives only its size.
inline constexpr std::array<DataType, 9> data_types{
    {{kernel::encoding_cartesian, 13, 100, 1},
     {kernel::encoding_spherical, 9, 100, 1},
     {kernel::encoding_cartesian_tagged, 14, 96, 1},
     {kernel::encoding_spherical_tagged, 10, 96, 1},
     {kernel::encoding_cartesian_tagged, 28, 48, 2},
     {kernel::encoding_spherical_shared, 16, 48, 2},
     {kernel::encoding_cartesian, 24, 1, 1},
     {kernel::encoding_cartesian_tagged, 42, 30, 3},
     {kernel::encoding_spherical_shared, 22, 30, 3}}};

enum StampType : std::uint8_t { stamp_unsynced = 0, stamp_ptp = 1, stamp_gps = 3, stamp_pps = 4 };

/// A PPS stamp comes out as on the wire: the time since the last pulse.
Parsed parse_data(ByteSpan bytes, Arrival arrival);

/// The 8 bytes of a GPS stamp and of the UTC command, from a time between 2000 and 2140.
std::uint64_t encode_utc(Nanos utc);
std::optional<Nanos> decode_utc(std::uint64_t raw);

}  // namespace lidard::livox::gen1
