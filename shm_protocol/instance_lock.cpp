#include "shm_protocol/instance_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "shm_protocol/accounts.hpp"
#include "shm_protocol/names.hpp"
#include "shm_protocol/segment.hpp"

namespace lidard {
namespace {

std::string with_owner(const std::string& path) {
  struct stat file{};
  return ::lstat(path.c_str(), &file) == 0 ? quote(path) + " of " + describe_user(file.st_uid)
                                           : path;
}

bool is_foreign(const std::string& path) {
  struct stat file{};
  return ::lstat(path.c_str(), &file) == 0 && file.st_uid != ::geteuid();
}

void remove_file(const std::string& path) {
  if (::remove(path.c_str()) != 0 && errno != ENOENT) {
    const int code = errno;
    throw_errno("cannot remove " + with_owner(path), code);
  }
}

Descriptor open_lock_file(const std::string& path) {
  constexpr int flags = O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
  int fd = ::open(path.c_str(), flags | O_CREAT | O_EXCL, 0600);
  if (fd < 0 && errno == EEXIST) {
    fd = ::open(path.c_str(), flags);
    if (fd < 0 && errno == ENOENT) {
      return {};
    }
  }
  if (fd < 0) {
    const int code = errno;
    throw_errno("cannot open the instance lock " + with_owner(path), code);
  }
  return Descriptor(fd);
}

}  // namespace

InstanceLock::InstanceLock(std::string instance, std::string when_taken)
    : instance_(std::move(instance)),
      when_taken_(std::move(when_taken)),
      path_(segment_path(segment_name(instance_, lock_stream))) {
  acquire();
}

void InstanceLock::restore() {
  if (!names_file(path_, file_.get())) {
    acquire();
  }
}

void InstanceLock::acquire() {
  // Holders remove the file as they leave, so the one just locked may have lost its name.
  for (int attempt = 0; attempt < 10; ++attempt) {
    Descriptor file = open_lock_file(path_);
    if (!file) {
      continue;
    }
    if (::flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
      if (errno != EWOULDBLOCK) {
        throw_errno("cannot lock " + path_);
      }
      throw std::runtime_error(!when_taken_.empty()
                                   ? when_taken_
                                   : "another lidard is running as instance " + quote(instance_) +
                                         " (it holds " + with_owner(path_) +
                                         "): stop it, or choose another --instance");
    }
    if (names_file(path_, file.get())) {
      if (!is_foreign(path_)) {
        file_ = std::move(file);
        return;
      }
      remove_file(path_);
    }
  }
  throw std::runtime_error("the instance lock " + with_owner(path_) + " keeps being replaced");
}

InstanceLock::~InstanceLock() {
  if (names_file(path_, file_.get())) {
    ::unlink(path_.c_str());
  }
}

std::vector<std::string> InstanceLock::remove_leftovers(RetiredRings* retired) const {
  std::vector<std::string> foreign;
  for (const std::string& ending : name_endings(instance_)) {
    const std::string path = segment_path(segment_name(instance_, ending));
    if (is_foreign(path)) {
      foreign.push_back(with_owner(path));
    } else if (retired != nullptr) {
      retired->add(Descriptor(::open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)));
    }
    if (ending != lock_stream) {
      remove_file(path);
    }
  }
  return foreign;
}

void InstanceLock::remove_everything() const {
  for (const std::string& ending : name_endings(instance_)) {
    if (ending != lock_stream) {
      ::unlink(segment_path(segment_name(instance_, ending)).c_str());
    }
  }
  ::unlink(path_.c_str());
}

}  // namespace lidard
