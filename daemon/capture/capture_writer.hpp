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
  explicit CaptureWriter(const std::string& path);
  /// Takes over `file`, which is empty.
  CaptureWriter(std::string path, std::FILE* file);

  /// Where the first packet's payload lies, and what each packet adds to its own.
  static constexpr std::size_t first_payload_at = 68, packet_overhead = 44;

  void write(Nanos utc, const UdpPacket& packet);

  /// Throws if any write has failed.
  void flush();

 private:
  std::string path_;
  std::unique_ptr<pcap_dumper, void (*)(pcap_dumper*)> file_;
};

}  // namespace lidard
