#pragma once

#include <memory>
#include <string>

#include "daemon/assembly/counters.hpp"
#include "daemon/capture/packet.hpp"
#include "shm_protocol/clock.hpp"

struct pcap;

namespace lidard {

/// Reads the datagrams that may be sensor data from a pcap or pcapng file.
class CaptureReader {
 public:
  struct Record {
    Nanos time;  ///< UTC, as captured.
    Ipv4 sender;
    ByteSpan payload;  ///< Valid until the next call.
  };

  explicit CaptureReader(std::string path);
  CaptureReader(const CaptureReader&) = delete;
  CaptureReader& operator=(const CaptureReader&) = delete;

  /// Nothing at the end, and after the last whole packet of a file that is cut off.
  std::optional<Record> next();

  /// From 0 to 1; always 0 for a pipe.
  double progress() const;

  /// What was wrong with the file so far. `unowned` has counted what became no sensor's data.
  std::vector<std::string> warnings(const Counters& unowned) const;

  /// The error for a file that gave no points.
  std::runtime_error no_data_error(const Counters& unowned) const;

 private:
  std::string path_;
  std::vector<char> buffer_;
  std::unique_ptr<pcap, void (*)(pcap*)> file_;
  LinkLayer link_ = LinkLayer::ethernet;
  std::uint64_t size_ = 0;
  std::uint64_t packets_ = 0;
  std::uint64_t cut_packets_ = 0;
  bool is_cut_off_ = false;
};

}  // namespace lidard
