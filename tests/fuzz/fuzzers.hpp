// A fuzzer gives any bytes to a part that parses them, and throws if that breaks a promise.
#pragma once

#include <algorithm>
#include <string_view>

#include "daemon/base/bytes.hpp"
#include "shm_protocol/clock.hpp"

namespace lidard::test {

struct Fuzzer {
  std::string_view name;
  void (*run)(ByteSpan input);
  std::vector<Bytes> (*seeds)();
};

extern const Fuzzer camera_fuzzer, capture_fuzzer, config_fuzzer, control_fuzzer, datagram_fuzzer,
    segment_fuzzer;

inline constexpr std::array fuzzers{&camera_fuzzer,  &capture_fuzzer,  &config_fuzzer,
                                    &control_fuzzer, &datagram_fuzzer, &segment_fuzzer};

/// Reads an input as a series of choices. Past its end, all bytes are 0.
class Choices {
 public:
  explicit Choices(ByteSpan input) : rest_(input) {}

  bool is_spent() const { return rest_.empty(); }
  ByteSpan rest() { return bytes(rest_.size()); }

  ByteSpan bytes(std::size_t most) {
    const ByteSpan taken = rest_.first(std::min(most, rest_.size()));
    rest_ = rest_.subspan(taken.size());
    return taken;
  }

  template <class Value>
  Value any() {
    std::array<std::uint8_t, sizeof(Value)> raw{};
    std::ranges::copy(bytes(raw.size()), raw.begin());
    return std::bit_cast<Value>(raw);
  }

  std::uint8_t byte() { return any<std::uint8_t>(); }
  std::uint8_t below(std::size_t end) { return static_cast<std::uint8_t>(byte() % end); }
  bool flag() { return below(2) == 1; }

  template <class Value>
  Value among(std::initializer_list<Value> values) {
    return values.begin()[below(values.size())];
  }

  /// Of any magnitude below 2 to that power of nanoseconds.
  Nanos time(int bits) {
    const std::int64_t digits = byte();
    return Nanos(digits << below(bits - 7));
  }

 private:
  ByteSpan rest_;
};

inline Bytes bytes_of(std::string_view text) { return {text.begin(), text.end()}; }

}  // namespace lidard::test
