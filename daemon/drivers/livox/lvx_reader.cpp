#include "daemon/drivers/livox/lvx_reader.hpp"

#include <fmt/format.h>

#include "daemon/drivers/livox/file_clock.hpp"
#include "daemon/drivers/livox/gen1_control.hpp"
#include "daemon/drivers/livox/gen1_data.hpp"
#include "daemon/drivers/livox/gen2_data.hpp"
#include "daemon/drivers/livox/models.hpp"

namespace lidard::livox {
namespace {

constexpr std::uint32_t lvx_magic = 0xAC0EA767;
constexpr std::string_view lvx_signature = "livox_tech";
constexpr std::size_t lvx_header_bytes = 24;
// Some of the vendor's LVX2 files have centimetres where metres belong. No sensor sits more than
// 10 m from its vehicle's origin, and nobody measures an offset of less than 1 cm.
constexpr double max_lvx2_metres = 10;
constexpr double least_lvx2_centimetres = 1;
// Far more than a frame of 50 ms has, unless its header is wrong.
constexpr std::size_t max_packages_at_once = 16'384;
constexpr std::uint64_t max_frame_bytes = max_packages_at_once * max_datagram_bytes;

/// Sizes, and offsets within a device's record.
struct LvxLayout {
  std::uint8_t major, minor;
  std::size_t private_bytes, device_bytes, frame_bytes, package_bytes;
  std::size_t type_at, pose_at;
};

constexpr std::array<LvxLayout, 3> lvx_layouts{
    {{1, 0, 1, 58, 32, 19, 33, 34}, {1, 1, 5, 59, 24, 19, 33, 35}, {2, 0, 5, 63, 24, 27, 37, 39}}};

/// LVX 1 numbers its devices, and has no addresses.
Ipv4 sender_numbered(std::uint8_t index) { return {{0, 0, 1, index}}; }

class LvxReader final : public CaptureReader {
 public:
  LvxReader(const std::string& name, std::unique_ptr<ByteSource> source)
      : CaptureReader(name, std::move(source)) {
    read(lvx_header_bytes);
    const auto* layout = std::ranges::find_if(lvx_layouts, [&](const LvxLayout& each) {
      return each.major == bytes_[16] && each.minor == bytes_[17];
    });
    if (layout == lvx_layouts.end()) {
      throw std::runtime_error(fmt::format("{} is LVX {}.{}; only 1.0, 1.1 and 2.0 are read", name,
                                           bytes_[16], bytes_[17]));
    }
    layout_ = *layout;
    for (int left = read(layout_.private_bytes) ? bytes_.back() : 0;
         left > 0 && read(layout_.device_bytes); --left) {
      add_unit();
    }
    if (is_lvx2()) {
      choose_units_of_length();
    }
    frame_end_ = whole_bytes_ = position();
  }

  std::optional<Record> next() override {
    if (next_package_ == packages_.size()) {
      read_packages();
    }
    if (next_package_ == packages_.size()) {
      return std::nullopt;
    }
    const Package& package = packages_[next_package_];
    if (!std::exchange(has_given_list_, true)) {
      return Record{package.arrival, {}, std::make_shared<StoredUnits>(units_)};
    }
    ++next_package_;
    return Record{package.arrival, {{package.sender, 60001}, {{}, 56001}, package.payload}};
  }

  std::vector<std::string> warnings() const override {
    std::vector<std::string> all = unit_warnings_;
    std::ranges::copy(CaptureReader::warnings(), std::back_inserter(all));
    return all;
  }

 private:
  bool is_lvx2() const { return layout_.major == 2; }
  bool is_oldest() const { return layout_.major == 1 && layout_.minor == 0; }
  std::uint64_t position() const { return source_->position(); }

  /// Into `bytes_`. False if the file ends first, which makes it a cut-off one.
  bool read(std::size_t count) {
    bytes_ = source_->peek(count);
    if (bytes_.size() < count) {
      cut_at_ = whole_bytes_;
      return false;
    }
    source_->skip(count);
    return true;
  }

