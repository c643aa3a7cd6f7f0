#pragma once

#include "daemon/capture/capture_writer.hpp"
#include "daemon/capture/file_series.hpp"
#include "daemon/sensor/stored_units.hpp"

namespace lidard {

/// Writes datagrams to a series of pcap files. Each file begins and ends with the list of its
/// sensors, and repeats it every second, so that a piece of it stands alone.
///
/// Each call throws std::runtime_error if it cannot write. The file then ends with a whole
/// datagram, and the next write begins another.
class Recording {
 public:
  explicit Recording(RecordPlan plan) : series_(std::move(plan)) {}
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  /// For the datagrams from now on. Where that contradicts the file's list, another file begins.
  void describe(const StoredUnits& units);
  void write(Nanos utc, const UdpPacket& packet);
  void flush();

  /// The same as for its series.
  void check() const { series_.check(); }

  /// Since the start; only those that have been flushed.
  std::uint64_t datagrams() const { return datagrams_; }

 private:
  void open(Nanos utc);
  void set_list(StoredUnits units);
  void put(Nanos utc, const UdpPacket& packet);
  void put_list(Nanos utc, ByteSpan list);
  void end_file();
  void close() noexcept;

  FileSeries series_;
  StoredUnits units_;
  std::uint64_t datagrams_ = 0;

  // Of the open file.
  FileSeries::File file_;
  std::vector<char> buffer_ = std::vector<char>(std::size_t{1} << 18U);
  std::unique_ptr<CaptureWriter> writer_;
  StoredUnits listed_;
  Bytes list_;
  Nanos last_time_{}, list_time_{};
  std::uint64_t bytes_ = 0, flushed_bytes_ = 0, unflushed_ = 0;
  std::uint64_t list_end_ = 0;  ///< Of the last list.
  std::uint64_t room_end_ = 0;  ///< The size up to which the disk is known to have room.
};

}  // namespace lidard
