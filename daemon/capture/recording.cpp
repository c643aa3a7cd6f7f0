#include "daemon/capture/recording.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>

#include "daemon/capture/description.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

constexpr std::uint64_t flush_each_bytes = 200'000;
constexpr std::uint64_t max_bytes_between_lists = 32'000'000;  // Half of what a reader looks ahead.

}  // namespace

Recording::~Recording() {
  try {
    end_file();
  } catch (const std::exception&) {
    close();  // The file lacks only its last list, if the owner has flushed.
  }
}

void Recording::set_list(StoredUnits units) {
  listed_ = std::move(units);
  list_ = encode_description(listed_);
}

void Recording::put(Nanos utc, const UdpPacket& packet) {
  writer_->write(utc, packet);
  bytes_ += CaptureWriter::packet_overhead + packet.payload.size();
  last_time_ = utc;
}

void Recording::put_list(Nanos utc, ByteSpan list) {
  put(utc, {.payload = list});
  list_time_ = utc;
  list_end_ = bytes_;
}

void Recording::open(Nanos utc) {
  file_ = series_.begin_file();
  std::FILE* stream = ::fdopen(::fcntl(file_.descriptor.get(), F_DUPFD_CLOEXEC, 0), "wb");
  if (stream != nullptr) {
    std::setvbuf(stream, buffer_.data(), _IOFBF, buffer_.size());
  }
  writer_ = std::make_unique<CaptureWriter>(file_.path, stream);
  bytes_ = CaptureWriter::first_payload_at - CaptureWriter::packet_overhead;
  set_list(units_);
  put_list(utc, pad_description(list_));
}

void Recording::end_file() {
  flush();
  if (writer_ && list_end_ < bytes_) {
    put_list(last_time_, list_);
    flush();
  }
  close();
}

void Recording::close() noexcept {
  writer_.reset();
  if (flushed_bytes_ > 0) {
    std::ignore = ::ftruncate(file_.descriptor.get(), static_cast<off_t>(flushed_bytes_));
  } else if (file_.descriptor) {
    ::unlink(file_.path.c_str());
  }
  file_ = {};
  bytes_ = flushed_bytes_ = unflushed_ = room_end_ = 0;
}

void Recording::flush() {
  if (flushed_bytes_ == bytes_ || (flushed_bytes_ == 0 && unflushed_ == 0)) {
    return;
  }
  try {
    writer_->flush();
  } catch (const std::system_error& error) {
    close();
    if (error.code().value() == ENOSPC || error.code().value() == EDQUOT) {
      series_.delete_oldest();
    }
    throw;
  }
  // Whole pages start on their way to the disk, so that a power cut costs seconds at most.
  ::sync_file_range(file_.descriptor.get(), 0, static_cast<off_t>(bytes_ & ~std::uint64_t{4095}),
                    SYNC_FILE_RANGE_WRITE);
  if (std::exchange(flushed_bytes_, bytes_) == 0) {
    spdlog::info("recording to {}", quote(file_.path.string()));
  }
  datagrams_ += std::exchange(unflushed_, 0);
  room_end_ = 0;  // Others write to the disk too.
}

void Recording::describe(const StoredUnits& units) {
  units_ = units;
  StoredUnits all = units;
  bool contradicts = false;
  for (const UnitFacts& unit : listed_) {
    if (!std::ranges::contains(units, unit)) {
      contradicts = contradicts || all.size() == max_sensors || all.clashes_with(unit);
      all.push_back(unit);
    }
  }
  if (!writer_ || all == listed_) {
    return;
  }
  flush();
  // The first list is rewritten, so that it names every sensor of the file.
  const Bytes first = contradicts ? Bytes() : pad_description(encode_description(all));
  if (contradicts || std::cmp_not_equal(::pwrite(file_.descriptor.get(), first.data(), first.size(),
                                                 CaptureWriter::first_payload_at),
                                        first.size())) {
    end_file();
  } else {
    set_list(std::move(all));
    list_time_ = last_time_ - description_interval;
  }
}

void Recording::write(Nanos utc, const UdpPacket& packet) {
  // With room for a list before it, and for the one that ends the file.
  const auto size_with_it = [&] {
    return bytes_ + packet.payload.size() + 2 * list_.size() + 3 * CaptureWriter::packet_overhead;
  };
  if (writer_ && size_with_it() > file_.max_bytes) {
    end_file();
  }
  if (!writer_) {
    open(utc);
  }
  if (size_with_it() > room_end_) {
    try {
      room_end_ = flushed_bytes_ + series_.make_room(size_with_it() - flushed_bytes_);
    } catch (const std::runtime_error&) {
      end_file();
      throw;
    }
  }
  if (abs(utc - list_time_) >= description_interval ||
      bytes_ - list_end_ > max_bytes_between_lists) {
    put_list(utc, list_);
  }
  UdpPacket marked = packet;
  marked.is_recorded = true;
  put(utc, marked);
  ++unflushed_;
  if (bytes_ - flushed_bytes_ > flush_each_bytes) {
    flush();
  }
}

}  // namespace lidard
