// What the data datagrams of both generations have in common.
#pragma once

#include "daemon/sensor/driver.hpp"
#include "kernels/decoders/livox.hpp"

namespace lidard::livox {

inline constexpr std::size_t max_sample_bytes = 1344;
inline constexpr std::size_t min_datagram_bytes = 18;
inline constexpr std::size_t max_datagram_bytes = 1380;

enum class Generation : std::uint8_t { first, second };

/// By generation. They differ in what their tags mean.
std::span<const Decoding, 2> decodings();

inline const Decoding* decoding_of(Generation generation) {
  return &decodings()[std::to_underlying(generation)];
}

inline Generation generation_of(const Datagram& datagram) {
  return static_cast<Generation>(datagram.decoding - decodings().data());
}

/// What decoding needs to know and a datagram does not say.
struct Timing {
  std::uint32_t firing_q8 = 0;  ///< Between firings, in 1/256 ns, unless the datagram says.
  std::uint8_t lines = 1;
  std::uint8_t returns = 0;  ///< Overrides the data type's returns per firing, unless 0.

  bool operator==(const Timing&) const = default;

  void apply_to(Datagram& datagram) const {
    kernel::Row& row = datagram.row;
    row.firing_q8 = row.firing_q8 != 0 ? row.firing_q8 : firing_q8;
    row.lines = lines;
    row.returns = returns != 0 ? returns : row.returns;
    datagram.duration = Nanos(std::uint64_t{row.firing_q8} * row.records / 256 / row.returns);
    datagram.last_firing = Nanos(((row.records - 1U) / row.returns * row.firing_q8 + 128U) >> 8U);
  }
};

}  // namespace lidard::livox
