// Gen2 data datagrams.
#pragma once

#include "daemon/drivers/livox/data.hpp"

namespace lidard::livox::gen2 {

inline constexpr std::uint8_t data_version = 0;
inline constexpr std::uint8_t avia2_data_version = 1;

enum DataType : std::uint8_t {
  imu_type = 0,
  millimetre_type = 1,
  centimetre_type = 2,
  spherical_type = 3,
  dual_type = 0x11
};
enum TimeType : std::uint8_t { time_unsynced = 0, time_ptp = 1, time_gps = 2, time_ntp = 5 };

struct [[gnu::packed]] DataHeader {
  std::uint8_t version = data_version;
  std::uint16_t length = 0;
  std::uint16_t interval = 0;  ///< From the first sample to the last, in 0.1 µs.
  std::uint16_t samples = 0;
  std::uint16_t counter = 0;
  std::uint8_t frame_counter = 0;
  std::uint8_t data_type = 0;
  std::uint8_t time_type = 0;
  std::array<std::uint8_t, 12> reserved{};
  std::uint32_t crc = 0;  ///< Of all that follows it; 0 if there is none.
  std::uint64_t stamp = 0;
};
static_assert(sizeof(DataHeader) + max_sample_bytes == max_datagram_bytes);

struct SampleFormat {
  kernel::Encoding encoding;
  std::uint8_t bytes;
};

/// By the header's data_type. The IMU's entry gives only its size.
inline constexpr std::array<SampleFormat, 4> sample_formats{
    {{kernel::encoding_cartesian, 24},
     {kernel::encoding_cartesian_tagged, 14},
     {kernel::encoding_centimetres, 8},
     {kernel::encoding_spherical_tagged, 10}}};

/// With no interval in the header, the row is left without a firing time.
Parsed parse_data(ByteSpan bytes, Arrival arrival, Checksum checksum = Checksum::checked);

/// Fills in the header's length and count, and its CRC if asked.
Bytes encode_data(DataHeader header, ByteSpan samples, bool with_crc);

}  // namespace lidard::livox::gen2
