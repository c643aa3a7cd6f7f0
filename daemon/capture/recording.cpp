#include "daemon/capture/recording.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include <charconv>

#include "daemon/capture/description.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

constexpr std::string_view number_mark = "_part";  // Bare digits could be a user's date.
constexpr std::uint64_t flush_each_bytes = 200'000;

bool is_recording(const std::filesystem::path& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  std::array<std::uint8_t, 32> start{};
  return ::pread(file.get(), start.data(), start.size(), CaptureWriter::first_payload_at) > 0 &&
         is_description(start);
}

}  // namespace

Recording::Recording(RecordPlan plan, const std::string& input) : plan_(std::move(plan)) {
  const std::filesystem::path folder = std::filesystem::absolute(plan_.path).parent_path();
  if (::access((folder / ".").c_str(), W_OK | X_OK) != 0) {
    throw_errno("cannot record in " + quote(folder.string()));
  }
  if (std::filesystem::exists(plan_.path) && !std::filesystem::is_regular_file(plan_.path)) {
    throw std::runtime_error("cannot record to " + quote(plan_.path) +
                             ", which is not a regular file");
  }
  for (const auto& [number, size] : survey()) {
    if (std::error_code absent; std::filesystem::equivalent(path_of(number), input, absent)) {
      throw std::runtime_error("cannot record to " + quote(plan_.path) +
                               ", since that could delete the file that is replayed");
    }
  }
}

std::filesystem::path Recording::path_of(std::uint64_t number) const {
  std::filesystem::path path = std::filesystem::absolute(plan_.path);
  return number == 0
             ? path
             : path.replace_filename(fmt::format("{}{}{:06}{}", path.stem().string(), number_mark,
                                                 number, path.extension().string()));
}

std::map<std::uint64_t, std::uint64_t> Recording::survey() const {
  std::map<std::uint64_t, std::uint64_t> files;
  const std::size_t number_at = path_of(0).stem().string().size() + number_mark.size();
  for (const auto& entry : std::filesystem::directory_iterator(path_of(0).parent_path())) {
    const std::string name = entry.path().filename();
    std::uint32_t number = 0;
    std::from_chars(name.data() + std::min(number_at, name.size()), name.data() + name.size(),
                    number);
    number = name == path_of(0).filename() ? 0 : number;
    std::error_code gone;
    if (const std::uint64_t size = entry.file_size(gone); name == path_of(number).filename()) {
      files[number] = gone ? 1 : size;
    }
  }
  return files;
}

void Recording::make_room(std::map<std::uint64_t, std::uint64_t> files) const {
  std::erase_if(files, [this](const auto& each) { return !is_recording(path_of(each.first)); });
  std::uint64_t total = plan_.file_bytes;
  for (const auto& [number, size] : files) {
    total += size;
  }
  for (auto oldest = files.begin(); oldest != files.end() && total > plan_.total_bytes; ++oldest) {
    std::filesystem::remove(path_of(oldest->first));
    total -= oldest->second;
    spdlog::info("deleted {} to stay under record_total_mb",
                 quote(path_of(oldest->first).string()));
  }
}

void Recording::open(Nanos utc) {
  const auto files = survey();
  make_room(files);
  // An empty file, as from mktemp or a power cut, is taken.
  const bool reuses = !files.empty() && files.rbegin()->second == 0;
  path_ = path_of(files.empty() ? 0 : files.rbegin()->first + (reuses ? 0 : 1));
  file_ = Descriptor(::open(
      path_.c_str(), O_WRONLY | O_CLOEXEC | O_NOFOLLOW | (reuses ? 0 : O_CREAT | O_EXCL), 0640));
  if (!file_ || (!reuses && ::fchmod(file_.get(), 0640) != 0 && errno != EPERM)) {
    throw_errno("cannot write " + path_.string());
  }
  std::FILE* stream = ::fdopen(::fcntl(file_.get(), F_DUPFD_CLOEXEC, 0), "wb");
  if (stream != nullptr) {
    std::setvbuf(stream, buffer_.data(), _IOFBF, buffer_.size());
  }
  listed_ = units_;
  const Bytes description = encode_description(listed_);
  writer_ = std::make_unique<CaptureWriter>(path_, stream);
  writer_->write(utc, {.payload = description});
  bytes_ = CaptureWriter::first_payload_at + description.size();
}

void Recording::close() noexcept {
  writer_.reset();
  if (flushed_bytes_ > 0) {
    std::ignore = ::ftruncate(file_.get(), static_cast<off_t>(flushed_bytes_));
  } else if (file_) {
    ::unlink(path_.c_str());
  }
  file_ = {};
  flushed_bytes_ = unflushed_ = 0;
}

void Recording::flush() {
  if (!writer_ || unflushed_ == 0) {
    return;
  }
  try {
    writer_->flush();
  } catch (const std::runtime_error&) {
    close();
    throw;
  }
  // Whole pages start on their way to the disk, so that a power cut costs seconds at most.
  ::sync_file_range(file_.get(), 0, static_cast<off_t>(bytes_ & ~std::uint64_t{4095}),
                    SYNC_FILE_RANGE_WRITE);
  if (std::exchange(flushed_bytes_, bytes_) == 0) {
    spdlog::info("recording to {}", quote(path_.string()));
  }
  datagrams_ += std::exchange(unflushed_, 0);
}

void Recording::describe(const StoredUnits& units) {
  units_ = units;
  StoredUnits all = listed_;
  bool contradicts = false;
  for (const UnitFacts& unit : units) {
    if (!std::ranges::contains(all, unit)) {
      contradicts = contradicts || all.size() == max_sensors || all.find(unit.sender) ||
                    std::ranges::contains(all, unit.name(), &UnitFacts::name);
      all.push_back(unit);
    }
  }
  if (!writer_ || all == listed_) {
    return;
  }
  flush();
  const Bytes description = encode_description(all);
  listed_ = std::move(all);
  if (contradicts ||
      std::cmp_not_equal(::pwrite(file_.get(), description.data(), description.size(),
                                  CaptureWriter::first_payload_at),
                         description.size())) {
    close();
  }
}

void Recording::write(Nanos utc, const UdpPacket& packet) {
  const std::size_t size = CaptureWriter::packet_overhead + packet.payload.size();
  if (writer_ && bytes_ + size > plan_.file_bytes) {
    flush();
    close();
  }
  if (!writer_) {
    open(utc);
  }
  writer_->write(utc, packet);
  bytes_ += size;
  ++unflushed_;
  if (bytes_ - flushed_bytes_ > flush_each_bytes) {
    flush();
  }
}

}  // namespace lidard
