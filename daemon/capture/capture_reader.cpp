#include "daemon/capture/capture_reader.hpp"

#include <fmt/format.h>

#include "daemon/sensor/driver.hpp"

namespace lidard {

std::unique_ptr<CaptureReader> CaptureReader::open(const std::string& path) {
  const std::string name = input_name(path);
  std::unique_ptr<ByteSource> source = ByteSource::open(path);
  const bool is_empty = source->peek(1).empty();
  for (const auto open_kind : {open_pcap, open_pcapng}) {
    if (std::unique_ptr<CaptureReader> reader = open_kind(name, source)) {
      return reader;
    }
  }
  std::vector<std::string_view> kinds{"pcap", "pcapng"};
  for (const FileFormats* formats : drivers_with<FileFormats>()) {
    if (std::unique_ptr<CaptureReader> reader = formats->open_file(name, source)) {
      return reader;
    }
    std::ranges::copy(formats->format_names(), std::back_inserter(kinds));
  }
  throw std::runtime_error(fmt::format(
      "{} is not a {} or {} file{}", name, fmt::join(kinds.begin(), kinds.end() - 1, ", "),
      kinds.back(), is_empty ? ": it is empty" : ", plain or in gzip or zstd"));
}

void CaptureReader::note_damage(std::uint64_t from) {
  first_damage_ = damaged_bytes_ == 0 ? from : first_damage_;
  damaged_bytes_ += source_->position() - from;
}

std::vector<std::string> CaptureReader::warnings() const {
  std::vector<std::string> all;
  if (damaged_bytes_ > 0) {
    all.push_back(fmt::format("skipped {} bytes of {} that are damaged, the first at offset {}",
                              damaged_bytes_, name_, first_damage_));
  }
  if ((cut_at_ || source_->is_cut_off()) && source_->error().empty()) {
    all.push_back(
        fmt::format("{} is cut off (truncated); read its {} whole packets, up to offset {}", name_,
                    packets_, cut_at_.value_or(source_->position())));
  }
  return all;
}

std::vector<std::string> CaptureReader::errors() const {
  if (source_->error().empty()) {
    return {};
  }
  return {fmt::format("cannot read {} after packet {}: {}", name_, packets_, source_->error())};
}

}  // namespace lidard
