// The kinds of noise that a Gen1 point's tag can name.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace lidard::gen1 {

struct Noise {
  std::string_view name;
  std::uint8_t mask;
  std::uint8_t value;
};

/// A strand is a false point between two objects, with how likely the sensor thinks that.
inline constexpr std::array<Noise, 6> noises{{{"strand_high", 0x03, 0x01},
                                              {"strand_medium", 0x03, 0x02},
                                              {"strand_low", 0x03, 0x03},
                                              {"dust", 0x0C, 0x04},
                                              {"rain_and_fog", 0x0C, 0x08},
                                              {"distorted", 0xC0, 0x40}}};

}  // namespace lidard::gen1
