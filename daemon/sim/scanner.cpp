#include "daemon/sim/scanner.hpp"

#include <numbers>
#include <utility>

#include "daemon/drivers/livox/gen2_control.hpp"
#include "shm_protocol/frame_layout.hpp"

namespace lidard::sim {
namespace {

constexpr double degree = std::numbers::pi / 180;
constexpr double turn = 2 * std::numbers::pi;
constexpr double line_spacing_deg = 0.4;
constexpr std::uint8_t dust_tag = 0x04;

Bytes gen1_header(const DataHeader& header) {
  auto stamp = static_cast<std::uint64_t>(header.stamp.count());
  if (header.stamp_type == gen1::stamp_gps) {
    stamp = gen1::encode_utc(header.stamp);
  } else if (header.stamp_type == gen1::stamp_pps) {
    stamp %= 1'000'000'000;
  }
  Bytes bytes;
  bytes.reserve(gen1::data_header_bytes + max_sample_bytes);
  append(bytes, gen1::data_version, header.slot, header.id, std::uint8_t{0}, header.status,
         header.stamp_type, header.data_type, stamp);
  return bytes;
}

std::int32_t millimetres(double metres) {
  return static_cast<std::int32_t>(std::lround(metres * 1000));
}

std::uint16_t centidegrees(double radians) {
  return static_cast<std::uint16_t>((std::lround(radians / degree * 100) + 36000) % 36000);
}

}  // namespace

Scanner::Scanner(const LivoxModel& model, Optics optics, std::uint64_t seed)
    : model_(model), optics_(optics), mount_(optics.pose), random_(seed) {}

Nanos Scanner::duration(std::uint8_t data_type) const {
  return Nanos(1s) * gen1::data_types.at(data_type).firings / model_.firings_per_s;
}

/// Two prisms turn against each other at rates with no common period, which draws a rosette that
/// never repeats. A wide model has a third, which sweeps the rosette from side to side.
Scanner::Firing Scanner::aim(double seconds, int line) const {
  const double first = turn * 121.567 * seconds;
  const double second = turn * -77.733 * seconds;
  if (model_.horizontal_fov_deg == 360) {
    // The lines spin together, and each nods through its own part of the height.
    const double place = (line + 0.5 + std::sin(turn * 9.87 * seconds) / 2) / model_.lines - 0.5;
    return toward(std::remainder(turn * 181.3 * seconds, turn),
                  degree * (model_.middle_elevation_deg + model_.vertical_fov_deg * place));
  }
  const double spread = line_spacing_deg * (model_.lines - 1) / 2;
  const double half_height = model_.vertical_fov_deg / 2 - spread;
  const double half_width = model_.horizontal_fov_deg / 2;
  const double rosette = half_width > 2 * half_height ? half_height : half_width;
  const double sweep = rosette < half_width ? std::sin(turn * 10.371 * seconds) : 0;
  const double azimuth = degree * (rosette * (std::cos(first) + std::cos(second)) / 2 +
                                   (half_width - rosette) * sweep + optics_.yaw_deg);
  const double elevation = degree * (half_height * (std::sin(first) + std::sin(second)) / 2 +
                                     line_spacing_deg * line - spread);
  return toward(azimuth, elevation);
}

Scanner::Firing Scanner::toward(double azimuth, double elevation) {
  return {azimuth,
          elevation,
          {std::cos(elevation) * std::cos(azimuth), std::cos(elevation) * std::sin(azimuth),
           std::sin(elevation)},
          {}};
}

std::optional<Hit> Optics::look(double seconds, const Vector& from, const Vector& direction) const {
  const double heading = turn_deg_s * degree * seconds;
  const double cos = std::cos(heading);
  const double sin = std::sin(heading);
  const auto in_yard = [&](const Vector& v) {
    return Vector{cos * v[0] - sin * v[1], sin * v[0] + cos * v[1], v[2]};
  };
  Vector origin = in_yard(from);
  origin[0] += drive_m_s * seconds * (heading == 0 ? 1 : sin / heading);
  origin[1] += drive_m_s * seconds * (heading == 0 ? 0 : (1 - cos) / heading);
  return cast(origin, in_yard(direction));
}

void Scanner::listen(Firing& firing, double seconds, int returns) {
  const std::optional<Hit> hit =
      optics_.look(seconds, mount_.origin(), mount_.turn(firing.direction));
  if (!hit || uniform_(random_) < optics_.empty_share) {
    if (uniform_(random_) < 0.25) {
      firing.echoes[0] = {.reflectivity = 3, .tag = 0x10};  // As real empty returns sometimes have.
    }
    return;
  }
  std::size_t count = 0;
  for (int extra = 1; extra < returns; ++extra) {
    if (uniform_(random_) < optics_.dust_share) {
      firing.echoes.at(count++) = {hit->range * (extra + uniform_(random_) - 0.5) / 3, 2, dust_tag};
    }
  }
  firing.echoes.at(count) = {hit->range + optics_.noise_m * normal_(random_), hit->reflectivity};
  for (std::size_t i = 0; i <= count; ++i) {
    firing.echoes.at(i).tag |= static_cast<std::uint8_t>((i + 1) << 4U);
  }
}

void Scanner::write(const Firing& firing, const gen1::DataType& type, Bytes& bytes) {
  const std::uint16_t zenith = centidegrees(turn / 4 - firing.elevation);
  const std::uint16_t azimuth = centidegrees(firing.azimuth);
  if (type.encoding == kernel::encoding_spherical_shared) {
    append(bytes, zenith, azimuth);
  }
  for (const Echo& echo : std::span(firing.echoes).first(type.returns)) {
    if (type.encoding <= kernel::encoding_cartesian_tagged) {
      const auto& [x, y, z] = firing.direction;
      append(bytes, millimetres(x * echo.range), millimetres(y * echo.range),
             millimetres(z * echo.range), echo.reflectivity);
    } else if (type.encoding == kernel::encoding_centimetres) {
      for (const double share : firing.direction) {
        append(bytes, static_cast<std::int16_t>(std::lround(share * echo.range * 100)));
      }
      append(bytes, echo.reflectivity);
    } else if (type.encoding == kernel::encoding_spherical_shared) {
      append(bytes, millimetres(echo.range), echo.reflectivity);
    } else {
      append(bytes, millimetres(echo.range), zenith, azimuth, echo.reflectivity);
    }
    if (type.encoding != kernel::encoding_cartesian &&
        type.encoding != kernel::encoding_spherical) {
      append(bytes, echo.tag);
    }
  }
}

Bytes Scanner::points(const DataHeader& header, Nanos time) {
  gen1::DataType type = gen1::data_types.at(header.data_type);
  if (header.in_centimetres) {
    type.encoding = kernel::encoding_centimetres;
  }
  Bytes bytes;
  bytes.reserve(max_sample_bytes);
  for (int k = 0; std::cmp_less(k, type.firings); ++k) {
    // The lines of one round look almost the same way, a little apart in elevation.
    const double seconds = to_seconds(time) + static_cast<double>(k) / model_.firings_per_s;
    Firing firing = aim(seconds, k % model_.lines);
    listen(firing, seconds, type.returns);
    if (model_.generation == Generation::second) {
      firing.echoes[0].tag = firing.echoes[1].tag = 0;  // Gen2 does not number returns.
    }
    write(firing, type, bytes);
  }
  return finish(header, bytes);
}

Bytes Scanner::imu(DataHeader header) {
  header.data_type = gen1::imu_type;
  const auto measure = [&](const Vector& in_vehicle, double sigma) {
    Vector measured = mount_.turn_back(in_vehicle);
    for (double& value : measured) {
      value += sigma * normal_(random_);
    }
    return to_floats(measured);
  };
  const double rate = optics_.turn_deg_s * degree;
  const double inward_g = -rate * rate / standard_gravity;
  const Vector at = model_.imu_position_mm ? imu_position(&model_, mount_) : mount_.origin();
  Bytes bytes;
  append(bytes,
         ImuSample{measure({0, 0, rate}, 0.002),
                   measure({inward_g * at[0],
                            inward_g * at[1] + rate * optics_.drive_m_s / standard_gravity, 1},
                           0.003)});
  return finish(header, bytes);
}

Bytes Scanner::finish(const DataHeader& header, ByteSpan samples) {
  if (model_.generation == Generation::first) {
    Bytes bytes = gen1_header(header);
    append_bytes(bytes, samples);
    return bytes;
  }
  const bool is_imu = header.data_type == gen1::imu_type;
  const gen2::DataType cartesian =
      header.in_centimetres ? gen2::centimetre_type : gen2::millimetre_type;
  const gen2::DataType single = header.data_type % 2 == 1 ? gen2::spherical_type : cartesian;
  const gen2::DataType point_type = header.data_type == 4 ? gen2::dual_type : single;
  const gen2::TimeType synced =
      header.stamp_type == gen1::stamp_ptp ? gen2::time_ptp : gen2::time_gps;
  const bool is_avia2 = gen2::is_avia2(&model_);
  if (is_avia2 && !is_imu && (header.stamp < scan_start_ || header.stamp >= scan_start_ + 100ms)) {
    scan_start_ = header.stamp;
    counters_[0] = 0;
  }
  const bool is_synced =
      header.stamp_type == gen1::stamp_ptp || header.stamp_type == gen1::stamp_gps;
  // A real Mid-360 is reported to leave the CRC of points at zero.
  return gen2::encode_data({.version = is_avia2 ? gen2::avia2_data_version : gen2::data_version,
                            .interval = static_cast<std::uint16_t>(
                                is_imu || is_avia2 ? 0 : std::lround(95e7 / model_.firings_per_s)),
                            .counter = counters_.at(is_imu ? 1 : 0)++,
                            .data_type = is_imu ? gen2::imu_type : point_type,
                            .time_type = is_synced ? synced : gen2::time_unsynced,
                            .stamp = static_cast<std::uint64_t>(
                                (is_avia2 && !is_imu ? scan_start_ : header.stamp).count())},
                           samples, is_imu || model_.name != "Mid-360");
}

}  // namespace lidard::sim
