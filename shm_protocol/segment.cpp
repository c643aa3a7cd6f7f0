#include "shm_protocol/segment.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <boost/interprocess/mapped_region.hpp>
#include <boost/interprocess/shared_memory_object.hpp>
#include <cstdio>

#include "shm_protocol/accounts.hpp"
#include "shm_protocol/descriptor.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {

namespace ipc = boost::interprocess;

struct Segment::Handles {
  ipc::shared_memory_object object;
  ipc::mapped_region region;
  std::size_t size = 0;
  std::string created_path;  ///< Empty for a reader.

  int fd() const { return object.get_mapping_handle().handle; }

  ~Handles() {
    if (!created_path.empty() && names_file(created_path, fd())) {
      ::unlink(created_path.c_str());
    }
  }
};

namespace {

/// Locks are on different bytes, so that no reader's can stand in anyone's way.
enum class Role : std::uint8_t { creator, reader };

struct flock lock_of(Role role, short type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(role), .l_len = 1};
}

void take_role(int fd, Role role, const std::string& path) {
  struct flock lock = lock_of(role, role == Role::creator ? F_WRLCK : F_RDLCK);
  if (::fcntl(fd, F_OFD_SETLK, &lock) != 0) {
    throw_errno("cannot lock " + path);
  }
}

