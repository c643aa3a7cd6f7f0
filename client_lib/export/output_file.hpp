#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

#include "shm_protocol/descriptor.hpp"

namespace lidard {

/// A file that gets its name only when it is complete, so that a failure costs no older file.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void append(std::string_view bytes);

  /// Passes what has been written to `take`, in pieces.
  void read_back(const std::function<void(std::string_view)>& take) const;
  /// For a library that writes the file itself.
  const std::filesystem::path& draft_path() const { return draft_; }
  void overwrite_start(std::string_view bytes);
  void commit();

 private:
  void write_at(std::string_view bytes, std::size_t offset);

  std::filesystem::path path_;
  std::filesystem::path draft_;
  Descriptor file_;
  std::size_t size_ = 0;
};

}  // namespace lidard
