#include "daemon/capture/file_series.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <ranges>

#include "daemon/capture/capture_writer.hpp"
#include "daemon/capture/description.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view number_mark = "_part";  // Bare digits could be a user's date.
constexpr std::uint64_t max_kept_free = 1'000'000'000;
constexpr std::int64_t least_file_bytes = 50'000;

bool is_recording(const fs::path& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  std::array<std::uint8_t, 32> start{};
  return ::pread(file.get(), start.data(), start.size(), CaptureWriter::first_payload_at) > 0 &&
         is_description(start);
}

std::int64_t sum_of(const std::map<std::uint64_t, std::uint64_t>& sizes) {
  return static_cast<std::int64_t>(
      std::ranges::fold_left(sizes | std::views::values, 0ULL, std::plus()));
}

}  // namespace

void FileSeries::check() const {
  if (::access((folder() / ".").c_str(), W_OK | X_OK) != 0) {
    throw_errno("cannot record in " + quote(folder().string()));
  }
  if (fs::exists(plan_.path) && !fs::is_regular_file(plan_.path)) {
    throw std::runtime_error("cannot record to " + quote(plan_.path) +
                             ", which is not a regular file");
  }
}

fs::path FileSeries::path_of(std::uint64_t number) const {
  fs::path path = fs::absolute(plan_.path);
  return number == 0
             ? path
             : path.replace_filename(fmt::format("{}{}{:06}{}", path.stem().string(), number_mark,
                                                 number, path.extension().string()));
}

FileSeries::Sizes FileSeries::list_files() const {
  Sizes files;
  const std::size_t number_at = path_of(0).stem().string().size() + number_mark.size();
  for (const auto& entry : fs::directory_iterator(folder())) {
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

/// Those that the plan allows to be deleted.
FileSeries::Sizes FileSeries::old_recordings() const {
  Sizes files = plan_.total_bytes ? list_files() : Sizes();
  std::erase_if(files, [this](const auto& each) {
    return each.first >= newest_ || !is_recording(path_of(each.first));
  });
  return files;
}

/// Deletes the oldest until that much is freed.
void FileSeries::evict(std::int64_t bytes, const Sizes& recordings) {
  for (auto oldest = recordings.begin(); oldest != recordings.end() && bytes > 0; ++oldest) {
    const auto [number, size] = *oldest;
    const std::string name = quote(path_of(number).string());
    std::error_code error;
    fs::remove(path_of(number), error);
    if (!error) {
      bytes -= static_cast<std::int64_t>(size);
      spdlog::info("deleted {} to make room, as record_total_mb allows", name);
    } else if (undeletable_.insert(number).second) {
      spdlog::warn("cannot delete {}, so newer recordings go in its place: {}", name,
                   error.message());
    }
  }
}

std::int64_t FileSeries::room() const {
  const fs::space_info disk = fs::space(folder());
  constexpr std::uint64_t plenty = INT64_MAX / 2;
  // A file system with no fixed size reports none.
  return static_cast<std::int64_t>(disk.capacity == 0 ? plenty : std::min(disk.available, plenty)) -
         static_cast<std::int64_t>(std::min(disk.capacity / 20, max_kept_free));
}

std::uint64_t FileSeries::make_room(std::uint64_t bytes) {
  const auto wanted = static_cast<std::int64_t>(bytes);
  std::int64_t free = room();
  if (free < wanted) {
    // If others have filled the disk, deleting all the recordings would gain nothing.
    Sizes recordings = old_recordings();
    std::erase_if(recordings,
                  [this](const auto& each) { return undeletable_.contains(each.first); });
    if (sum_of(recordings) >= wanted - free) {
      evict(wanted - free, recordings);
      free = room();
    }
  }
  if (free < wanted) {
    throw std::runtime_error(fmt::format(
        "the disk of {} is nearly full, and its last 5% or 1 GB are kept free{}",
        quote(folder().string()),
        plan_.total_bytes ? "" : "; no old recording is deleted without record_total_mb"));
  }
  return free;
}

FileSeries::File FileSeries::begin_file() {
  check();
  const Sizes files = list_files();
  // An empty file, as from mktemp or a power cut, is taken.
  const bool reuses = !files.empty() && files.rbegin()->second == 0;
  newest_ = files.empty() ? newest_ : files.rbegin()->first + (reuses ? 0 : 1);
  File file{.path = path_of(newest_), .max_bytes = plan_.file_bytes};
  if (plan_.total_bytes) {
    // On a small disk the files are small too, so that deleting one leaves most of the recording.
    const Sizes recordings = old_recordings();
    const std::int64_t held = sum_of(recordings);
    file.max_bytes =
        std::min<std::uint64_t>(file.max_bytes, std::max((room() + held) / 4, least_file_bytes));
    make_room(least_file_bytes);
    const Sizes left = old_recordings();
    evict(sum_of(left) + static_cast<std::int64_t>(file.max_bytes - *plan_.total_bytes), left);
  }
  make_room(least_file_bytes);
  file.descriptor =
      Descriptor(::open(file.path.c_str(),
                        O_WRONLY | O_CLOEXEC | O_NOFOLLOW | (reuses ? 0 : O_CREAT | O_EXCL), 0640));
  if (!file.descriptor ||
      (!reuses && ::fchmod(file.descriptor.get(), 0640) != 0 && errno != EPERM)) {
    throw_errno("cannot write " + file.path.string());
  }
  return file;
}

}  // namespace lidard
