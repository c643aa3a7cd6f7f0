#include "daemon/capture/capture_files.hpp"

#include <fmt/format.h>

#include <filesystem>

namespace lidard {
namespace {

constexpr std::size_t max_held_bytes = 64'000'000;
constexpr std::size_t max_leading_lists = 256;

std::size_t cost_of(const CaptureFiles::Record& record) {
  return 2 * sizeof(record) + record.packet.payload.size() +
         (record.list ? record.list->size() * sizeof(UnitFacts) : 0);
}

}  // namespace

CaptureFiles::CaptureFiles(const std::vector<std::string>& paths) {
  if (std::ranges::count(paths, "-") > 1) {
    throw std::invalid_argument("standard input can be read only once, and - is given twice");
  }
  for (const std::string& path : paths) {
    const bool is_regular = can_read_again(path);
    const std::uint64_t size = is_regular ? std::filesystem::file_size(path) : 0;
    if (is_regular && size == 0 && paths.size() > 1) {  // As a power cut leaves a recording's last.
      warnings_.push_back(path + " is empty");
      continue;
    }
    try {
      File& file = files_.emplace_back(path, size, never, CaptureReader::open(path));
      if (paths.size() > 1) {
        find_first_time(file);
      }
      all_bytes_ += size;
    } catch (const std::system_error&) {
      throw;  // It is not there, so the call is wrong.
    } catch (const std::runtime_error& error) {
      errors_.emplace_back(error.what());
    }
  }
  if (files_.empty() && !errors_.empty()) {
    throw std::runtime_error(errors_.front());
  }
  std::ranges::stable_sort(files_, {}, &File::first_time);
  all_bytes_ = std::ranges::all_of(paths, can_read_again) ? all_bytes_ : 0;
  name_ = input_name(files_.empty() ? paths.at(0) : files_.front().path) +
          (paths.size() > 1 ? fmt::format(" (with {} more)", paths.size() - 1) : "");
}

void CaptureFiles::find_first_time(File& file) {
  while (file.first_time == never && file.first_records.size() < max_leading_lists) {
    const std::optional<Record> record = file.reader->next();
    if (!record) {
      break;
    }
    file.first_records.push_back(*record);
    file.first_time = record->list ? never : record->time;
  }
  if (file.size > 0) {
    file.first_records.clear();
    file.reader.reset();
  }
}

std::optional<CaptureFiles::Record> CaptureFiles::read() {
  for (; !files_.empty(); end_file()) {
    File& file = files_.front();
    if (!file.first_records.empty()) {
      Record record = std::move(file.first_records.front());
      file.first_records.pop_front();
      return record;
    }
    try {
      if (!file.reader) {
        file.reader = CaptureReader::open(file.path);
      }
    } catch (const std::runtime_error& error) {  // It has gone or changed since the start.
      errors_.emplace_back(error.what());
      continue;
    }
    if (std::optional<Record> record = file.reader->next()) {
      return record;
    }
  }
  return std::nullopt;
}

void CaptureFiles::end_file() {
  warnings_ = warnings();
  const File& file = files_.front();
  if (file.reader) {
    packets_ += file.reader->packets();
    std::ranges::copy(file.reader->errors(), std::back_inserter(errors_));
  }
  ended_bytes_ += file.size;
  files_.pop_front();
}

const CaptureFiles::Record* CaptureFiles::peek(std::size_t ahead) {
  while (held_.size() <= ahead) {
    if (!held_.empty() && held_.back().payload.empty()) {
      Held& last = held_.back();
      append_bytes(last.payload, last.record.packet.payload);
      last.record.packet.payload = last.payload;
    }
    std::optional<Record> record = held_bytes_ < max_held_bytes ? read() : std::nullopt;
    if (!record) {
      return nullptr;
    }
    held_bytes_ += cost_of(*record);
    held_.push_back({*std::move(record)});
  }
  return &held_[ahead].record;
}

void CaptureFiles::pop() {
  held_bytes_ -= cost_of(held_.front().record);
  held_.pop_front();
}

double CaptureFiles::progress() const {
  const CaptureReader* reader = files_.empty() ? nullptr : files_.front().reader.get();
  const std::uint64_t done = ended_bytes_ + (reader ? reader->source().stored_position() : 0);
  return all_bytes_ == 0 ? 0 : static_cast<double>(done) / static_cast<double>(all_bytes_);
}

std::vector<std::string> CaptureFiles::warnings() const {
  std::vector<std::string> all = warnings_;
  if (!files_.empty() && files_.front().reader) {
    std::ranges::copy(files_.front().reader->warnings(), std::back_inserter(all));
  }
  return all;
}

}  // namespace lidard
