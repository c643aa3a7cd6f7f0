// The kinds of noise that a point's tag can name.
#include "daemon/drivers/livox/data.hpp"
#include "daemon/drivers/livox/driver.hpp"

namespace lidard::livox {
namespace {

/// A two-bit field of the tag, and a bit for each of its values that means a kind of noise.
struct TagField {
  std::uint8_t shift = 0;
  std::uint8_t values = 0;
};

struct NoiseFields {
  std::string_view name;
  std::array<TagField, 2> by_generation;
};

/// A strand is a false point between two objects, with how likely the sensor thinks that. Gen2
/// rates its confidence in a point instead, so its low confidence is Gen1's likely noise.
constexpr std::array<NoiseFields, 7> noise_fields{{{"strand_high", {{{0, 0b0010}, {0, 0b1100}}}},
                                                   {"strand_medium", {{{0, 0b0100}, {0, 0b0010}}}},
                                                   {"strand_low", {{{0, 0b1000}, {}}}},
                                                   {"dust", {{{2, 0b0010}, {2, 0b1100}}}},
                                                   {"rain_and_fog", {{{2, 0b0100}, {2, 0b0010}}}},
                                                   {"distorted", {{{6, 0b0010}, {}}}},
                                                   {"other", {{{}, {4, 0b1110}}}}}};

Decoding make_decoding(Generation generation) {
  Decoding decoding{driver(), "livox"};
  for (const auto& [name, fields] : noise_fields) {
    const TagField field = fields.at(std::to_underlying(generation));
    Noise& noise = decoding.noises.emplace_back(name);
    for (std::uint32_t tag = 0; tag < noise.tags.size(); ++tag) {
      noise.tags[tag] = (field.values >> (tag >> field.shift & 3U) & 1U) != 0;
    }
  }
  return decoding;
}

}  // namespace

std::span<const Decoding, 2> decodings() {
  static const std::array both{make_decoding(Generation::first), make_decoding(Generation::second)};
  return both;
}

}  // namespace lidard::livox
