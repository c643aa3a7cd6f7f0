#pragma once

#include <fcntl.h>

#include "shm_protocol/descriptor.hpp"
#include "tests/fuzz/fuzzers.hpp"

namespace lidard::test {

/// Overwrites some bytes of a live segment, whose size stays as it is.
inline void corrupt(const std::string& path, Choices& choices) {
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
  const std::size_t size = ::lseek(file.get(), 0, SEEK_END);
  const std::size_t at = choices.any<std::uint16_t>() % size;
  const ByteSpan bytes = choices.bytes(std::min<std::size_t>(choices.below(65), size - at));
  if (::pwrite(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(at)) < 0) {
    throw_errno("cannot write " + path);
  }
}

/// For seeds: what makes `corrupt` write this value there.
template <class Value>
Bytes corruption(std::size_t at, Value value) {
  return pack(static_cast<std::uint16_t>(at), std::uint8_t{sizeof(value)}, value);
}

}  // namespace lidard::test
