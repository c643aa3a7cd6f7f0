#include <gmock/gmock.h>

#include <sstream>

#include "daemon/drivers/livox/gen1_session.hpp"
#include "tests/support/traffic.hpp"

namespace lidard::livox::gen1 {
namespace {

Bytes hex(const std::string& text) {
  std::istringstream words(text);
  Bytes bytes;
  for (unsigned value = 0; words >> std::hex >> value;) {
    bytes.push_back(static_cast<std::uint8_t>(value));
  }
  return bytes;
}

constexpr auto request = FrameType::request;

TEST(ControlFrames, EqualThoseOfRealExchangesAndTheVendorsCode) {
  const Nanos utc = 1'599'758'100s;
  const std::vector<std::pair<ControlFrame, std::string>> worked{
      {{request, 0, Command::handshake, hex("C0 A8 21 01 BD 07 E8 FD")},
       "AA 01 17 00 00 00 00 64 39 00 01 C0 A8 21 01 BD 07 E8 FD 1E 25 F9 12"},
      {{FrameType::ack, 0, Command::handshake, {0}},
       "AA 01 10 00 01 00 00 64 53 00 01 00 F1 34 3C 29"},
      {to_frame({"3JEDK3800100011", 7}, 7),
       "AA 01 22 00 02 07 00 51 33 00 00 33 4A 45 44 4B 33 38 30 30 31 30 30 30 31 31 00 07 00 00 "
       "97 D4 87 BD"},
      {{request, 0, Command::device_info}, "AA 01 0F 00 00 00 00 04 D7 00 02 AE 8A 8A 7B"},
      {{request, 0, Command::heartbeat}, "AA 01 0F 00 00 00 00 04 D7 00 03 38 BA 8D 0C"},
      {{request, 0x1234, Command::heartbeat}, "AA 01 0F 00 00 34 12 55 35 00 03 68 57 91 50"},
      {{FrameType::ack, 0x1234, Command::heartbeat, hex("00 01 00 00 60 00 00")},
       "AA 01 16 00 01 34 12 AD 8A 00 03 00 01 00 00 60 00 00 9F 7B F0 7A"},
      {{request, 0, Command::sampling, {1}}, "AA 01 10 00 00 00 00 B8 09 00 04 01 22 8D 53 07"},
      {{request, 0, Command::sampling, {0}}, "AA 01 10 00 00 00 00 B8 09 00 04 00 B4 BD 54 70"},
      {{request, 0, Command::coordinates, {0}}, "AA 01 10 00 00 00 00 B8 09 00 05 00 F5 8C 4F 69"},
      {{request, 0, Command::set_mode, pack(WorkState::normal)},
       "AA 01 10 00 00 00 00 B8 09 01 00 01 11 22 FD 62"},
      {{request, 0, Command::set_imu_rate, {1}}, "AA 01 10 00 00 00 00 B8 09 01 08 01 19 A8 24 AA"},
      {{request, 0, Command::utc_time, pack(encode_utc(utc))},
       "AA 01 17 00 00 00 00 64 39 01 0A 14 09 0A 11 00 E9 A4 35 D0 33 79 94"},
      {{request, 2, Command::write_parameters, hex("02 00 01 00 01")},
       "AA 01 14 00 00 02 00 18 17 00 0B 02 00 01 00 01 C5 AE 06 C1"},
      {{FrameType::message, 9, Command::abnormal_status, pack(0x40000040U)},
       "AA 01 13 00 02 09 00 D4 76 00 07 40 00 00 40 38 42 C4 2E"},
      {{request, 0, Command::disconnect}, "AA 01 0F 00 00 00 00 04 D7 00 06 B7 4E E7 7C"}};
  for (const auto& [frame, text] : worked) {
    EXPECT_EQ(encode(frame), hex(text)) << text;
    EXPECT_THAT(parse_control(hex(text)), testing::ElementsAre(frame)) << text;
  }
}

TEST(ControlFrames, ASessionsHandshakeIsTheWorkedOne) {
  Session session(nullptr, {}, {.data = 56001, .command = 55501, .imu = 56001});
  session.announced({{{192, 168, 1, 12}}, {{{192, 168, 1, 50}}}}, 0s);
  EXPECT_EQ(encode(session.poll(0s).frames.at(0)),
            hex("AA 01 19 00 00 01 00 04 41 00 01 C0 A8 01 32 C1 DA CD D8 C1 DA 50 E1 56 F8"));
}

TEST(ControlFrames, AnyFlippedBitOrMissingByteIsRefused) {
  const Bytes good = encode({request, 5, Command::sampling, {1}});
  for (std::size_t bit = 0; bit < good.size() * 8; ++bit) {
    Bytes bad = good;
    bad[bit / 8] ^= static_cast<std::uint8_t>(1U << bit % 8);
    EXPECT_TRUE(parse_control(bad).empty()) << bit;
    EXPECT_TRUE(parse_control(ByteSpan(good).first(bit / 8)).empty()) << bit;
  }
}

TEST(ControlFrames, ADatagramMayHoldSeveral) {
  Bytes both = encode({request, 1, Command::heartbeat});
  append_bytes(both, encode({request, 2, Command::sampling, {1}}));
  EXPECT_EQ(parse_control(both).size(), 2);
}

TEST(Announcements, OnlyLettersAndDigitsMakeASerial) {
  EXPECT_EQ(parse_announcement(to_frame({"3jedk3800100011", 7}, 0))->serial, "3JEDK3800100011");
  for (const char* code : {"", "../../etc/x", "A\nB", "A B", "\xFF"}) {
    EXPECT_FALSE(parse_announcement(to_frame({code, 7}, 0))) << code;
  }
  EXPECT_FALSE(parse_announcement({FrameType::message, 0, Command::announcement, Bytes(19, 'A')}));
}

TEST(DataDatagrams, EachTypeHasExactlyOneLength) {
  constexpr std::array<std::size_t, 9> lengths{1318, 918, 1362, 978, 1362, 786, 42, 1278, 678};
  for (std::size_t type = 0; type < lengths.size(); ++type) {
    Bytes bytes(1500);
    bytes[0] = 5;
    bytes[9] = static_cast<std::uint8_t>(type);
    for (std::size_t size = 0; size <= bytes.size(); ++size) {
      const auto parsed = parse_data(ByteSpan(bytes).first(size), {});
      if (size == lengths.at(type)) {
        EXPECT_TRUE(parsed.has_value());
      } else {
        ASSERT_EQ(test::reject_of(ByteSpan(bytes).first(size)),
                  size < 18 ? Reject::too_short : Reject::wrong_length);
      }
    }
  }
}

TEST(DataDatagrams, BadHeadersAreRejectedByReason) {
  const auto changed = [](std::size_t at, std::uint8_t value) {
    Bytes bytes = test::exact_traffic(2, 1)[0].bytes;
    bytes[at] = value;
    return test::reject_of(bytes);
  };
  EXPECT_EQ(changed(0, 4), Reject::unknown_version);
  EXPECT_EQ(changed(9, 9), Reject::unknown_type);
  EXPECT_EQ(changed(8, 2), Reject::bad_stamp);
  EXPECT_EQ(changed(8, stamp_gps), Reject::bad_stamp);
  EXPECT_EQ(changed(17, 0xFF), Reject::bad_stamp);
}

TEST(DataDatagrams, AGpsStampIsADate) {
  Bytes bytes = hex("05 01 01 00 00 00 00 00 03 06 14 09 0A 11 00 E9 A4 35");
  bytes.resize(42);
  EXPECT_EQ(parse_data(bytes, {}).value().stamp, 1'599'758'100s);
}

}  // namespace
}  // namespace lidard::livox::gen1
