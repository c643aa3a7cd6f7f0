#pragma once

#include <memory>
#include <optional>
#include <string>

#include "daemon/capture/byte_source.hpp"
#include "daemon/sensor/stored_units.hpp"

namespace lidard {

/// Gives one file's lists of sensors, and its datagrams that may be sensor data, as they were on
/// the wire. It reads on after damage.
class CaptureReader {
 public:
  struct Record {
    Nanos time;        ///< UTC, as captured; made up from the stamps if the file has none.
    UdpPacket packet;  ///< Valid until the next call.
    std::shared_ptr<const StoredUnits> list;  ///< If it is set, there is no packet.
  };

  /// For pcap, pcapng and the makers' own formats, by the content. Throws std::runtime_error for
  /// anything else.
  static std::unique_ptr<CaptureReader> open(const std::string& path);

  CaptureReader(const CaptureReader&) = delete;
  CaptureReader& operator=(const CaptureReader&) = delete;
  virtual ~CaptureReader() = default;

  /// Nothing at the end.
  virtual std::optional<Record> next() = 0;

  const ByteSource& source() const { return *source_; }
  std::uint64_t packets() const { return packets_; }

  /// What was wrong with the file so far.
  virtual std::vector<std::string> warnings() const;
  /// Why some of its data could not be read, though it may be sound.
  virtual std::vector<std::string> errors() const;

 protected:
  CaptureReader(std::string name, std::unique_ptr<ByteSource> source)
      : name_(std::move(name)), source_(std::move(source)) {}

  /// Notes that the bytes from that offset up to the present position could not be used.
  void note_damage(std::uint64_t from);

  std::string name_;
  std::unique_ptr<ByteSource> source_;
  std::uint64_t packets_ = 0;
  std::optional<std::uint64_t> cut_at_;  ///< The end of the last whole packet of a cut-off file.

 private:
  std::uint64_t damaged_bytes_ = 0;
  std::uint64_t first_damage_ = 0;
};

/// Each gives null, and leaves `source` alone, if the file is not of its kind.
std::unique_ptr<CaptureReader> open_pcap(const std::string& name,
                                         std::unique_ptr<ByteSource>& source);
std::unique_ptr<CaptureReader> open_pcapng(const std::string& name,
                                           std::unique_ptr<ByteSource>& source);

/// The part of a Driver that reads its maker's own recordings.
class FileFormats {
 public:
  /// For messages.
  virtual std::vector<std::string_view> format_names() const = 0;

  /// As `open_pcap`.
  virtual std::unique_ptr<CaptureReader> open_file(const std::string& name,
                                                   std::unique_ptr<ByteSource>& source) const = 0;

 protected:
  ~FileFormats() = default;
};

}  // namespace lidard
