#include "shm_protocol/retired_rings.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <tuple>

#include "shm_protocol/layout.hpp"
#include "shm_protocol/segment.hpp"

namespace lidard {
namespace {

/// No frame is complete while its lock is 0, so a reader that is in the middle of one discards it.
void empty_ring(int fd) {
  RingShape shape{};
  struct stat file{};
  if (::pread(fd, &shape, sizeof(shape), 0) != sizeof(shape) || shape.magic != ring_magic ||
      shape.slot_count > max_ring_slots || ::fstat(fd, &file) != 0) {
    return;
  }
  const std::vector<std::byte> zeros(shape.slot_count * sizeof(SlotLock));
  if (std::cmp_equal(::pwrite(fd, zeros.data(), zeros.size(), sizeof(RingHeader)), zeros.size())) {
    std::atomic_thread_fence(std::memory_order_release);  // As W2.
    ::fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(shape.slots_at),
                file.st_size);
  }
}

}  // namespace

void RetiredRings::add(Descriptor file) noexcept {
  try {
    if (has_readers(file.get())) {
      const std::scoped_lock lock(mutex_);
      files_.push_back(std::move(file));
    }
  } catch (const std::exception&) {
    return;  // Its memory then comes back only when its readers leave.
  }
}

void RetiredRings::tidy() {
  std::vector<Descriptor> left;  // Closing the last descriptor of a large ring is slow.
  const std::scoped_lock lock(mutex_);
  for (Descriptor& file : files_) {
    if (!has_readers(file.get())) {
      left.push_back(std::move(file));
    }
  }
  std::erase_if(files_, [](const Descriptor& file) { return !file; });
}

std::size_t RetiredRings::bytes() const {
  const std::scoped_lock lock(mutex_);
  std::size_t total = 0;
  for (const Descriptor& each : files_) {
    struct stat file{};
    total += ::fstat(each.get(), &file) == 0 ? static_cast<std::size_t>(file.st_blocks) * 512 : 0;
  }
  return total;
}

void RetiredRings::make_room(std::size_t bytes) {
  if (free_shared_memory() >= bytes) {
    return;
  }
  std::unique_lock lock(mutex_);
  const std::vector<Descriptor> files = std::exchange(files_, {});
  lock.unlock();
  for (const Descriptor& file : files) {
    empty_ring(file.get());
  }
}

}  // namespace lidard
