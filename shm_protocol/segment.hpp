#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "shm_protocol/descriptor.hpp"

namespace lidard {

/// A POSIX shared-memory object. Its creator holds a lock on it, which the kernel drops
/// when the creator dies, and which readers in any namespace can see. Each reader holds another.
class Segment {
 public:
  /// Zeroed, with every page reserved, and private until `publish_as`.
  static Segment create(const std::string& name, std::size_t bytes);

  /// Read-only, and not yet mapped. Nothing if it is absent or empty; throws if it is forbidden or
  /// not to be trusted.
  static std::optional<Segment> open(const std::string& name, std::optional<uid_t> trusted);

  Segment(Segment&& other) noexcept;
  Segment& operator=(Segment&& other) noexcept;
  /// The creator's also removes the name.
  ~Segment();

  /// Lets readers in and takes the name in one step.
  void publish_as(const std::string& name);

  /// For a reader. A mapping kills its process with SIGBUS if the owner shrinks the file.
  void map();

  /// Copies without a mapping. False if the file ends before those bytes do.
  bool read(std::size_t offset, std::span<std::byte> to) const;

  std::size_t size() const;  ///< As it was opened.
  std::span<std::byte> bytes() const { return bytes_; }
  bool creator_is_alive() const;
  // For the creator.
  bool has_its_name() const;
  bool has_readers() const;
  Descriptor duplicate() const;  ///< Invalid if no descriptor is left.

 private:
  struct Handles;
  explicit Segment(std::unique_ptr<Handles> handles);

  std::unique_ptr<Handles> handles_;
  std::span<std::byte> bytes_;
};

/// In bytes; more than anything needs if there is no limit.
std::size_t free_shared_memory();

/// Throws if something has that name that `publish_as` could not replace.
void require_replaceable(const std::string& name);

/// Whether a reader has the segment open.
bool has_readers(int fd);

/// Throws, with both sizes, unless that much is free.
void require_shared_memory(std::size_t bytes, std::size_t free = free_shared_memory());

/// Whether `path` still leads to the open file.
bool names_file(const std::string& path, int fd);

}  // namespace lidard
