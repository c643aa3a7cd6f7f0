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

class CaptureFile : public testing::Test {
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
    warnings = reader->warnings();
    error = reader->source().error();
    return payloads;
  }

  Sandbox sandbox;
  std::string path = sandbox.path("file");
  Bytes payload = exact_traffic(2, 1)[0].bytes;
  Bytes ip = wrap_udp({{{{10, 0, 0, 9}}, 60001}, {{{10, 0, 0, 1}}, 56001}, payload});
  Bytes ipv4{8, 0};
  Bytes ethernet = Bytes(12) + ipv4;
  std::vector<std::string> warnings;
  std::string error;
};

TEST_F(CaptureFile, EveryLinkLayerIsReadInEveryContainer) {
  const std::vector<std::pair<std::uint32_t, Bytes>> packets{
      {1, ethernet + ip},
      {1, ethernet + ip + Bytes(4, 0xCC)},  // With the frame's checksum.
      {1, Bytes(12) + Bytes{0x81, 0, 0, 5} + ipv4 + ip},
      {1, Bytes(12) + Bytes{0x88, 0xA8, 0, 5, 0x81, 0, 0, 6} + ipv4 + ip},
      {113, Bytes(14) + ipv4 + ip},
      {113, Bytes(14) + Bytes{0x81, 0, 0, 5} + ipv4 + ip},
      {276, ipv4 + Bytes(18) + ip},
      {0, pack(2U) + ip},
      {101, ip},
      {228, ip}};
  for (const auto& [link, packet] : packets) {
    for (const auto container : {pcap, big_endian_pcap, pcapng}) {
      EXPECT_THAT(read(container(link, {packet, packet})), ElementsAre(payload, payload)) << link;
    }
  }
}

TEST_F(CaptureFile, TimesAfter2038AreRead) {
  const auto size = static_cast<std::uint32_t>(ip.size());
  const Bytes file = pcap(101, {}) + pack(3'000'000'000U, 0U, size, size) + ip;
  write_file(path, std::string(file.begin(), file.end()));
  EXPECT_EQ(CaptureReader::open(path)->next()->time, 3'000'000'000s);
}

TEST_F(CaptureFile, OtherTrafficIsIgnored) {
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

TEST_F(CaptureFile, ACutOffFileIsReadToItsLastWholePacket) {
  for (const auto container : {pcap, pcapng}) {
    const Bytes whole = container(101, {ip, ip});
    for (const std::size_t size :
         {container(101, {ip}).size() + 3, whole.size() - 700, whole.size() - 1}) {
      EXPECT_THAT(read(Bytes(whole.data(), whole.data() + size)), ElementsAre(payload));
      EXPECT_THAT(warnings, ElementsAre(HasSubstr("cut off")));
    }
  }
}

TEST_F(CaptureFile, AShortSnapLengthIsNamed) {
  EXPECT_TRUE(read(pcap(101, {Bytes(ip.begin(), ip.begin() + 96)})).empty());
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("snap length")));
}

TEST_F(CaptureFile, WhatCannotBeReadIsRefusedWithTheReason) {
  const auto refusal = [](const char* text) {
    return ThrowsMessage<std::runtime_error>(HasSubstr(text));
  };
  EXPECT_THAT([&] { read({}); }, refusal("not a pcap"));
  EXPECT_THAT([&] { read(Bytes(100, 'x')); }, refusal("not a pcap"));
  EXPECT_TRUE(read(pcap(105, {ip})).empty());
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("802.11")));
}

TEST_F(CaptureFile, ReadingGoesOnAfterDamageAndNoDamagedPacketIsGiven) {
  for (const auto container : {pcap, big_endian_pcap, pcapng}) {
    const Bytes whole = container(101, std::vector(10, ip));
    const std::size_t fifth = container(101, std::vector(4, ip)).size();
    for (const Bytes& damage : {Bytes(2000, 0), Bytes(2000, 0xFF), payload + payload}) {
      Bytes file = whole;
      std::copy_n(damage.begin(), 2000, &file[fifth + 600]);  // To the middle of the sixth.
      EXPECT_EQ(read(file), std::vector(8, payload));
      EXPECT_THAT(warnings, ElementsAre(HasSubstr("the first at offset " + std::to_string(fifth))));
    }
    EXPECT_EQ(read(whole + Bytes(100, 0xFF)), std::vector(10, payload));
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("skipped 100 bytes")));
  }
}

TEST_F(CaptureFile, FilesThatCatHasJoinedAreReadWhole) {
  for (const Bytes& file : {pcap(101, {ip}) + big_endian_pcap(1, {ethernet + ip}),
                            pcapng(101, {ip}) + pcapng(1, {ethernet + ip})}) {
    for (const Bytes& stored : {file, gzip(file), zstd(file)}) {
      EXPECT_EQ(read(stored + stored), std::vector(4, payload));
      EXPECT_TRUE(warnings.empty());
    }
  }
}

TEST_F(CaptureFile, DamagedCompressionIsAnErrorAndACutIsAWarning) {
  const Bytes file = pcap(101, std::vector(400, ip));
  for (const Bytes& stored : {gzip(file), zstd(file)}) {
    EXPECT_GT(read(Bytes(stored.begin(), stored.end() - 5)).size(), 300);
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("cut off")));
    EXPECT_EQ(error, "");
    EXPECT_EQ(read(stored + payload + payload).size(), 400);
    EXPECT_NE(error, "");
  }
  Bytes changed = gzip(file);
  changed.end()[-6] ^= 1U;  // Its checksum.
  read(changed);
  EXPECT_THAT(error, HasSubstr("incorrect data check"));
}

}  // namespace
}  // namespace lidard::test
