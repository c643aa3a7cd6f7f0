// The kinds of noise that a point's tag can name.
#pragma once

#include <array>
#include <string_view>

#include "daemon/livox/datagram.hpp"

namespace lidard {

struct Noise {
  /// A two-bit field of the tag, and a bit for each of its values that means this noise.
  struct Field {
    std::uint8_t shift = 0;
    std::uint8_t values = 0;
  };

  std::string_view name;
  Field in_gen1;
  Field in_gen2;

  bool marks(std::uint32_t tag, Generation generation) const {
    const Field field = generation == Generation::first ? in_gen1 : in_gen2;
    return (field.values >> (tag >> field.shift & 3U) & 1U) != 0;
  }
};

/// A strand is a false point between two objects, with how likely the sensor thinks that. Gen2
/// rates its confidence in a point instead, so its low confidence is Gen1's likely noise.
inline constexpr std::array<Noise, 7> noises{{{"strand_high", {0, 0b0010}, {0, 0b1100}},
                                              {"strand_medium", {0, 0b0100}, {0, 0b0010}},
                                              {"strand_low", {0, 0b1000}, {}},
                                              {"dust", {2, 0b0010}, {2, 0b1100}},
                                              {"rain_and_fog", {2, 0b0100}, {2, 0b0010}},
                                              {"distorted", {6, 0b0010}, {}},
                                              {"other", {}, {4, 0b1110}}}};

}  // namespace lidard
