// Capture files of each kind, written from their formats' descriptions.
#pragma once

#include "daemon/base/pose.hpp"
#include "tests/support/traffic.hpp"

namespace lidard::test {

inline Bytes operator+(Bytes a, const Bytes& b) {
  append_bytes(a, b);
  return a;
}

/// Every packet has the time 7.0005 s.
Bytes pcap(std::uint32_t link, const std::vector<Bytes>& packets);
Bytes big_endian_pcap(std::uint32_t link, const std::vector<Bytes>& packets);
Bytes pcapng(std::uint32_t link, const std::vector<Bytes>& packets);

Bytes gzip(const Bytes& bytes);
Bytes zstd(const Bytes& bytes);

enum class Lvx { v1_0, v1_1, v2 };

struct Recorded {
  std::string serial;
  std::uint8_t device_type;
  Pose pose;
  Traffic traffic;
};

std::string lvx_file(Lvx version, const std::vector<Recorded>& units);

}  // namespace lidard::test
