#pragma once

#include <future>
#include <utility>
#include <vector>

#include "client_lib/export/output_file.hpp"

namespace lidard {

/// Appends to a file in large blocks. Writing takes the kernel about as long as all else takes us,
/// so a full block is written on a thread while the next is filled.
class Appender {
 public:
  explicit Appender(OutputFile& file) : file_(file) {}

  /// Calls `write(out)`, which fills at most that many bytes and returns their end.
  template <class Write>
  void append(std::size_t max_bytes, const Write& write) {
    if (size_ >= block_bytes) {
      wait();
      std::swap(filling_, being_written_);
      writing_ = std::async(std::launch::async, [this, size = std::exchange(size_, 0)] {
        file_.append({being_written_.data(), size});
      });
    }
    filling_.resize(std::max(filling_.size(), size_ + max_bytes));
    size_ = write(filling_.data() + size_) - filling_.data();
  }

  /// Afterwards the file has everything, and may be used directly.
  void flush() {
    wait();
    file_.append({filling_.data(), std::exchange(size_, 0)});
  }

 private:
  static constexpr std::size_t block_bytes = std::size_t{1} << 20U;

  void wait() {
    if (writing_.valid()) {
      writing_.get();
    }
  }

  OutputFile& file_;
  std::vector<char> filling_;
  std::vector<char> being_written_;
  std::size_t size_ = 0;
  std::future<void> writing_;  ///< Last, so that it ends before what it uses.
};

}  // namespace lidard
