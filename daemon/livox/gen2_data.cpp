#include "daemon/livox/gen2_data.hpp"

#include <zlib.h>

namespace lidard::gen2 {
namespace {

std::uint32_t crc_of(ByteSpan datagram) {
  const ByteSpan covered = datagram.subspan(offsetof(DataHeader, stamp));
  return static_cast<std::uint32_t>(::crc32_z(0, covered.data(), covered.size()));
}

}  // namespace

Parsed parse_data(ByteSpan bytes, Arrival arrival) {
  if (bytes.size() < sizeof(DataHeader)) {
    return bytes.size() < min_datagram_bytes ? Reject::too_short : Reject::unknown_version;
  }
  const auto header = load<DataHeader>(bytes, 0);
  const bool is_known_type = header.data_type < sample_formats.size();
  const SampleFormat format = is_known_type ? sample_formats[header.data_type] : SampleFormat{};
  const bool is_consistent =
      header.length == sizeof(header) + std::size_t{format.bytes} * header.samples;
  // Much else starts with a zero.
  if (header.version != data_version || (header.length != bytes.size() && !is_consistent)) {
    return Reject::unknown_version;
  }
  if (!is_known_type) {
    return Reject::unknown_type;
  }
  const std::uint32_t most = header.data_type == imu_type ? 1 : std::uint32_t{kernel::max_columns};
  if (!is_consistent || header.length != bytes.size() || header.samples == 0 ||
      header.samples > most || bytes.size() > max_datagram_bytes) {
    return Reject::wrong_length;
  }
  if (header.time_type > time_gps || header.stamp >= stamp_limit) {
    return Reject::bad_stamp;
  }
  if (header.crc != 0 && header.crc != crc_of(bytes)) {
    return Reject::bad_crc;
  }
  constexpr std::array sources{LIDARD_TIME_UNSYNCED, LIDARD_TIME_PTP, LIDARD_TIME_GPS};
  const std::uint32_t steps = header.samples - 1U;
  return Datagram{
      .samples = bytes.subspan(sizeof(header)),
      .stamp = Nanos(header.stamp),
      .arrival = arrival,
      .time_source = sources[header.time_type],
      .is_imu = header.data_type == imu_type,
      .generation = Generation::second,
      .slot = {.firing_q8 = steps == 0 ? 0 : (header.interval * 100U * 256U + steps / 2) / steps,
               .encoding = static_cast<std::uint8_t>(format.encoding),
               .records = static_cast<std::uint8_t>(header.samples),
               .returns = 1,
               .counter = header.counter}};
}

Bytes encode_data(DataHeader header, ByteSpan samples, bool with_crc) {
  header.length = static_cast<std::uint16_t>(sizeof(header) + samples.size());
  header.samples =
      static_cast<std::uint16_t>(samples.size() / sample_formats.at(header.data_type).bytes);
  Bytes bytes = pack(header);
  append_bytes(bytes, samples);
  header.crc = with_crc ? crc_of(bytes) : 0;
  std::memcpy(bytes.data(), &header, sizeof(header));
  return bytes;
}

}  // namespace lidard::gen2
