// The vendor's recordings: LVX 1.0, LVX 1.1 and LVX2.
#include <fmt/core.h>

#include "daemon/capture/capture_reader.hpp"
#include "daemon/capture/file_clock.hpp"
#include "daemon/livox/data.hpp"
#include "daemon/livox/gen1_control.hpp"
#include "shm_protocol/descriptor.hpp"

namespace lidard {
namespace {

constexpr std::uint32_t lvx_magic = 0xAC0EA767;
// No sensor sits this far from its vehicle's origin. Some of the vendor's LVX2 files have
// centimetres where metres belong.
constexpr double max_lvx2_metres = 10;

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
  LvxReader(const std::string& path, File file) : CaptureReader(path, std::move(file)) {
    constexpr std::string_view signature = "livox_tech";
    if (!read(24) || !std::ranges::equal(ByteSpan(bytes_).first(signature.size()), signature) ||
        load<std::uint32_t>(bytes_, 20) != lvx_magic) {
      throw std::runtime_error(path + " is not a pcap, pcapng, LVX or LVX2 file");
    }
    const auto* layout = std::ranges::find_if(lvx_layouts, [&](const LvxLayout& each) {
      return each.major == bytes_[16] && each.minor == bytes_[17];
    });
    if (layout == lvx_layouts.end()) {
      throw std::runtime_error(fmt::format("{} is LVX {}.{}; only 1.0, 1.1 and 2.0 are read", path,
                                           bytes_[16], bytes_[17]));
    }
    layout_ = *layout;
    for (int left = read(layout_.private_bytes) ? bytes_.back() : 0;
         left > 0 && read(layout_.device_bytes); --left) {
      add_unit();
    }
    frame_end_ = position_;
    whole_bytes_ = position_;
  }

  std::optional<Record> next() override {
    while (!is_cut_off_ && (position_ < frame_end_ || read_frame_header())) {
      if (position_ == frame_end_) {
        continue;
      }
      const std::optional<Ipv4> sender = is_lvx2() ? read_gen2_package() : read_gen1_package();
      whole_bytes_ = is_cut_off_ ? whole_bytes_ : position_;
      if (sender) {
        ++packets_;
        const Parsed datagram = parse_datagram(payload_, {});
        return Record{datagram ? clock_.arrival_of(*sender, *datagram) : clock_.now(),
                      {{*sender, 60001}, {{}, 56001}, payload_}};
      }
    }
    return std::nullopt;
  }

 private:
  bool is_lvx2() const { return layout_.major == 2; }
  bool is_oldest() const { return layout_.major == 1 && layout_.minor == 0; }

  std::vector<std::string> flaws() const override {
    std::vector<std::string> all = unit_flaws_;
    if (skipped_bytes_ > 0) {
      all.push_back(fmt::format(
          "skipped {} bytes of {} that are no readable packages, the first at offset {}",
          skipped_bytes_, path_, first_skipped_));
    }
    return all;
  }

  /// False if the file ends first.
  bool read(std::size_t count) {
    bytes_.resize(count);
    const std::size_t got = std::fread(bytes_.data(), 1, count, stream_);
    if (std::ferror(stream_) != 0) {
      throw_errno("cannot read " + path_);
    }
    position_ += got;
    is_cut_off_ = got < count;
    return !is_cut_off_;
  }

  void add_unit() {
    const Ipv4 sender = is_lvx2() ? load<Ipv4>(bytes_, 32) : sender_numbered(bytes_[32]);
    UnitFacts unit{.sender = {sender},
                   .serial = serial_at(bytes_, 0).value_or(""),
                   .model = find_model(bytes_[layout_.type_at],
                                       is_lvx2() ? Generation::second : Generation::first),
                   .stored_pose = Pose{}};
    if (std::ranges::contains(units_, unit.serial, &UnitFacts::serial)) {
      unit.serial.clear();
    }
    const auto [roll, pitch, yaw, x, y, z] = load<std::array<float, 6>>(bytes_, layout_.pose_at);
    const std::string name = unit.name();
    if (is_oldest() || bytes_[layout_.pose_at - 1] != 0) {
      if (!std::isfinite(roll + pitch + yaw + x + y + z)) {
        unit_flaws_.push_back(
            fmt::format("the stored pose of {} is not a number, and is not applied", name));
        units_.push_back(unit);
        return;
      }
      const bool is_in_centimetres = is_lvx2() && std::hypot(x, y, z) > max_lvx2_metres;
      const double metres = is_in_centimetres ? 0.01 : 1;
      unit.stored_pose = {x * metres, y * metres, z * metres, roll, pitch, yaw};
      if (is_in_centimetres) {
        unit_flaws_.push_back(
            fmt::format("the stored position of {}, ({:g}, {:g}, {:g}), is taken as centimetres; a "
                        "pose in the config overrides it",
                        name, x, y, z));
      }
    }
    units_.push_back(unit);
  }

  bool read_frame_header() {
    const std::uint64_t at = position_;
    if (!read(layout_.frame_bytes)) {
      is_cut_off_ = position_ != at;
      return false;
    }
    if (!takes_frame_header(at)) {
      skip_frame(at);
    }
    return !is_cut_off_;
  }

