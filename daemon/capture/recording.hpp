#pragma once

#include <filesystem>

#include "daemon/capture/capture_reader.hpp"
#include "daemon/capture/capture_writer.hpp"
#include "shm_protocol/descriptor.hpp"

namespace lidard {

struct RecordPlan {
  std::string path;  ///< Empty for no recording.
  std::uint64_t file_bytes = 1'000'000'000;
  std::uint64_t total_bytes = 10'000'000'000;

  bool operator==(const RecordPlan&) const = default;
};

/// A series of pcap files: drive.pcap, drive_part000001.pcap and so on. It goes on after those that
/// are there, and deletes the oldest recordings among them to stay under the total.
///
/// Each call throws std::runtime_error if it cannot write. The file then ends with a whole
/// datagram, and the next write begins another.
class Recording {
 public:
  /// Throws if `input`, a file that is being replayed, is one of the series.
  explicit Recording(RecordPlan plan, const std::string& input = "");
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() { close(); }

  /// For the datagrams from now on. Where that contradicts the file's list, another file begins.
  void describe(const StoredUnits& units);
  void write(Nanos utc, const UdpPacket& packet);
  void flush();

  /// Since the start; only those that have been flushed.
  std::uint64_t datagrams() const { return datagrams_; }

 private:
  void open(Nanos utc);
  void close() noexcept;
  std::filesystem::path path_of(std::uint64_t number) const;
  /// The sizes of the series' files, by number.
  std::map<std::uint64_t, std::uint64_t> survey() const;
  void make_room(std::map<std::uint64_t, std::uint64_t> files) const;

  RecordPlan plan_;
  StoredUnits units_;
  std::uint64_t datagrams_ = 0;

  // Of the open file.
  std::filesystem::path path_;
  Descriptor file_;
  std::vector<char> buffer_ = std::vector<char>(std::size_t{1} << 18U);
  std::unique_ptr<CaptureWriter> writer_;
  StoredUnits listed_;
  std::uint64_t bytes_ = 0, flushed_bytes_ = 0, unflushed_ = 0;
};

}  // namespace lidard
