// Captures in pcap and pcapng.
#include <fmt/format.h>
#include <pcap/pcap.h>

#include <algorithm>

#include "daemon/capture/capture_reader.hpp"
#include "daemon/capture/description.hpp"
#include "daemon/capture/packet.hpp"
#include "daemon/livox/data.hpp"
#include "daemon/livox/gen1_control.hpp"

namespace lidard {
namespace {

LinkLayer link_layer(int type, const std::string& path) {
  switch (type) {
    case DLT_EN10MB:
      return LinkLayer::ethernet;
    case DLT_LINUX_SLL:
      return LinkLayer::cooked_v1;
    case DLT_LINUX_SLL2:
      return LinkLayer::cooked_v2;
    case DLT_RAW:
    case DLT_IPV4:
      return LinkLayer::raw_ip;
    default:
      throw std::runtime_error(
          fmt::format("{} has the link type {}; only Ethernet, Linux cooked and raw IP are read",
                      path, ::pcap_datalink_val_to_description_or_dlt(type)));
  }
}

/// Bounded, so that a corrupt time cannot overflow later sums. The file's seconds are unsigned, and
/// libpcap gives those after 2038 as negative.
Nanos time_of(const pcap_pkthdr& header) {
  return std::chrono::seconds(static_cast<std::uint32_t>(header.ts.tv_sec)) +
         Nanos(std::clamp<std::int64_t>(header.ts.tv_usec, 0, 999'999'999));
}

/// Whether the start of a payload looks like a data datagram's.
bool may_be_data(ByteSpan start) {
  return start[0] == gen1::data_version || (start[0] == gen2::data_version && start.size() > 7 &&
                                            load<std::uint16_t>(start, 5) == 96);
}

class PcapReader final : public CaptureReader {
 public:
  PcapReader(const std::string& path, File file) : CaptureReader(path, std::move(file)) {
    std::array<char, PCAP_ERRBUF_SIZE> error{};
    pcap_.reset(::pcap_fopen_offline_with_tstamp_precision(stream_, PCAP_TSTAMP_PRECISION_NANO,
                                                           error.data()));
    if (!pcap_) {
      throw std::runtime_error(
          fmt::format("{} is not a pcap, pcapng, LVX or LVX2 file: {}", path_, error.data()));
    }
    std::ignore = file_.stream.release();  // libpcap closes it.
    link_ = link_layer(::pcap_datalink(pcap_.get()), path_);
    read_packet();
    const auto first = result_ == 1 ? find_udp(link_, {bytes_, header_->caplen}) : std::nullopt;
    try {
      if (first && is_description(first->payload)) {
        is_read_ahead_ = false;
        units_ = parse_description(first->payload);
      }
    } catch (const std::invalid_argument& reason) {
      flaws_.push_back(
          fmt::format("the list of sensors in {} is unreadable, so they are named by address and "
                      "have no poses: {}",
                      path_, reason.what()));
    }
  }

  std::optional<Record> next() override {
    while (std::exchange(is_read_ahead_, false) ? result_ == 1 : read_packet()) {
      const std::optional<UdpPacket> udp = find_udp(link_, {bytes_, header_->caplen});
      if (!udp || udp->payload.empty() || udp->payload[0] == gen1::start_of_frame) {
        continue;
      }
      if (!udp->is_cut) {
        return Record{time_of(*header_), *udp};
      }
      cut_packets_ += may_be_data(udp->payload) ? 1 : 0;
    }
    if (result_ == PCAP_ERROR) {
      if (std::feof(stream_) == 0) {
        throw std::runtime_error(fmt::format("cannot read {} after packet {}: {}", path_, packets_,
                                             ::pcap_geterr(pcap_.get())));
      }
      is_cut_off_ = true;
    }
    return std::nullopt;
  }

 private:
  bool read_packet() {
    result_ = ::pcap_next_ex(pcap_.get(), &header_, &bytes_);
    if (result_ == 1) {
      ++packets_;
      if (const long at = std::ftell(stream_); at >= 0) {
        whole_bytes_ = at;
      }
    }
    return result_ == 1;
  }

  std::vector<std::string> flaws() const override {
    std::vector<std::string> all = flaws_;
    if (cut_packets_ > 0) {
      all.push_back(
          fmt::format("{} datagrams in {} were captured only in part; capture with a snap length "
                      "of 1500 or more",
                      cut_packets_, path_));
    }
    return all;
  }

  std::unique_ptr<pcap_t, void (*)(pcap_t*)> pcap_{nullptr, ::pcap_close};
  LinkLayer link_ = LinkLayer::ethernet;
  int result_ = 0;  ///< These three are of the last packet.
  pcap_pkthdr* header_ = nullptr;
  const u_char* bytes_ = nullptr;
  bool is_read_ahead_ = true;
  std::vector<std::string> flaws_;
  std::uint64_t cut_packets_ = 0;
};

}  // namespace

std::unique_ptr<CaptureReader> open_pcap(const std::string& path, CaptureReader::File file) {
  return std::make_unique<PcapReader>(path, std::move(file));
}

}  // namespace lidard
