#pragma once

#include <mutex>
#include <vector>

#include "shm_protocol/descriptor.hpp"

namespace lidard {

/// The closed rings that readers still map. Their last frames stay readable, unless the memory is
/// needed: a reader that is suspended must not keep new rings from being made. For any thread.
class RetiredRings {
 public:
  /// Keeps the file, which is open for writing, if a reader has it. Nothing may write to it again.
  void add(Descriptor file) noexcept;

  /// Forgets those that their readers have left.
  void tidy();

  /// What `make_room` can gain.
  std::size_t bytes() const;

  /// If less than that is free, empties them all. Their readers then miss the unread frames.
  void make_room(std::size_t bytes);

 private:
  mutable std::mutex mutex_;
  std::vector<Descriptor> files_;
};

}  // namespace lidard
