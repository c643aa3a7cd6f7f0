#include "daemon/drivers/livox/self_test.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <ranges>
#include <vector>

#include "daemon/drivers/livox/models.hpp"
#include "kernels/pages.hpp"

namespace lidard::livox {
namespace {

using kernel::float4;
using kernel::Row;
using kernel::uchar;
using kernel::uint;

constexpr uint records = 96;
constexpr uint row_bytes = records * 14;
constexpr uint firing_ns = 4000;
constexpr uint row_ns = 400'000;

struct Expected {
  float4 xyzi;
  uint time_ns;
  uchar tag;
  uchar line;
};

/// Every return lies at zenith 60° and azimuth 270°, at a depth of its own, or is empty.
void write_row(const Row& row, uint index, std::byte* out, std::vector<Expected>& expected) {
  constexpr std::uint16_t zenith = 6000;
  constexpr std::uint16_t azimuth = 27000;
  const bool tagged =
      row.encoding != kernel::encoding_cartesian && row.encoding != kernel::encoding_spherical;
  for (uint record = 0; record < records; ++record) {
    const uint mix = (index * records + record) * 2654435761U >> 16U;
    const int unit_mm = row.encoding == kernel::encoding_centimetres ? 10 : 1;
    const uint depth_mm = mix % 3 == 0 ? 0 : 2 * (mix / unit_mm * unit_mm);
    const auto y_mm =
        static_cast<std::int32_t>(std::lround(-0.8660254 * depth_mm / unit_mm)) * unit_mm;
    const auto reflectivity = static_cast<uchar>(mix);
    const auto tag = static_cast<uchar>(tagged ? mix >> 8U : 0);
    if (row.encoding <= kernel::encoding_cartesian_tagged) {
      out = put_packed(out, 0, y_mm, depth_mm / 2, reflectivity);
    } else if (row.encoding == kernel::encoding_centimetres) {
      out = put_packed(out, std::int16_t{0}, static_cast<std::int16_t>(y_mm / 10),
                       static_cast<std::int16_t>(depth_mm / 20), reflectivity);
    } else if (row.encoding != kernel::encoding_spherical_shared) {
      out = put_packed(out, depth_mm, zenith, azimuth, reflectivity);
    } else if (record % row.returns == 0) {
      out = put_packed(out, zenith, azimuth, depth_mm, reflectivity);
    } else {
      out = put_packed(out, depth_mm, reflectivity);
    }
    if (tagged) {
      out = put_packed(out, tag);
    }
    if (depth_mm != 0) {
      const uint firing = record / row.returns;
      // As the job's pose moves it: a quarter turn to the left, then (1, 2, 3).
      expected.push_back(
          {float4{1 - static_cast<float>(y_mm) / 1000, 2, 3 + static_cast<float>(depth_mm) / 2000,
                  static_cast<float>(reflectivity)},
           row.time_ns + firing * firing_ns, tag, static_cast<uchar>(firing % row.lines)});
    }
  }
}

bool is_near(const float4& a, const float4& b) {
  constexpr float tolerance_m = 0.001F;  // Cartesian inputs are rounded to millimetres.
  return std::abs(a[0] - b[0]) < tolerance_m && std::abs(a[1] - b[1]) < tolerance_m &&
         std::abs(a[2] - b[2]) < tolerance_m && a[3] == b[3];
}

StageTimes test_rows(Device& device, uint rows) {
  const Pages input(rows * (sizeof(Row) + row_bytes) + kernel::sample_slack);
  std::vector<Expected> expected;
  for (uint index = 0; index < rows; ++index) {
    // Mostly the usual encoding, so that the times mean something.
    const Row row{.samples_at = rows * static_cast<uint>(sizeof(Row)) + index * row_bytes,
                  .time_ns = index * row_ns,
                  .firing_q8 = firing_ns * 256,
                  .encoding = static_cast<uchar>(index < 18 ? index % 6 : 1),
                  .records = records,
                  .returns = static_cast<uchar>(index < 18 ? 1 + index / 6 : 1),
                  .lines = 6};
    input.at<Row>(0)[index] = row;
    write_row(row, index, input.at<std::byte>(row.samples_at), expected);
  }
  const uint capacity = rows * records;
  const kernel::CollateJob job{
      .rotation = {float4{0, 1, 0, 0}, float4{-1, 0, 0, 0}, float4{0, 0, 1, 0}},
      .origin = {1, 2, 3, 0},
      .has_pose = 1,
      .capacity = capacity,
      .to = {64, 64 + capacity * 16, 64 + capacity * 20, 64 + capacity * 21}};
  const Pages output(job.to.line_at + capacity);
  const auto from = device.share(input.bytes());
  const auto to = device.share(output.bytes());
  for (const bool timed : {false, true}) {
    std::ranges::fill(output.bytes(), std::byte{0xFF});
    device.begin(timed);
    device.upload(*from, input.bytes().size());
    device.enter("collate");
    device.compact(Compaction<kernel::CollateJob>{"livox_collate"}, job, *from, *to,
                   {0, rows, 0, 0});
    device.download(*to, 0, output.bytes().size());
    device.wait();
  }

  if (const uint total = *output.at<uint>(0); total != expected.size()) {
    throw std::runtime_error(
        fmt::format("the self-test gave {} points instead of {}", total, expected.size()));
  }
  for (const auto& [i, point] : std::views::enumerate(expected)) {
    if (!is_near(output.at<float4>(job.to.xyzi_at)[i], point.xyzi) ||
        output.at<uint>(job.to.time_at)[i] != point.time_ns ||
        output.at<uchar>(job.to.tag_at)[i] != point.tag ||
        output.at<uchar>(job.to.line_at)[i] != point.line) {
      throw std::runtime_error(fmt::format("the self-test got point {} wrong", i));
    }
  }
  return device.times();
}

}  // namespace

StageTimes self_test(Device& device) {
  if (!device.is_host()) {
    test_rows(device, 1100);  // More rows than work-groups. PoCL also compiles anew for this size.
  }
  return test_rows(device, 250);
}

Datagram wall_datagram(Bytes& storage, std::minstd_rand& random) {
  const auto between = [&](std::int32_t low, std::int32_t high) {
    return low + static_cast<std::int32_t>(random() % (high - low));
  };
  storage.clear();
  for (uint record = 0; record < records; ++record) {
    const int scale = between(0, 10) == 0 ? 0 : 1;
    const std::array mm{between(10'000, 10'050) * scale, between(-3000, 3000) * scale,
                        between(-2000, 2000) * scale};
    append(storage, mm, static_cast<std::uint16_t>(random()));
  }
  Datagram datagram{
      .samples = storage,
      .decoding = decoding_of(Generation::first),
      .row = {.encoding = kernel::encoding_cartesian_tagged, .records = records, .returns = 1}};
  model_named("Avia").timing().apply_to(datagram);
  return datagram;
}

}  // namespace lidard::livox
