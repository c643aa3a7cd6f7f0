#pragma once

#include <bit>

#include "daemon/capture/capture_reader.hpp"

namespace lidard {

/// What the readers of pcap and pcapng share: both hold link-layer packets, in either byte order.
class PacketReader : public CaptureReader {
 public:
  std::vector<std::string> warnings() const final;
  std::vector<std::string> errors() const final;

 protected:
  using CaptureReader::CaptureReader;

  template <class Value = std::uint32_t>
  Value field(ByteSpan bytes, std::size_t offset) const {
    const auto value = load<Value>(bytes, offset);
    return is_swapped_ ? std::byteswap(value) : value;
  }

  /// Counts a packet of that link type. Nothing if it is neither sensor data nor a list.
  std::optional<Record> take(std::uint32_t link_type, Nanos time, ByteSpan packet);

  /// Passes over at least one byte, and on until `is_sound` or the end. If `may_be_cut_off` and the
  /// end comes first, the file is cut off rather than damaged.
  template <class IsSound>
  void skip_damage(bool may_be_cut_off, const IsSound& is_sound) {
    const std::uint64_t from = source_->position();
    for (source_->skip(1); !source_->peek(1).empty() && !is_sound();) {
      source_->skip(1);
    }
    if (may_be_cut_off && source_->peek(1).empty()) {
      cut_at_ = from;
    } else {
      note_damage(from);
    }
  }

  bool is_swapped_ = false;
  std::uint64_t orphans_ = 0;  ///< Packets of an interface that the file does not describe.

 private:
  std::string list_problem_;
  std::uint64_t partial_datagrams_ = 0;
  std::uint64_t fragmented_datagrams_ = 0;
  std::uint64_t foreign_packets_ = 0;  ///< Of a link type that is not read.
  std::uint32_t foreign_link_type_ = 0;
};

}  // namespace lidard