bool is_taken(int fd, Role role) {
  // Asking about a read lock finds only write locks, and a reader cannot take one of those.
  struct flock lock = lock_of(role, role == Role::creator ? F_RDLCK : F_WRLCK);
  return ::fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

void reserve_pages(int fd, std::size_t bytes) {
  require_shared_memory(bytes);
  // A signal undoes the whole call, so large steps could start over for ever under a profiler.
  constexpr std::size_t step = std::size_t{1} << 20U;
  int code = 0;
  for (std::size_t at = 0; at < bytes && (code == 0 || code == EINTR); at += code == 0 ? step : 0) {
    code = ::posix_fallocate(fd, static_cast<off_t>(at),
                             static_cast<off_t>(std::min(step, bytes - at)));
  }
  if (code != 0) {
    throw_errno("cannot reserve shared memory", code);
  }
}

void check_trust(const std::string& path, const struct stat& file, std::optional<uid_t> trusted) {
  if (!is_trusted_owner(file.st_uid, trusted)) {
    throw std::runtime_error(path + " belongs to " + describe_user(file.st_uid) +
                             ", who is not trusted: remove it, or name that uid as trusted");
  }
  if (!S_ISREG(file.st_mode) || (file.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    throw std::runtime_error(path + " is not a plain file that only its owner can write");
  }
}

}  // namespace

std::size_t free_shared_memory() {
  struct statvfs space{};
  // A file system without a limit reports no blocks at all.
  return ::statvfs(segment_path("").c_str(), &space) == 0 && space.f_blocks > 0
             ? space.f_bavail * space.f_frsize
             : SIZE_MAX / 2;
}

void require_replaceable(const std::string& name) {
  const std::string path = segment_path(name);
  struct stat file{};
  if (::lstat(path.c_str(), &file) == 0 &&
      (S_ISDIR(file.st_mode) || (file.st_uid != ::geteuid() && ::geteuid() != 0))) {
    throw std::runtime_error("cannot publish " + path + ", which is a folder or belongs to " +
                             describe_user(file.st_uid));
  }
}

bool has_readers(int fd) { return is_taken(fd, Role::reader); }

void require_shared_memory(std::size_t bytes, std::size_t free) {
  if (free < bytes) {
    throw std::runtime_error(
        "the rings need " + std::to_string(bytes / 1024) +
        " KiB of shared memory and /dev/shm has " + std::to_string(free / 1024) +
        " KiB free: enlarge it (in a container, with --shm-size), or give each "
        "sensor's model in the config");
  }
}

bool names_file(const std::string& path, int fd) {
  struct stat named{};
  struct stat opened{};
  return ::lstat(path.c_str(), &named) == 0 && ::fstat(fd, &opened) == 0 &&
         named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

Segment::Segment(std::unique_ptr<Handles> handles)
    : handles_(std::move(handles)),
      bytes_(static_cast<std::byte*>(handles_->region.get_address()), handles_->region.get_size()) {
}

Segment::Segment(Segment&& other) noexcept = default;
Segment& Segment::operator=(Segment&& other) noexcept = default;
Segment::~Segment() = default;

Segment Segment::create(const std::string& name, std::size_t bytes) {
  auto handles = std::make_unique<Handles>();
  try {
    handles->object = {ipc::create_only, name.c_str(), ipc::read_write, ipc::permissions(0600)};
    handles->created_path = segment_path(name);
    take_role(handles->fd(), Role::creator, handles->created_path);
    reserve_pages(handles->fd(), bytes);
    handles->size = bytes;
    handles->region = {handles->object, ipc::read_write};
  } catch (const ipc::interprocess_exception& error) {
    throw_errno("cannot create " + segment_path(name), error.get_native_error());
  }
  return Segment(std::move(handles));
}

void Segment::publish_as(const std::string& name) {
  const std::string path = segment_path(name);
  const gid_t group = reader_group();
  // The service has that group as its own, and its sandbox forbids chown.
  if ((group == ::getegid() || ::fchown(handles_->fd(), ::geteuid(), group) == 0) &&
      ::fchmod(handles_->fd(), 0640) == 0 &&
      std::rename(handles_->created_path.c_str(), path.c_str()) == 0) {
    handles_->created_path = path;
    return;
  }
  const int code = errno;
  throw_errno("cannot publish " + path, code);
}

std::optional<Segment> Segment::open(const std::string& name, std::optional<uid_t> trusted) {
  const std::string path = segment_path(name);
  struct stat file{};
  if (::lstat(path.c_str(), &file) != 0) {
    return std::nullopt;
  }
  check_trust(path, file, trusted);  // Before opening too: opening a stranger's FIFO would block.
  auto handles = std::make_unique<Handles>();
  try {
    handles->object = {ipc::open_only, name.c_str(), ipc::read_only};
    if (::fstat(handles->fd(), &file) != 0 || file.st_size == 0) {
      return std::nullopt;
    }
    check_trust(path, file, trusted);
    take_role(handles->fd(), Role::reader, path);
    handles->size = file.st_size;
  } catch (const ipc::interprocess_exception& error) {
    if (error.get_native_error() == ENOENT) {
      return std::nullopt;
    }
    const bool forbidden = error.get_native_error() == EACCES;
    throw_errno("cannot read " + path +
                    (forbidden ? ", which needs the group " + describe_group(file.st_gid) : ""),
                error.get_native_error());
  }
  return Segment(std::move(handles));
}

void Segment::map() {
  try {
    handles_->region = {handles_->object, ipc::read_only, 0, size()};
  } catch (const ipc::interprocess_exception& error) {
    throw_errno("cannot map a segment", error.get_native_error());
  }
  bytes_ = {static_cast<std::byte*>(handles_->region.get_address()), size()};
}

bool Segment::read(std::size_t offset, std::span<std::byte> to) const {
  return std::cmp_equal(::pread(handles_->fd(), to.data(), to.size(), static_cast<off_t>(offset)),
                        to.size());
}

std::size_t Segment::size() const { return handles_->size; }

Descriptor Segment::duplicate() const {
  return Descriptor(::fcntl(handles_->fd(), F_DUPFD_CLOEXEC, 0));
}

bool Segment::has_its_name() const { return names_file(handles_->created_path, handles_->fd()); }

bool Segment::has_readers() const { return lidard::has_readers(handles_->fd()); }

bool Segment::creator_is_alive() const { return is_taken(handles_->fd(), Role::creator); }

}  // namespace lidard
