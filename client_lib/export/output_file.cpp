#include "client_lib/export/output_file.hpp"

#include <fcntl.h>

#include <random>
#include <vector>

namespace lidard {

namespace fs = std::filesystem;

OutputFile::OutputFile(const fs::path& path)
    // Through a link, it is the target that is replaced.
    : path_(fs::is_symlink(path) ? fs::weakly_canonical(path) : path),
      draft_(path_.parent_path() /
             (".lidard-" + std::to_string(std::random_device()()) + ".part")) {
  if (fs::exists(path_) && !fs::is_regular_file(path_)) {
    throw std::runtime_error("cannot write " + path_.string() + ": it is not a regular file");
  }
  file_ = Descriptor(::open(draft_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file_) {
    throw_errno("cannot write " + path_.string());
  }
  if (fs::exists(path_)) {
    fs::permissions(draft_, fs::status(path_).permissions());
  }
}

OutputFile::~OutputFile() {
  if (file_) {
    ::unlink(draft_.c_str());
  }
}

void OutputFile::write_at(std::string_view bytes, std::size_t offset) {
  while (!bytes.empty()) {
    const ssize_t written =
        ::pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written < 0) {
      throw_errno("cannot write " + path_.string());
    }
    bytes.remove_prefix(static_cast<std::size_t>(written));
    offset += static_cast<std::size_t>(written);
  }
}

void OutputFile::append(std::string_view bytes) {
  write_at(bytes, size_);
  size_ += bytes.size();
}

void OutputFile::read_back(const std::function<void(std::string_view)>& take) const {
  std::vector<char> block(1U << 18U);
  for (std::size_t done = 0; done < size_;) {
    const ssize_t count =
        ::pread(file_.get(), block.data(), block.size(), static_cast<off_t>(done));
    if (count <= 0) {
      throw_errno("cannot write " + path_.string());
    }
    take({block.data(), static_cast<std::size_t>(count)});
    done += count;
  }
}

void OutputFile::overwrite_start(std::string_view bytes) { write_at(bytes, 0); }

void OutputFile::commit() {
  // A network file system may report a failed write only when the file is closed.
  if (::close(::dup(file_.get())) != 0 || ::rename(draft_.c_str(), path_.c_str()) != 0) {
    throw_errno("cannot write " + path_.string());
  }
  file_ = {};
}

}  // namespace lidard
