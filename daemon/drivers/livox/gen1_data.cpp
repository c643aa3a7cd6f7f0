#include "daemon/drivers/livox/gen1_data.hpp"

namespace lidard::livox::gen1 {
namespace {

namespace chrono = std::chrono;

struct UtcStamp {
  std::uint8_t year, month, day, hour;
  std::uint32_t microseconds;
};

bool decode_stamp(std::uint8_t type, std::uint64_t raw, Datagram& datagram) {
  switch (type) {
    case stamp_unsynced:
      datagram.time_source = LIDARD_TIME_UNSYNCED;
      break;
    case stamp_ptp:
      datagram.time_source = LIDARD_TIME_PTP;
      break;
    case stamp_pps:
      datagram.time_source = LIDARD_TIME_PPS;
      break;
    case stamp_gps:
      datagram.time_source = LIDARD_TIME_GPS;
      raw = decode_utc(raw).value_or(Nanos(stamp_limit)).count();
      break;
    default:
      return false;
  }
  datagram.stamp = Nanos(raw);
  return raw < stamp_limit;
}

}  // namespace

Parsed parse_data(ByteSpan bytes, Arrival arrival) {
  if (bytes.size() < data_header_bytes) {
    return std::unexpected(Reject::too_short);
  }
  if (bytes[0] != data_version) {
    return std::unexpected(Reject::unknown_version);
  }
  if (bytes[9] >= data_types.size()) {
    return std::unexpected(Reject::unknown_type);
  }
  const DataType& type = data_types[bytes[9]];
  if (bytes.size() != data_header_bytes + std::size_t{type.firing_bytes} * type.firings) {
    return std::unexpected(Reject::wrong_length);
  }
  Datagram datagram{.samples = bytes.subspan(data_header_bytes),
                    .arrival = arrival,
                    .status = load<std::uint32_t>(bytes, 4),
                    .is_imu = bytes[9] == imu_type,
                    .decoding = decoding_of(Generation::first),
                    .row = {.encoding = static_cast<std::uint8_t>(type.encoding),
                            .records = static_cast<std::uint8_t>(type.firings * type.returns),
                            .returns = type.returns}};
  if (!decode_stamp(bytes[8], load<std::uint64_t>(bytes, 10), datagram)) {
    return std::unexpected(Reject::bad_stamp);
  }
  return datagram;
}

std::optional<Nanos> decode_utc(std::uint64_t raw) {
  const auto stamp = std::bit_cast<UtcStamp>(raw);
  const chrono::year_month_day date{chrono::year(2000 + stamp.year), chrono::month(stamp.month),
                                    chrono::day(stamp.day)};
  const chrono::microseconds in_hour(stamp.microseconds);
  // Until the next UTC command a unit may count on past the hour.
  if (!date.ok() || stamp.hour > 24 || stamp.year > 140) {
    return std::nullopt;
  }
  return chrono::sys_days(date).time_since_epoch() + chrono::hours(stamp.hour) + in_hour;
}

std::uint64_t encode_utc(Nanos utc) {
  const auto days = chrono::floor<chrono::days>(utc);
  const chrono::year_month_day date{chrono::sys_days(days)};
  return std::bit_cast<std::uint64_t>(
      UtcStamp{.year = static_cast<std::uint8_t>(static_cast<int>(date.year()) - 2000),
               .month = static_cast<std::uint8_t>(static_cast<unsigned>(date.month())),
               .day = static_cast<std::uint8_t>(static_cast<unsigned>(date.day())),
               .hour = static_cast<std::uint8_t>((utc - days) / 1h),
               .microseconds = static_cast<std::uint32_t>(utc % 1h / 1us)});
}

}  // namespace lidard::livox::gen1
