#include "daemon/capture/packet_reader.hpp"

#include <fmt/format.h>
#include <pcap/pcap.h>

#include "daemon/capture/description.hpp"
#include "daemon/capture/packet.hpp"
#include "daemon/sensor/driver.hpp"

namespace lidard {

std::optional<CaptureReader::Record> PacketReader::take(std::uint32_t link_type, Nanos time,
                                                        ByteSpan packet) {
  ++packets_;
  const std::optional<LinkLayer> link = link_layer(link_type);
  if (!link) {
    ++foreign_packets_;
    foreign_link_type_ = link_type;
    return std::nullopt;
  }
  const std::optional<UdpPacket> udp = find_udp(*link, packet);
  if (!udp || udp->payload.empty() || classify(udp->payload) == Driver::Traffic::control) {
    return std::nullopt;
  }
  if (udp->from.address.is_any() && is_description(udp->payload)) {
    const auto list = parse_description(udp->payload);
    if (list) {
      return Record{time, {}, std::make_shared<StoredUnits>(*list)};
    }
    list_problem_ = list.error();
    return std::nullopt;
  }
  if (udp->is_cut) {
    (udp->is_fragment ? fragmented_datagrams_ : partial_datagrams_) +=
        classify(udp->payload) == Driver::Traffic::data ? 1 : 0;
    return std::nullopt;
  }
  return Record{time, *udp};
}

std::vector<std::string> PacketReader::warnings() const {
  std::vector<std::string> all = CaptureReader::warnings();
  if (!list_problem_.empty()) {
    all.push_back(fmt::format("a list of sensors in {} is unreadable, and is not used: {}", name_,
                              list_problem_));
  }
  if (partial_datagrams_ > 0) {
    all.push_back(
        fmt::format("{} datagrams in {} were captured only in part; capture with a snap length "
                    "of 1500 or more",
                    partial_datagrams_, name_));
  }
  if (foreign_packets_ > 0) {
    all.push_back(fmt::format(
        "{} packets in {} have the link type {}; only Ethernet, Linux cooked, loopback and raw IP "
        "are read",
        foreign_packets_, name_,
        ::pcap_datalink_val_to_description_or_dlt(static_cast<int>(foreign_link_type_))));
  }
  return all;
}

std::vector<std::string> PacketReader::errors() const {
  std::vector<std::string> all = CaptureReader::errors();
  if (fragmented_datagrams_ > 0) {
    all.push_back(
        fmt::format("{} datagrams in {} are split into IP fragments, which are not read; capture "
                    "on a link with "
                    "an MTU of 1500",
                    fragmented_datagrams_, name_));
  }
  if (orphans_ > 0) {
    all.push_back(fmt::format("{} packets in {} are of an interface whose description is damaged",
                              orphans_, name_));
  }
  return all;
}

}  // namespace lidard
