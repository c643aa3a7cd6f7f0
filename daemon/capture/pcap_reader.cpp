// Captures in pcap.
#include "daemon/capture/packet.hpp"
#include "daemon/capture/packet_reader.hpp"

namespace lidard {
namespace {

constexpr std::size_t file_header_bytes = 24;
constexpr std::uint32_t max_packet_bytes = 262'144;  // The largest snap length that libpcap takes.

struct PcapKind {
  std::uint32_t magic;
  Nanos tick;
  std::size_t record_header_bytes;
};

// The last is written by some patched versions of tcpdump, as on routers.
constexpr std::array<PcapKind, 3> pcap_kinds{
    {{0xA1B2C3D4, 1us, 16}, {0xA1B23C4D, 1ns, 16}, {0xA1B2CD34, 1us, 24}}};

/// Null unless a file's header starts here.
const PcapKind* kind_at(ByteSpan bytes) {
  if (bytes.size() < file_header_bytes) {
    return nullptr;
  }
  const auto magic = load<std::uint32_t>(bytes, 0);
  const auto major = load<std::uint16_t>(bytes, 4);
  const auto* kind = std::ranges::find_if(pcap_kinds, [&](const PcapKind& each) {
    return (magic == each.magic && major == 2) ||
           (std::byteswap(magic) == each.magic && std::byteswap(major) == 2);
  });
  return kind == pcap_kinds.end() ? nullptr : kind;
}

class PcapReader final : public PacketReader {
 public:
  PcapReader(const std::string& name, std::unique_ptr<ByteSource> source)
      : PacketReader(name, std::move(source)) {}

  std::optional<Record> next() override {
    for (ByteSpan start; !(start = source_->peek(file_header_bytes)).empty();) {
      if (const PcapKind* kind = kind_at(start)) {  // Files that cat has joined have several.
        kind_ = *kind;
        is_swapped_ = load<std::uint32_t>(start, 0) != kind->magic;
        link_type_ = field(start, 20) & 0xFFFFU;
        source_->skip(file_header_bytes);
      } else if (const ByteSpan record = sound_record(); record.empty()) {
        skip_record();
      } else {
        source_->skip(record.size());
        const Nanos time = 1s * field(record, 0) + kind_.tick * field(record, 4);
        if (auto taken = take(link_type_, time, record.subspan(kind_.record_header_bytes))) {
          return taken;
        }
      }
    }
    return std::nullopt;
  }

 private:
  /// Of the record whose header starts `bytes`; 0 if that is no header.
  std::size_t record_size(ByteSpan bytes) const {
    if (bytes.size() < kind_.record_header_bytes) {
      return 0;
    }
    const std::uint32_t kept = field(bytes, 8);
    const std::uint32_t sent = field(bytes, 12);
    const bool is_header = kept > 0 && kept <= max_packet_bytes && kept <= sent && sent < 1U << 24U;
    return is_header ? kind_.record_header_bytes + kept : 0;
  }

  /// The next record, or nothing if it may be damaged. The format has no checksum. But damage
  /// seldom begins just between two records, so a record is trusted only if another follows it.
  ByteSpan sound_record() {
    const std::size_t size = record_size(source_->peek(kind_.record_header_bytes));
    const ByteSpan bytes = source_->peek(size + file_header_bytes);
    if (size == 0 || bytes.size() < size) {
      return {};
    }
    const ByteSpan after = bytes.subspan(size);
    const bool is_sound = after.size() < kind_.record_header_bytes || record_size(after) > 0 ||
                          kind_at(after) != nullptr ||
                          // A run of one value, as a power cut leaves, shows where it begins.
                          (is_one_value(after) && !is_one_value(bytes.subspan(size - 2)));
    return is_sound ? bytes.first(size) : ByteSpan();
  }

  static bool is_one_value(ByteSpan bytes) {
    return std::ranges::adjacent_find(bytes, std::not_equal_to()) == bytes.end();
  }

  void skip_record() {
    const ByteSpan header = source_->peek(kind_.record_header_bytes);
    const std::size_t size = std::max(record_size(header), kind_.record_header_bytes);
    const std::optional<LinkLayer> link = link_layer(link_type_);
    // Points can pass for a record's header, but hardly for a datagram's headers too.
    skip_damage(source_->peek(size).size() < size, [&] {
      if (kind_at(source_->peek(file_header_bytes)) != nullptr) {
        return true;
      }
      const ByteSpan record = sound_record();
      return !record.empty() && link && find_udp(*link, record.subspan(kind_.record_header_bytes));
    });
  }

  PcapKind kind_{};
  std::uint32_t link_type_ = 0;
};

}  // namespace

std::unique_ptr<CaptureReader> open_pcap(const std::string& name,
                                         std::unique_ptr<ByteSource>& source) {
  return kind_at(source->peek(file_header_bytes))
             ? std::make_unique<PcapReader>(name, std::move(source))
             : nullptr;
}

}  // namespace lidard