  /// Whether the bytes just read, from `at`, are a frame's header.
  bool takes_frame_header(std::uint64_t at) {
    const bool is_header =
        load<std::uint64_t>(bytes_, 0) == at && load<std::uint64_t>(bytes_, 8) >= position_;
    frame_end_ = is_header ? load<std::uint64_t>(bytes_, 8) : position_;
    whole_bytes_ = is_header ? position_ : whole_bytes_;
    return is_header;
  }

  /// Packages have no mark, but a frame's header starts with its own offset. This goes on after the
  /// next one, whatever the last one said, or at the end of the file.
  std::nullopt_t skip_frame(std::uint64_t from) {
    bytes_.insert(bytes_.begin(), layout_.frame_bytes, 0xFF);
    bytes_.erase(bytes_.begin(), bytes_.end() - static_cast<std::ptrdiff_t>(layout_.frame_bytes));
    bool is_found = false;
    for (int next = 0; !is_found && (next = std::fgetc(stream_)) != EOF;) {
      std::ranges::copy(ByteSpan(bytes_).subspan(1), bytes_.begin());
      bytes_.back() = static_cast<std::uint8_t>(next);
      is_found = takes_frame_header(++position_ - bytes_.size());
    }
    frame_end_ = is_found ? frame_end_ : position_;
    first_skipped_ = skipped_bytes_ == 0 ? from : first_skipped_;
    skipped_bytes_ += std::max(position_ - (is_found ? bytes_.size() : 0), from) - from;
    return std::nullopt;
  }

  bool fits(std::size_t count) const { return count <= frame_end_ - position_; }

  std::optional<Ipv4> read_gen1_package() {
    const std::uint64_t at = position_;
    if (!fits(layout_.package_bytes)) {
      return skip_frame(at);
    }
    if (!read(layout_.package_bytes)) {
      return std::nullopt;
    }
    const Ipv4 sender = sender_numbered(bytes_[0]);
    const std::uint8_t type = bytes_[10];
    // LVX 1.0's writer garbles spherical points.
    if (bytes_[1] != gen1::data_version || type >= (is_oldest() ? 1 : gen1::data_types.size())) {
      return skip_frame(at);
    }
    const std::size_t size =
        std::size_t{gen1::data_types[type].firing_bytes} * gen1::data_types[type].firings;
    payload_.assign(bytes_.begin() + 1, bytes_.end());
    if (!fits(size)) {
      return skip_frame(at);
    }
    if (!read(size)) {
      return std::nullopt;
    }
    if (is_oldest()) {
      restore_millimetres(units_.of({{sender}}).stored_pose.value_or(Pose{}));
    }
    append_bytes(payload_, bytes_);
    return sender;
  }

  /// LVX 1.0 has floats after the pose, which has moved the empty returns too.
  void restore_millimetres(const Pose& pose) {
    const Mount mount(pose);
    for (std::size_t at = 0; at < bytes_.size(); at += gen1::data_types[0].firing_bytes) {
      Vector3 offset = to_doubles(load<std::array<float, 3>>(bytes_, at));
      std::ranges::transform(offset, mount.origin(), offset.begin(), std::minus());
      std::array<std::int32_t, 3> mm{};
      std::ranges::transform(mount.turn_back(offset), mm.begin(), [](double metres) {
        return std::abs(metres) < 1e6 ? static_cast<std::int32_t>(std::lround(metres * 1000)) : 0;
      });
      std::memcpy(&bytes_[at], mm.data(), sizeof(mm));
    }
  }

  std::optional<Ipv4> read_gen2_package() {
    const std::uint64_t at = position_;
    if (!fits(layout_.package_bytes)) {
      return skip_frame(at);
    }
    if (!read(layout_.package_bytes)) {
      return std::nullopt;
    }
    const auto sender = load<Ipv4>(bytes_, 1);
    const gen2::DataHeader header{.counter = load<std::uint16_t>(bytes_, 15),
                                  .data_type = bytes_[17],
                                  .time_type = bytes_[6],
                                  .stamp = load<std::uint64_t>(bytes_, 7)};
    const auto size = load<std::uint32_t>(bytes_, 18);
    if (header.data_type >= gen2::sample_formats.size() || size == 0 || size > max_sample_bytes ||
        !fits(size) || !units_.find({sender})) {
      return skip_frame(at);
    }
    if (!read(size)) {
      return std::nullopt;
    }
    payload_ = gen2::encode_data(header, bytes_, false);
    return sender;
  }

  LvxLayout layout_{};
  std::vector<std::string> unit_flaws_;
  FileClock clock_;
  Bytes bytes_;
  Bytes payload_;
  std::uint64_t position_ = 0;
  std::uint64_t frame_end_ = 0;
  std::uint64_t skipped_bytes_ = 0;
  std::uint64_t first_skipped_ = 0;
};

}  // namespace

std::unique_ptr<CaptureReader> open_lvx(const std::string& path, CaptureReader::File file) {
  return std::make_unique<LvxReader>(path, std::move(file));
}

}  // namespace lidard
