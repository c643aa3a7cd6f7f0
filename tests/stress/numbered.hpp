#pragma once

#include "daemon/drivers/livox/gen1_data.hpp"
#include "daemon/drivers/livox/gen2_data.hpp"

namespace lidard::test {

using namespace livox;

/// A datagram of 400 µs whose one real return has this x in millimetres: an Avia's, or a Gen2 one
/// that is as short as can be.
inline Bytes numbered(Generation generation, std::int32_t x_mm, Nanos stamp,
                      std::uint64_t counter) {
  Bytes samples = pack(x_mm);
  if (generation == Generation::second) {
    samples.resize(28);
    return gen2::encode_data({.interval = 2000,
                              .counter = static_cast<std::uint16_t>(counter),
                              .data_type = gen2::millimetre_type,
                              .stamp = static_cast<std::uint64_t>(stamp.count())},
                             samples, false);
  }
  Bytes bytes = pack(std::array<std::uint8_t, 10>{gen1::data_version, 1, 1, 0, 0, 0, 0, 0, 0, 2},
                     stamp, x_mm);
  bytes.resize(gen1::data_header_bytes + max_sample_bytes);
  return bytes;
}

inline Bytes imu_sample(Nanos stamp) {
  return pack(
      std::array<std::uint8_t, 10>{gen1::data_version, 1, 1, 0, 0, 0, 0, 0, 0, gen1::imu_type},
      stamp, ImuSample{});
}

}  // namespace lidard::test
