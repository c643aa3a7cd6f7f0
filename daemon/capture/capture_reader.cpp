#include "daemon/capture/capture_reader.hpp"

#include <fmt/format.h>
#include <stdio_ext.h>

#include <filesystem>

#include "shm_protocol/descriptor.hpp"

namespace lidard {

std::unique_ptr<CaptureReader> CaptureReader::open(const std::string& path) {
  File file{.stream = {std::fopen(path.c_str(), "rbe"), std::fclose}};
  if (!file.stream) {
    throw_errno("cannot read " + path);
  }
  std::FILE* stream = file.stream.get();
  std::setvbuf(stream, file.buffer.data(), _IOFBF, file.buffer.size());
  std::fseek(stream, 0, SEEK_SET);  // From then on, ftell makes no system call.
  ::__fsetlocking(stream, FSETLOCKING_BYCALLER);
  // A pipe can take back only one byte.
  const bool is_lvx = std::ungetc(std::fgetc(stream), stream) == 'l';
  return is_lvx ? open_lvx(path, std::move(file)) : open_pcap(path, std::move(file));
}

CaptureReader::CaptureReader(std::string path, File file)
    : path_(std::move(path)),
      file_(std::move(file)),
      stream_(file_.stream.get()),
      size_(std::filesystem::is_regular_file(path_) ? std::filesystem::file_size(path_) : 0) {}

double CaptureReader::progress() const {
  return size_ == 0 ? 0 : static_cast<double>(std::ftell(stream_)) / static_cast<double>(size_);
}

std::vector<std::string> CaptureReader::warnings(const Counters& unowned) const {
  std::vector<std::string> warnings = flaws();
  if (is_cut_off_) {
    warnings.push_back(
        fmt::format("{} is cut off (truncated); read its {} whole packets{}", path_, packets_,
                    whole_bytes_ ? fmt::format(", up to offset {}", *whole_bytes_) : ""));
  }
  // What is too short or of another version is other traffic.
  if (const std::string rejects = describe_growth(unowned.snapshot(), {}, Count::unknown_type);
      !rejects.empty()) {
    warnings.push_back("dropped malformed Livox datagrams: " + rejects);
  }
  return warnings;
}

std::runtime_error CaptureReader::no_data_error(const Counters& unowned) const {
  std::vector<std::string> causes = warnings(unowned);
  causes.insert(causes.begin(),
                unowned[Count::stranger] > 0
                    ? fmt::format("{} has Livox data, but none of a chosen sensor", path_)
                    : fmt::format("{} has no Livox point data in its {} packets", path_, packets_));
  return std::runtime_error(fmt::format("{}", fmt::join(causes, "; ")));
}

}  // namespace lidard
