#include "daemon/capture/byte_source.hpp"

#define ZLIB_CONST
#include <fcntl.h>
#include <zlib.h>
#include <zstd.h>

#include <filesystem>

#include "shm_protocol/descriptor.hpp"

namespace lidard {
namespace {

constexpr std::size_t block_bytes = std::size_t{1} << 16U;

class PlainFile final : public ByteSource {
 public:
  explicit PlainFile(const std::string& path)
      : file_(path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                          : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (!file_) {
      throw_errno("cannot read " + input_name(path));
    }
  }

 private:
  std::size_t produce(std::span<std::uint8_t> room) override {
    const ssize_t count = TEMP_FAILURE_RETRY(::read(file_.get(), room.data(), room.size()));
    if (count < 0) {
      error_ = std::generic_category().message(errno);
    }
    return std::max<ssize_t>(count, 0);
  }

  Descriptor file_;
};

/// A file of one or more compressed parts.
class CompressedFile : public ByteSource {
 public:
  explicit CompressedFile(std::unique_ptr<ByteSource> stored) : stored_(std::move(stored)) {}

  std::uint64_t stored_position() const final { return stored_->position(); }

 protected:
  struct Step {
    std::size_t taken, given;
    bool ends_part;
  };

  /// Sets the error if the data is damaged.
  virtual Step decompress(ByteSpan in, std::span<std::uint8_t> out) = 0;

 private:
  std::size_t produce(std::span<std::uint8_t> room) final {
    while (error_.empty()) {
      const ByteSpan in = stored_->peek(block_bytes);
      if (is_between_parts_ && !in.empty() && in[0] == 0) {  // Padding, as from a tape or dd.
        stored_->skip(1);
        continue;
      }
      const Step step = in.empty() && is_between_parts_ ? Step{0, 0, true} : decompress(in, room);
      stored_->skip(step.taken);
      is_between_parts_ = step.ends_part;
      if (step.given > 0) {
        return step.given;
      }
      if (in.empty()) {
        error_ = stored_->error();
        is_cut_off_ = !is_between_parts_;
        break;
      }
    }
    return 0;
  }

  std::unique_ptr<ByteSource> stored_;
  bool is_between_parts_ = true;
};

class GzipFile final : public CompressedFile {
 public:
  explicit GzipFile(std::unique_ptr<ByteSource> stored) : CompressedFile(std::move(stored)) {
    constexpr int with_gzip_header = 16;
    if (::inflateInit2(stream_.get(), MAX_WBITS + with_gzip_header) != Z_OK) {
      throw std::bad_alloc();
    }
  }

 private:
  Step decompress(ByteSpan in, std::span<std::uint8_t> out) override {
    stream_->next_in = in.data();
    stream_->avail_in = static_cast<uInt>(in.size());
    stream_->next_out = out.data();
    stream_->avail_out = static_cast<uInt>(out.size());
    const int result = ::inflate(stream_.get(), Z_NO_FLUSH);
    if (result == Z_STREAM_END) {
      ::inflateReset(stream_.get());
    } else if (result != Z_OK && result != Z_BUF_ERROR) {
      error_ = std::string("its gzip data is damaged: ") +
               (stream_->msg ? stream_->msg : ::zError(result));
    }
    return {in.size() - stream_->avail_in, out.size() - stream_->avail_out, result == Z_STREAM_END};
  }

  z_stream state_{};
  std::unique_ptr<z_stream, int (*)(z_stream*)> stream_{&state_, ::inflateEnd};
};

class ZstdFile final : public CompressedFile {
 public:
  explicit ZstdFile(std::unique_ptr<ByteSource> stored) : CompressedFile(std::move(stored)) {
    if (!stream_) {
      throw std::bad_alloc();
    }
  }

 private:
  Step decompress(ByteSpan in, std::span<std::uint8_t> out) override {
    ZSTD_inBuffer from{in.data(), in.size()};
    ZSTD_outBuffer to{out.data(), out.size()};
    const std::size_t result = ::ZSTD_decompressStream(stream_.get(), &to, &from);
    if (::ZSTD_isError(result) != 0) {
      error_ = std::string("its zstd data cannot be decompressed: ") + ::ZSTD_getErrorName(result);
    }
    return {from.pos, to.pos, result == 0};
  }

  std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> stream_{::ZSTD_createDCtx(),
                                                                  ::ZSTD_freeDCtx};
};

}  // namespace

std::unique_ptr<ByteSource> ByteSource::open(const std::string& path) {
  std::unique_ptr<ByteSource> source = std::make_unique<PlainFile>(path);
  const ByteSpan start = source->peek(4);
  const std::uint32_t magic = start.size() == 4 ? load<std::uint32_t>(start, 0) : 0;
  if ((magic & 0xFFFFU) == 0x8B1F) {
    source = std::make_unique<GzipFile>(std::move(source));
  } else if (magic == ZSTD_MAGICNUMBER ||
             (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START) {
    source = std::make_unique<ZstdFile>(std::move(source));
  }
  if (source->peek(1).empty() && !source->error().empty()) {
    throw std::runtime_error("cannot read " + input_name(path) + ": " + source->error());
  }
  return source;
}

void ByteSource::fill(std::size_t count) {
  if (has_ended_) {
    return;
  }
  if (begin_ + count > buffer_.size()) {
    std::shift_left(buffer_.begin(), buffer_.begin() + static_cast<std::ptrdiff_t>(end_),
                    static_cast<std::ptrdiff_t>(begin_));
    end_ -= std::exchange(begin_, 0);
    // With twice the room, each byte is moved at most once.
    buffer_.resize(std::max({buffer_.size(), 2 * count, 2 * block_bytes}));
  }
  while (!has_ended_ && end_ - begin_ < count) {
    const std::size_t more = produce(std::span(buffer_).subspan(end_));
    end_ += more;
    has_ended_ = more == 0 || !error_.empty();
  }
}

std::string input_name(const std::string& path) { return path == "-" ? "standard input" : path; }

bool can_read_again(const std::string& path) {
  std::error_code absent;
  return path != "-" && std::filesystem::is_regular_file(path, absent);
}

}  // namespace lidard
