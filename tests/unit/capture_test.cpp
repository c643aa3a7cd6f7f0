#include <gmock/gmock.h>
#include <netinet/in.h>

#include "daemon/capture/capture_reader.hpp"
#include "daemon/capture/packet.hpp"
#include "tests/support/capture_files.hpp"
#include "tests/support/sandbox.hpp"
#include "tests/support/traffic.hpp"

namespace lidard::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Capture : public testing::Test {
 protected:
  std::vector<Bytes> read(const Bytes& file) {
    write_file(path, std::string(file.begin(), file.end()));
    const auto reader = CaptureReader::open(path);
    std::vector<Bytes> payloads;
    while (const auto record = reader->next()) {
      EXPECT_EQ(record->time, 7s + 500us);
      EXPECT_EQ(record->packet.from.address, (Ipv4{{10, 0, 0, 9}}));
      payloads.emplace_back(record->packet.payload.begin(), record->packet.payload.end());
    }
    warnings = reader->warnings(Counters());
    return payloads;
  }

  Sandbox sandbox;
  std::string path = sandbox.path("file");
  Bytes payload = exact_traffic(2, 1)[0].bytes;
  Bytes ip = wrap_udp({{{{10, 0, 0, 9}}, 60001}, {{{10, 0, 0, 1}}, 56001}, payload});
  Bytes ipv4{8, 0};
  Bytes ethernet = Bytes(12) + ipv4;
  std::vector<std::string> warnings;
};

TEST_F(Capture, EveryLinkLayerIsReadInEveryContainer) {
  const std::vector<std::pair<std::uint32_t, Bytes>> packets{
      {1, ethernet + ip},
      {1, ethernet + ip + Bytes(4, 0xCC)},  // With the frame's checksum.
      {1, Bytes(12) + Bytes{0x81, 0, 0, 5} + ipv4 + ip},
      {1, Bytes(12) + Bytes{0x88, 0xA8, 0, 5, 0x81, 0, 0, 6} + ipv4 + ip},
      {113, Bytes(14) + ipv4 + ip},
      {113, Bytes(14) + Bytes{0x81, 0, 0, 5} + ipv4 + ip},
      {276, ipv4 + Bytes(18) + ip},
      {101, ip},
      {228, ip}};
  for (const auto& [link, packet] : packets) {
    for (const auto container : {pcap, big_endian_pcap, pcapng}) {
      EXPECT_THAT(read(container(link, {packet, packet})), ElementsAre(payload, payload)) << link;
    }
  }
}

TEST_F(Capture, TimesAfter2038AreRead) {
  const auto size = static_cast<std::uint32_t>(ip.size());
  const Bytes file = pcap(101, {}) + pack(3'000'000'000U, 0U, size, size) + ip;
  write_file(path, std::string(file.begin(), file.end()));
  EXPECT_EQ(CaptureReader::open(path)->next()->time, 3'000'000'000s);
}

TEST_F(Capture, OtherTrafficIsIgnored) {
  const auto changed = [&](std::size_t at, std::uint8_t value) {
    Bytes packet = ethernet + ip;
    packet[at] = value;
    return packet;
  };
  const std::vector<Bytes> packets{changed(13, 6),     // ARP
                                   changed(14, 0x65),  // IPv6
                                   changed(14, 0x41),  // An impossible header length
                                   changed(23, 6),     // TCP
                                   changed(20, 0x20),  // A fragment
                                   changed(42, 0xAA),  // Control
                                   Bytes(5),          ethernet, ethernet + ip};
  EXPECT_THAT(read(pcap(1, packets)), ElementsAre(payload));
  EXPECT_TRUE(warnings.empty());
}

TEST_F(Capture, ACutOffFileIsReadToItsLastWholePacket) {
  for (const auto container : {pcap, pcapng}) {
    const Bytes whole = container(101, {ip, ip});
    for (const std::size_t size :
         {container(101, {ip}).size() + 3, whole.size() - 700, whole.size() - 1}) {
      EXPECT_THAT(read(Bytes(whole.data(), whole.data() + size)), ElementsAre(payload));
      EXPECT_THAT(warnings, ElementsAre(HasSubstr("cut off")));
    }
  }
}

TEST_F(Capture, AShortSnapLengthIsNamed) {
  EXPECT_TRUE(read(pcap(101, {Bytes(ip.begin(), ip.begin() + 96)})).empty());
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("snap length")));
}

TEST_F(Capture, WhatCannotBeReadIsRefusedWithTheReason) {
  const auto refusal = [](const char* text) {
    return ThrowsMessage<std::runtime_error>(HasSubstr(text));
  };
  EXPECT_THAT([&] { read({}); }, refusal("not a pcap"));
  EXPECT_THAT([&] { read(Bytes(100, 'x')); }, refusal("not a pcap"));
  EXPECT_THAT([&] { read(pcap(105, {})); }, refusal("802.11"));
  EXPECT_THAT([&] { read(pcap(101, {ip}) + Bytes(100, 0xFF)); }, refusal("after packet 1"));
}

}  // namespace
}  // namespace lidard::test
