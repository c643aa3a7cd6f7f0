#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <span>

#include "shm_protocol/layout.hpp"

namespace lidard {

/// Page-aligned memory for a device. It is not cleared, so pages that are never used cost nothing.
class Pages {
 public:
  explicit Pages(std::size_t bytes)
      : size_(round_up(bytes, page_bytes)),
        memory_(static_cast<std::byte*>(::operator new(size_, alignment))) {}

  std::span<std::byte> bytes() const { return {memory_.get(), size_}; }

  template <class Element>
  Element* at(std::size_t offset) const {
    return reinterpret_cast<Element*>(memory_.get() + offset);
  }

 private:
  static constexpr std::align_val_t alignment{page_bytes};

  struct Free {
    void operator()(std::byte* memory) const { ::operator delete(memory, alignment); }
  };

  std::size_t size_;
  std::unique_ptr<std::byte, Free> memory_;
};

}  // namespace lidard
