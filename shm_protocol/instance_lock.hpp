#pragma once

#include <string>
#include <vector>

#include "shm_protocol/retired_rings.hpp"

namespace lidard {

/// The right to write an instance's segments. It is a lock on a file that readers cannot open.
class InstanceLock {
 public:
  /// Throws if another process has it, with `when_taken` or else words for a daemon.
  explicit InstanceLock(std::string instance, std::string when_taken = {});
  InstanceLock(const InstanceLock&) = delete;
  InstanceLock& operator=(const InstanceLock&) = delete;
  ~InstanceLock();

  /// Removes what earlier daemons left, and describes each file that was another user's.
  /// `retired` gets the rings that readers still have.
  std::vector<std::string> remove_leftovers(RetiredRings* retired = nullptr) const;

  /// For an exit that runs no destructors.
  void remove_everything() const;

  /// Takes the lock anew if someone has deleted its file.
  void restore();

 private:
  void acquire();

  std::string instance_;
  std::string when_taken_;
  std::string path_;
  Descriptor file_;
};

}  // namespace lidard
