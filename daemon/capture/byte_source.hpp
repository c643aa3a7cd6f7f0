#pragma once

#include <memory>
#include <string>

#include "daemon/base/bytes.hpp"

namespace lidard {

/// The bytes of a file or a pipe, decompressed if need be, with a look at those to come.
class ByteSource {
 public:
  /// "-" is standard input. Throws std::runtime_error if it cannot be read.
  static std::unique_ptr<ByteSource> open(const std::string& path);

  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  virtual ~ByteSource() = default;

  /// The next `count` bytes, or fewer at the end. They are valid until the next call.
  ByteSpan peek(std::size_t count) {
    if (end_ - begin_ < count) {
      fill(count);
    }
    return ByteSpan(buffer_).subspan(begin_, std::min(count, end_ - begin_));
  }

  /// Passes over bytes that `peek` has shown.
  void skip(std::size_t count) {
    begin_ += count;
    position_ += count;
  }

  /// In the decompressed bytes.
  std::uint64_t position() const { return position_; }
  /// In the file as it is stored.
  virtual std::uint64_t stored_position() const { return position_; }

  /// Why the bytes ended before the file did, or empty.
  const std::string& error() const { return error_; }
  /// Whether the file ended in the middle of compressed data.
  bool is_cut_off() const { return is_cut_off_; }

 protected:
  ByteSource() = default;

  /// Fills the start of `room`, and returns how much. 0 is the end, and so is setting an error.
  virtual std::size_t produce(std::span<std::uint8_t> room) = 0;

  std::string error_;
  bool is_cut_off_ = false;

 private:
  void fill(std::size_t count);

  Bytes buffer_;
  std::size_t begin_ = 0, end_ = 0;
  std::uint64_t position_ = 0;
  bool has_ended_ = false;
};

/// What messages call an input.
std::string input_name(const std::string& path);

/// False for standard input and for pipes, which can be read only once.
bool can_read_again(const std::string& path);

}  // namespace lidard
