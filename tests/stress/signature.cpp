#include "tests/stress/signature.hpp"

#include "daemon/drivers/livox/gen1_data.hpp"
#include "daemon/drivers/livox/gen2_data.hpp"
#include "tests/fuzz/audit.hpp"

namespace lidard::test {
namespace {

using namespace livox;

using Millimetres = std::array<std::int32_t, 3>;

std::uint8_t signature(const Millimetres& position, Nanos time) {
  // A PPS stamp has no whole seconds.
  std::uint64_t hash = (time % 1s + 1s) % 1s / 4us;
  for (const std::int32_t part : position) {
    hash = (hash + part) * 0x9E3779B97F4A7C15U;
  }
  return static_cast<std::uint8_t>(hash >> 56U);
}

}  // namespace

void sign_points(Bytes& datagram, const LivoxModel& model) {
  auto parsed = parse_datagram(datagram, {}).value();
  model.timing().apply_to(parsed);
  const kernel::Row& row = parsed.row;
  const std::size_t stride = parsed.samples.size() / row.records;
  for (std::size_t record = 0, at = datagram.size() - parsed.samples.size(); record < row.records;
       ++record, at += stride) {
    const auto position = load<Millimetres>(datagram, at);
    datagram[at + 12] =
        signature(position, parsed.stamp + Nanos(record / row.returns * row.firing_q8 / 256));
    if (stride == 14) {
      datagram[at + 13] = signature(position, 0ns);
    }
  }
  if (generation_of(parsed) == Generation::second) {
    datagram = gen2::encode_data(load<gen2::DataHeader>(datagram, 0), parsed.samples, true);
  }
}

void check_signatures(const FrameView& frame) {
  const auto points = frame.points();
  const auto offsets = frame.time_offsets_ns();
  const auto tags = frame.tags();
  const bool is_merged = frame.header().time_source == LIDARD_TIME_HOST;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const auto mm = [](float metres) {
      return static_cast<std::int32_t>(std::lrint(metres * 1000));
    };
    const Millimetres position{mm(points[i].x), mm(points[i].y), mm(points[i].z)};
    const Nanos time(frame.header().start_sensor_ns + offsets[i]);
    const auto reflectivity = static_cast<std::uint8_t>(points[i].intensity);
    // A Mid-40 has no tags. The kernel rounds times, and the signing does not.
    promise(tags[i] == 0 || tags[i] == signature(position, 0ns), "a point has its own tag");
    promise(is_merged || reflectivity == signature(position, time) ||
                reflectivity == signature(position, time - 1ns),
            "a point has its own time and reflectivity");
  }
}

}  // namespace lidard::test
