#pragma once

#include <cstdio>
#include <map>
#include <memory>
#include <string>

#include "daemon/assembly/counters.hpp"
#include "daemon/assembly/unit_facts.hpp"

namespace lidard {

/// What a file says of its sensors.
struct StoredUnits : std::vector<UnitFacts> {
  /// Null if it is not there.
  const UnitFacts* find(const Sender& sender) const {
    const auto found =
        std::ranges::find_if(*this, [&](const UnitFacts& unit) { return unit.sends_as(sender); });
    return found == end() ? nullptr : &*found;
  }

  /// Or else what its data has shown.
  UnitFacts of(const UnitFacts& heard) const {
    const UnitFacts* stored = find(heard.sender);
    return stored ? *stored : heard;
  }
};

/// Gives a file's datagrams that may be sensor data, as they were on the wire.
class CaptureReader {
 public:
  struct Record {
    Nanos time;        ///< UTC, as captured; made up from the stamps if the file has none.
    UdpPacket packet;  ///< Valid until the next call.
  };

  struct File {
    std::vector<char> buffer = std::vector<char>(std::size_t{1} << 17U);
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream;
  };

  /// For pcap, pcapng, LVX and LVX2, by the content. Throws std::runtime_error for anything else.
  static std::unique_ptr<CaptureReader> open(const std::string& path);

  CaptureReader(const CaptureReader&) = delete;
  CaptureReader& operator=(const CaptureReader&) = delete;
  virtual ~CaptureReader() = default;

  /// Nothing at the end, and after the last whole datagram of a file that is cut off.
  virtual std::optional<Record> next() = 0;

  const StoredUnits& units() const { return units_; }
  bool describes_units() const { return !units_.empty(); }

  /// From 0 to 1; always 0 for a pipe.
  double progress() const;

  /// What was wrong with the file so far. `unowned` has counted what became no sensor's data.
  std::vector<std::string> warnings(const Counters& unowned) const;

  /// The error for a file that gave no points.
  std::runtime_error no_data_error(const Counters& unowned) const;

 protected:
  CaptureReader(std::string path, File file);

  virtual std::vector<std::string> flaws() const = 0;

  std::string path_;
  File file_;
  std::FILE* stream_;  ///< The file's, even once a library has taken it over.
  StoredUnits units_;
  std::uint64_t packets_ = 0;
  bool is_cut_off_ = false;
  std::optional<std::uint64_t> whole_bytes_;  ///< Up to the cut, if that is known.

 private:
  std::uint64_t size_ = 0;
};

std::unique_ptr<CaptureReader> open_pcap(const std::string& path, CaptureReader::File file);
std::unique_ptr<CaptureReader> open_lvx(const std::string& path, CaptureReader::File file);

}  // namespace lidard
