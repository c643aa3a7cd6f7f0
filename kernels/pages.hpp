#pragma once

#include <sys/mman.h>

#include <memory>
#include <span>

#include "shm_protocol/layout.hpp"

namespace lidard {

/// Page-aligned memory for a device. It comes straight from the kernel, so pages that are never
/// used cost nothing, and all go back when it is freed. A page that cannot be touched follows it.
class Pages {
 public:
  explicit Pages(std::size_t bytes) : memory_(nullptr, {round_up(bytes, page_bytes)}) {
    void* const mapped =
        ::mmap(nullptr, size() + page_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memory_.reset(mapped == MAP_FAILED ? nullptr : static_cast<std::byte*>(mapped));
    if (!memory_ || ::mprotect(mapped, size(), PROT_READ | PROT_WRITE) != 0) {
      throw std::bad_alloc();
    }
  }

  std::span<std::byte> bytes() const { return {memory_.get(), size()}; }

  template <class Element>
  Element* at(std::size_t offset) const {
    return reinterpret_cast<Element*>(memory_.get() + offset);
  }

 private:
  struct Unmap {
    std::size_t size;
    void operator()(std::byte* memory) const { ::munmap(memory, size + page_bytes); }
  };

  std::size_t size() const { return memory_.get_deleter().size; }

  std::unique_ptr<std::byte, Unmap> memory_;
};

}  // namespace lidard
