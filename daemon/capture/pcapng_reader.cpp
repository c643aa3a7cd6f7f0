// Captures in pcapng, where each interface has its own link type and clock resolution.
#include <utility>

#include "daemon/capture/packet_reader.hpp"

namespace lidard {
namespace {

enum class Block : std::uint32_t {
  interface = 1,
  old_packet = 2,
  simple_packet = 3,
  packet = 6,
  section = 0x0A0D0D0A
};

constexpr std::uint32_t byte_order_mark = 0x1A2B3C4D;
constexpr std::size_t least_block_bytes = 12;  // Its type, and its length at both ends.
constexpr std::size_t max_block_bytes = std::size_t{16} << 20U;  // As in libpcap.

bool starts_section(ByteSpan bytes) {
  return bytes.size() >= least_block_bytes && load<Block>(bytes, 0) == Block::section &&
         (load<std::uint32_t>(bytes, 8) == byte_order_mark ||
          load<std::uint32_t>(bytes, 8) == std::byteswap(byte_order_mark));
}

class PcapngReader final : public PacketReader {
 public:
  PcapngReader(const std::string& name, std::unique_ptr<ByteSource> source)
      : PacketReader(name, std::move(source)) {}

  std::optional<Record> next() override {
    while (!source_->peek(1).empty()) {
      const ByteSpan block = sound_block();
      if (block.empty()) {
        const std::size_t size = std::max(block_size(), least_block_bytes);
        skip_damage(source_->peek(size).size() < size,
                    [this] { return starts_known_block() && !sound_block().empty(); });
        continue;
      }
      source_->skip(block.size());
      if (std::optional<Record> record = read(block)) {
        return record;
      }
    }
    return std::nullopt;
  }

 private:
  struct Interface {
    std::uint32_t link_type;
    std::uint64_t ticks_per_s = 1'000'000;
    std::int64_t offset_s = 0;

    /// Within the years that pcap can hold, so that a corrupt time cannot overflow later sums.
    Nanos time_of(std::uint64_t ticks) const {
      const __int128 ns =
          __int128{ticks} * std::nano::den / ticks_per_s + __int128{offset_s} * std::nano::den;
      return Nanos(std::clamp<__int128>(ns, 0, __int128{UINT32_MAX} * std::nano::den));
    }
  };

  bool starts_known_block() {
    const ByteSpan start = source_->peek(least_block_bytes);
    return start.size() == least_block_bytes &&
           (starts_section(start) || (field(start, 0) >= std::to_underlying(Block::interface) &&
                                      field(start, 0) <= std::to_underlying(Block::packet)));
  }

  /// Of the next block; 0 if none starts here.
  std::size_t block_size() {
    const ByteSpan start = source_->peek(least_block_bytes);
    if (starts_section(start)) {
      is_swapped_ = load<std::uint32_t>(start, 8) != byte_order_mark;
    }
    const std::size_t size = start.size() == least_block_bytes ? field(start, 4) : 0;
    return size >= least_block_bytes && size <= max_block_bytes && size % 4 == 0 ? size : 0;
  }

  /// The next block, or nothing unless it ends as it began.
  ByteSpan sound_block() {
    const std::size_t size = block_size();
    const ByteSpan block = source_->peek(size);
    return size > 0 && block.size() == size && field(block, size - 4) == size ? block : ByteSpan();
  }

  std::optional<Record> read(ByteSpan block) {
    const auto type = static_cast<Block>(field(block, 0));
    const ByteSpan body = block.subspan(8, block.size() - least_block_bytes);
    if (type == Block::section) {
      interfaces_.clear();
    } else if (type == Block::interface && body.size() >= 8) {
      add_interface(body);
    } else if (type == Block::simple_packet && body.size() >= 4 && !interfaces_.empty()) {
      return take(interfaces_.front().link_type, last_time_, body.subspan(4));  // It has no time.
    } else if ((type == Block::packet || type == Block::old_packet) && body.size() >= 20) {
      const std::size_t index =
          type == Block::packet ? field(body, 0) : field<std::uint16_t>(body, 0);
      if (index < interfaces_.size() && field(body, 12) <= body.size() - 20) {
        const Interface& from = interfaces_[index];
        last_time_ = from.time_of(std::uint64_t{field(body, 4)} << 32U | field(body, 8));
        return take(from.link_type, last_time_, body.subspan(20, field(body, 12)));
      }
      if (index < interfaces_.size()) {
        note_damage(source_->position() - block.size());
      } else {
        ++orphans_;
      }
    }
    return std::nullopt;
  }

  void add_interface(ByteSpan body) {
    constexpr std::uint16_t resolution_option = 9;
    constexpr std::uint16_t offset_option = 14;
    Interface& added = interfaces_.emplace_back(field<std::uint16_t>(body, 0));
    for (ByteSpan rest = body.subspan(8); rest.size() >= 4;) {
      const auto code = field<std::uint16_t>(rest, 0);
      const ByteSpan value =
          rest.subspan(4, std::min<std::size_t>(field<std::uint16_t>(rest, 2), rest.size() - 4));
      if (code == resolution_option && value.size() == 1) {
        // A negative power of 10, or of 2 if the top bit is set.
        const std::uint64_t base = value[0] < 128 ? 10 : 2;
        added.ticks_per_s = 1;
        for (int left = value[0] % 128; left > 0 && added.ticks_per_s <= UINT64_MAX / base;
             --left) {
          added.ticks_per_s *= base;
        }
      } else if (code == offset_option && value.size() == 8) {
        added.offset_s = field<std::int64_t>(value, 0);
      }
      rest = rest.subspan(4 + (value.size() + 3) / 4 * 4);
    }
  }

  std::vector<Interface> interfaces_;
  Nanos last_time_{};
};

}  // namespace

std::unique_ptr<CaptureReader> open_pcapng(const std::string& name,
                                           std::unique_ptr<ByteSource>& source) {
  return starts_section(source->peek(least_block_bytes))
             ? std::make_unique<PcapngReader>(name, std::move(source))
             : nullptr;
}

}  // namespace lidard