  /// Those of the next frame that has any.
  void read_packages() {
    packages_.clear();
    next_package_ = 0;
    while (!cut_at_ && packages_.size() < max_packages_at_once) {
      whole_bytes_ = position();
      if (position() < frame_end_) {
        read_package();
      } else if (!packages_.empty() || !read_frame_header()) {
        break;
      }
    }
    packets_ += packages_.size();
    clock_.place(packages_);
  }

  void add_unit() {
    const Ipv4 sender = is_lvx2() ? load<Ipv4>(bytes_, 32) : sender_numbered(bytes_[32]);
    UnitFacts unit{.sender = {sender},
                   .serial = serial_at(bytes_, 0).value_or(""),
                   .model = model_of_code(bytes_[layout_.type_at],
                                          is_lvx2() ? Generation::second : Generation::first),
                   .stored_pose = Pose{}};
    if (std::ranges::contains(units_, unit.serial, &UnitFacts::serial)) {
      unit.serial.clear();
    }
    const auto [roll, pitch, yaw, x, y, z] = load<std::array<float, 6>>(bytes_, layout_.pose_at);
    if (is_oldest() || bytes_[layout_.pose_at - 1] != 0) {
      if (std::isfinite(roll + pitch + yaw + x + y + z)) {
        unit.stored_pose = {x, y, z, roll, pitch, yaw};
      } else {
        unit_warnings_.push_back(
            fmt::format("the stored pose of {} is not a number, and is not applied", unit.name()));
      }
    }
    units_.push_back(unit);
  }

  void choose_units_of_length() {
    const auto distance_of = [](const UnitFacts& unit) {
      const Pose pose = unit.stored_pose.value_or(Pose{});
      return std::hypot(pose.x_m, pose.y_m, pose.z_m);
    };
    const bool has_centimetres = std::ranges::any_of(
        units_, [&](const UnitFacts& unit) { return distance_of(unit) > max_lvx2_metres; });
    for (UnitFacts& unit : units_) {
      const double distance = distance_of(unit);
      if (distance == 0 || (distance < least_lvx2_centimetres && !has_centimetres)) {
        continue;
      }
      const bool is_in_centimetres = distance > max_lvx2_metres;
      Pose pose = unit.stored_pose.value_or(Pose{});
      unit_warnings_.push_back(fmt::format(
          "the stored position of {}, ({:g}, {:g}, {:g}), is taken as {}, though LVX2 files have "
          "either metres or centimetres; a pose in the config overrides it",
          unit.name(), pose.x_m, pose.y_m, pose.z_m, is_in_centimetres ? "centimetres" : "metres"));
      for (double* length : {&pose.x_m, &pose.y_m, &pose.z_m}) {
        *length *= is_in_centimetres ? 0.01 : 1;
      }
      unit.stored_pose = pose;
    }
  }

  /// A frame's header has its own offset, the next one's, and its number. Where bytes have been
  /// lost or added, the offsets are off, and a package of a listed unit must bear the header out.
  bool is_at_frame_header() {
    const ByteSpan bytes = source_->peek(layout_.frame_bytes + layout_.package_bytes);
    if (bytes.size() < layout_.frame_bytes) {
      return false;
    }
    const auto [own, next, number] = load<std::array<std::uint64_t, 3>>(bytes, 0);
    if (next < own || next - own < layout_.frame_bytes) {
      return false;
    }
    const ByteSpan package = bytes.subspan(layout_.frame_bytes);
    return own == position() ||
           (number < own && next - own < max_frame_bytes &&
            package.size() == layout_.package_bytes && sample_bytes_of(package) > 0 &&
            units_.find({sender_in(package)}) != nullptr);
  }

  /// False at the end of the file.
  bool read_frame_header() {
    if (source_->peek(layout_.frame_bytes).size() == layout_.frame_bytes && !is_at_frame_header()) {
      skip_frame();
    }
    if (source_->peek(1).empty() || !read(layout_.frame_bytes)) {
      return false;
    }
    const auto [own, next] = load<std::array<std::uint64_t, 2>>(bytes_, 0);
    frame_end_ = position() - layout_.frame_bytes + (next - own);
    return true;
  }

  /// Packages have no mark. So this goes on at the next frame's header, whatever the last one said.
  void skip_frame() {
    const std::uint64_t from = position();
    while (!source_->peek(1).empty() && !is_at_frame_header()) {
      source_->skip(1);
    }
    note_damage(from);
    frame_end_ = position();
  }

