#pragma once

#include "daemon/drivers/livox/models.hpp"

namespace lidard::livox {

/// An Avia 2 stamps each datagram with the start of its 100 ms scan, and numbers them within it.
/// This spreads them over the scan, at the slowest of the model's rates that holds a whole one.
class ScanSpreader {
 public:
  void spread(Datagram& datagram) {
    kernel::Row& row = datagram.row;
    const std::uint32_t firings = row.records / row.returns;
    if (datagram.stamp != now_.start && datagram.stamp != before_.start) {
      most_firings_ = std::max(now_.firings, most_firings_ - most_firings_ / 64);
      const auto* rate = std::ranges::find_if(
          rates, [&](std::uint32_t per_s) { return most_firings_ <= per_s / 10 + 2 * firings; });
      // A first scan gets the fastest, which cannot overrun the next.
      const Scan next{
          datagram.stamp,
          LivoxModel::firing_q8(now_.firings == 0 || rate == rates.end() ? rates.back() : *rate),
          now_.first_number + now_.datagrams};
      before_ = std::exchange(now_, next);
    }
    Scan& scan = datagram.stamp == now_.start ? now_ : before_;
    // A scan's last datagram may be short.
    scan.firings_each = std::max(scan.firings_each, firings);
    const std::uint32_t earlier = datagram.counter * scan.firings_each;
    scan.firings = std::max(scan.firings, earlier + firings);
    scan.datagrams = std::max(scan.datagrams, datagram.counter + 1);
    datagram.stamp += Nanos(std::int64_t{scan.firing_q8} * earlier / 256);
    row.firing_q8 = scan.firing_q8;
    datagram.counter += scan.first_number;
  }

 private:
  static constexpr std::array<std::uint32_t, 4> rates{100'000, 250'000, 300'000, 350'000};

  struct Scan {
    Nanos start = Nanos::min();
    std::uint32_t firing_q8 = 0;
    std::uint32_t first_number = 0;  ///< Makes the counter run on from scan to scan.
    std::uint32_t datagrams = 0, firings = 0, firings_each = 0;
  };

  Scan now_, before_;
  std::uint32_t most_firings_ = 0;  ///< In a scan, lately.
};

}  // namespace lidard::livox
