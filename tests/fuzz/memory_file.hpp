#pragma once

#include <sys/mman.h>

#include "daemon/base/bytes.hpp"
#include "shm_protocol/descriptor.hpp"

namespace lidard::test {

/// Bytes with a path, for readers that take only that.
class MemoryFile {
 public:
  explicit MemoryFile(ByteSpan content) {
    if (std::cmp_not_equal(::write(file_.get(), content.data(), content.size()), content.size())) {
      throw_errno("cannot write " + path());
    }
  }

  std::string path() const { return "/proc/self/fd/" + std::to_string(file_.get()); }

 private:
  Descriptor file_{::memfd_create("input", MFD_CLOEXEC)};
};

}  // namespace lidard::test
