#pragma once

#include <memory>
#include <string>

#include "daemon/capture/packet.hpp"
#include "shm_protocol/clock.hpp"

struct pcap_dumper;

namespace lidard {

/// Writes datagrams to a pcap file, as raw IP with nanosecond times.
class CaptureWriter {
 public:
  explicit CaptureWriter(std::string path);

  void write(Nanos utc, const UdpPacket& packet);

  /// Throws if any write has failed.
  void flush();

 private:
  std::string path_;
  std::unique_ptr<pcap_dumper, void (*)(pcap_dumper*)> file_;
};

}  // namespace lidard
