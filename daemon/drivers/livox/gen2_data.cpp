#include "daemon/drivers/livox/gen2_data.hpp"

#include <zlib.h>

namespace lidard::livox::gen2 {
namespace {

std::uint32_t crc_of(ByteSpan datagram) {
  const ByteSpan covered = datagram.subspan(offsetof(DataHeader, stamp));
  return static_cast<std::uint32_t>(::crc32_z(0, covered.data(), covered.size()));
}

/// Of one return; with no bytes if the type is unknown.
SampleFormat format_of(std::uint8_t data_type) {
  const std::size_t index = data_type == dual_type ? std::uint8_t{millimetre_type} : data_type;
  return index < sample_formats.size() ? sample_formats[index] : SampleFormat{};
}

std::optional<lidard_time_source> source_of(std::uint8_t time_type) {
  constexpr std::array sources{LIDARD_TIME_UNSYNCED, LIDARD_TIME_PTP, LIDARD_TIME_GPS};
  if (time_type < sources.size()) {
    return sources[time_type];
  }
  return time_type == time_ntp ? std::optional(LIDARD_TIME_NTP) : std::nullopt;
}

}  // namespace

Parsed parse_data(ByteSpan bytes, Arrival arrival, Checksum checksum) {
  if (bytes.size() < sizeof(DataHeader)) {
    return std::unexpected(bytes.size() < min_datagram_bytes ? Reject::too_short
                                                             : Reject::unknown_version);
  }
  const auto header = load<DataHeader>(bytes, 0);
  const SampleFormat format = format_of(header.data_type);
  const std::uint8_t returns = header.data_type == dual_type ? 2 : 1;
  // Whether the count is of pairs or of returns is not documented.
  const bool counts_pairs =
      returns == 2 && header.length != sizeof(header) + std::size_t{format.bytes} * header.samples;
  const std::uint32_t records = header.samples * (counts_pairs ? 2U : 1U);
  const bool is_consistent = header.length == sizeof(header) + std::size_t{format.bytes} * records;
  // Much else starts with a zero.
  if (header.length != bytes.size() && !is_consistent) {
    return std::unexpected(Reject::unknown_version);
  }
  if (format.bytes == 0) {
    return std::unexpected(Reject::unknown_type);
  }
  const std::uint32_t most = header.data_type == imu_type ? 1 : std::uint32_t{kernel::max_columns};
  if (!is_consistent || header.length != bytes.size() || records == 0 || records % returns != 0 ||
      records > most || bytes.size() > max_datagram_bytes) {
    return std::unexpected(Reject::wrong_length);
  }
  const std::optional<lidard_time_source> source = source_of(header.time_type);
  if (!source || header.stamp >= stamp_limit) {
    return std::unexpected(Reject::bad_stamp);
  }
  if (checksum == Checksum::checked && header.crc != 0 && header.crc != crc_of(bytes)) {
    return std::unexpected(Reject::bad_crc);
  }
  const bool is_avia2 = header.version == avia2_data_version;
  const std::uint32_t steps = is_avia2 ? 0 : records / returns - 1U;
  return Datagram{
      .samples = bytes.subspan(sizeof(header)),
      .stamp = Nanos(std::uint64_t{header.stamp}),
      .arrival = arrival,
      .time_source = *source,
      .is_imu = header.data_type == imu_type,
      .has_frame_stamp = is_avia2 && header.data_type != imu_type,
      .counter = header.counter,
      .decoding = decoding_of(Generation::second),
      .row = {.firing_q8 = steps == 0 ? 0 : (header.interval * 100U * 256U + steps / 2) / steps,
              .encoding = static_cast<std::uint8_t>(format.encoding),
              .records = static_cast<std::uint8_t>(records),
              .returns = returns}};
}

Bytes encode_data(DataHeader header, ByteSpan samples, bool with_crc) {
  header.length = static_cast<std::uint16_t>(sizeof(header) + samples.size());
  header.samples = static_cast<std::uint16_t>(samples.size() / format_of(header.data_type).bytes /
                                              (header.data_type == dual_type ? 2 : 1));
  Bytes bytes = pack(header);
  append_bytes(bytes, samples);
  header.crc = with_crc ? crc_of(bytes) : 0;
  std::memcpy(bytes.data(), &header, sizeof(header));
  return bytes;
}

}  // namespace lidard::livox::gen2
