#include "tests/support/capture_files.hpp"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <bit>

#include "daemon/drivers/livox/gen1_data.hpp"
#include "daemon/drivers/livox/gen2_data.hpp"
#include "tests/support/reference.hpp"

namespace lidard::test {
namespace {

std::uint32_t size_of(const Bytes& bytes) { return static_cast<std::uint32_t>(bytes.size()); }

void append_package(Bytes& file, Lvx version, std::uint8_t index, const Recorded& unit,
                    const Sent& sent) {
  const ByteSpan bytes = sent.bytes;
  if (version == Lvx::v2) {
    const auto header = load<gen2::DataHeader>(bytes, 0);
    append(file, std::uint8_t{0}, Ipv4{{10, 0, 0, index}}, std::uint8_t{8}, header.time_type,
           std::uint64_t{header.stamp}, std::uint16_t{header.counter}, header.data_type,
           static_cast<std::uint32_t>(bytes.size() - 36), std::array<char, 5>{});
    append_bytes(file, bytes.subspan(36));
    return;
  }
  append(file, index);
  append_bytes(file, version == Lvx::v1_1 ? bytes : bytes.first(18));
  for (std::size_t at = 18; version == Lvx::v1_0 && at < bytes.size(); at += 13) {
    const auto [x, y, z] = load<std::array<std::int32_t, 3>>(bytes, at);
    const Point p = posed({{x / 1e3, y / 1e3, z / 1e3}}, unit.pose).front();
    append(file, to_floats({p.x, p.y, p.z}), bytes[at + 12]);
  }
}

}  // namespace

Bytes pcap(std::uint32_t link, const std::vector<Bytes>& packets) {
  Bytes file = pack(0xA1B2C3D4U, 0x00040002U, 0U, 0U, 65535U, link);
  for (const Bytes& packet : packets) {
    file = file + pack(7U, 500U, size_of(packet), size_of(packet)) + packet;
  }
  return file;
}

Bytes big_endian_pcap(std::uint32_t link, const std::vector<Bytes>& packets) {
  Bytes file = pack(std::byteswap(0xA1B2C3D4U), std::byteswap(0x00020004U), 0U, 0U,
                    std::byteswap(65535U), std::byteswap(link));
  for (const Bytes& packet : packets) {
    const std::uint32_t size = std::byteswap(size_of(packet));
    file = file + pack(std::byteswap(7U), std::byteswap(500U), size, size) + packet;
  }
  return file;
}

Bytes pcapng(std::uint32_t link, const std::vector<Bytes>& packets) {
  const auto block = [](std::uint32_t type, Bytes body) {
    body.resize((body.size() + 3) / 4 * 4);
    return pack(type, size_of(body) + 12) + body + pack(size_of(body) + 12);
  };
  Bytes file =
      block(0x0A0D0D0A, pack(0x1A2B3C4DU, 1U, std::int64_t{-1})) + block(1, pack(link, 0U));
  for (const Bytes& packet : packets) {
    file = file + block(6, pack(0U, 0U, 7'000'500U, size_of(packet), size_of(packet)) + packet);
  }
  return file;
}

Bytes gzip(const Bytes& bytes) {
  Bytes packed(::compressBound(bytes.size()) + 20);
  z_stream stream{.next_in = bytes.data(),
                  .avail_in = size_of(bytes),
                  .next_out = packed.data(),
                  .avail_out = size_of(packed)};
  ::deflateInit2(&stream, 1, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  ::deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  ::deflateEnd(&stream);
  return packed;
}

Bytes zstd(const Bytes& bytes) {
  Bytes packed(::ZSTD_compressBound(bytes.size()));
  packed.resize(::ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), 1));
  return packed;
}

std::string lvx_file(Lvx version, const std::vector<Recorded>& units) {
  const auto text = [](const std::string& words) {
    std::array<char, 16> field{};
    words.copy(field.data(), field.size());
    return field;
  };
  Bytes file = pack(text("livox_tech"),
                    std::array{0x0001, 0x0101, 0x0002}.at(static_cast<int>(version)), 0xAC0EA767);
  append_bytes(file, version == Lvx::v1_0 ? Bytes() : pack(50));
  append(file, static_cast<std::uint8_t>(units.size()));
  std::multimap<Nanos, std::pair<std::uint8_t, const Sent*>> packages;
  for (auto index = static_cast<std::uint8_t>(units.size()); index-- > 0;) {
    const auto& [serial, type, pose, traffic] = units[index];
    append(file, text(serial), text(""));
    append_bytes(file, version == Lvx::v2 ? pack(Ipv4{{10, 0, 0, index}}, std::uint8_t{247}, type)
                                          : pack(index, type));
    append_bytes(file, version == Lvx::v1_0 ? Bytes() : Bytes{1});
    append(file, to_floats({pose.roll_deg, pose.pitch_deg, pose.yaw_deg}),
           to_floats({pose.x_m, pose.y_m, pose.z_m}));
    for (const Sent& sent : traffic) {
      if (version != Lvx::v2 || sent.bytes[10] != gen2::imu_type) {
        packages.insert({sent.time, {index, &sent}});
      }
    }
  }
  for (std::int64_t frame = 0; !packages.empty(); ++frame) {
    const std::uint64_t start = file.size();
    append(file, start, start, frame);
    append_bytes(file, Bytes(version == Lvx::v1_0 ? 8 : 0));
    while (!packages.empty() && packages.begin()->first < (frame + 1) * 50ms) {
      const auto [index, sent] = packages.extract(packages.begin()).mapped();
      append_package(file, version, index, units[index], *sent);
    }
    const std::uint64_t end = file.size();
    std::memcpy(&file[start + 8], &end, sizeof(end));
  }
  return {file.begin(), file.end()};
}

}  // namespace lidard::test