  Ipv4 sender_in(ByteSpan header) const {
    return is_lvx2() ? load<Ipv4>(header, 1) : sender_numbered(header[0]);
  }

  /// Of the package with that header; 0 if the header is damaged.
  std::size_t sample_bytes_of(ByteSpan header) const {
    if (is_lvx2()) {
      const auto size = load<std::uint32_t>(header, 18);
      const bool is_known = header[17] < gen2::sample_formats.size() && size <= max_sample_bytes &&
                            units_.find({sender_in(header)}) != nullptr;
      return is_known ? size : 0;
    }
    const std::uint8_t type = header[10];
    // LVX 1.0's writer garbles spherical points.
    const bool is_known =
        header[1] == gen1::data_version && type < (is_oldest() ? 1 : gen1::data_types.size());
    return is_known
               ? std::size_t{gen1::data_types[type].firing_bytes} * gen1::data_types[type].firings
               : 0;
  }

  void read_package() {
    const ByteSpan header = source_->peek(layout_.package_bytes);
    const bool has_header = header.size() == layout_.package_bytes;
    const std::size_t size = has_header ? sample_bytes_of(header) : 0;
    if ((has_header && size == 0) || layout_.package_bytes + size > frame_end_ - position()) {
      skip_frame();
    } else if (read(layout_.package_bytes + size)) {
      packages_.emplace_back(sender_in(bytes_), is_lvx2() ? gen2_datagram() : gen1_datagram());
    }
  }

  /// Both make the package that was just read into what its sensor sent.
  Bytes gen1_datagram() const {
    Bytes datagram(bytes_.begin() + 1, bytes_.end());
    if (is_oldest()) {
      restore_millimetres(std::span(datagram).subspan(gen1::data_header_bytes),
                          units_.of({{sender_in(bytes_)}}).stored_pose.value_or(Pose{}));
    }
    return datagram;
  }

  Bytes gen2_datagram() const {
    return gen2::encode_data({.counter = load<std::uint16_t>(bytes_, 15),
                              .data_type = bytes_[17],
                              .time_type = bytes_[6],
                              .stamp = load<std::uint64_t>(bytes_, 7)},
                             bytes_.subspan(layout_.package_bytes), false);
  }

  /// LVX 1.0 has floats after the pose, which has moved the empty returns too.
  static void restore_millimetres(std::span<std::uint8_t> samples, const Pose& pose) {
    const Mount mount(pose);
    for (std::size_t at = 0; at < samples.size(); at += gen1::data_types[0].firing_bytes) {
      Vector3 offset = to_doubles(load<std::array<float, 3>>(samples, at));
      std::ranges::transform(offset, mount.origin(), offset.begin(), std::minus());
      std::array<std::int32_t, 3> mm{};
      std::ranges::transform(mount.turn_back(offset), mm.begin(), [](double metres) {
        return std::abs(metres) < 1e6 ? static_cast<std::int32_t>(std::lround(metres * 1000)) : 0;
      });
      std::memcpy(&samples[at], mm.data(), sizeof(mm));
    }
  }

  LvxLayout layout_{};
  StoredUnits units_;
  std::vector<std::string> unit_warnings_;
  bool has_given_list_ = false;
  FileClock clock_;
  ByteSpan bytes_;  ///< Those that were read last.
  std::vector<Package> packages_;
  std::size_t next_package_ = 0;
  std::uint64_t frame_end_ = 0;
  std::uint64_t whole_bytes_ = 0;  ///< Up to the end of the last whole package.
};

}  // namespace

std::unique_ptr<CaptureReader> open_lvx(const std::string& name,
                                        std::unique_ptr<ByteSource>& source) {
  const ByteSpan header = source->peek(lvx_header_bytes);
  const bool is_lvx = header.size() == lvx_header_bytes &&
                      std::ranges::equal(header.first(lvx_signature.size()), lvx_signature) &&
                      load<std::uint32_t>(header, 20) == lvx_magic;
  return is_lvx ? std::make_unique<LvxReader>(name, std::move(source)) : nullptr;
}

}  // namespace lidard::livox
