#include "client_lib/src/doorbell.hpp"

#include <pthread.h>
#include <sys/eventfd.h>

#include <csignal>
#include <mutex>
#include <thread>

#include "shm_protocol/descriptor.hpp"

namespace lidard {

struct Doorbell::Shared {
  std::mutex mutex;
  Descriptor event{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};  ///< Closed to end the thread.
  std::optional<StreamFollower> to_follow;                     ///< Until the thread takes it.
};

Doorbell::Doorbell(const StreamFollower& reader)
    : shared_(std::make_shared<Shared>()), stream_(reader.stream()) {
  if (!shared_->event) {
    throw_errno("cannot make an eventfd");
  }
  shared_->to_follow = reader.twin();
  update(reader);
  // The thread inherits the mask, and so takes none of the program's signals.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, &before);
  const auto restore = [](const sigset_t* mask) { ::pthread_sigmask(SIG_SETMASK, mask, nullptr); };
  const std::unique_ptr<sigset_t, decltype(restore)> guard(&before);
  std::thread(watch, shared_).detach();
}

Doorbell::~Doorbell() {
  const std::scoped_lock lock(shared_->mutex);
  shared_->event = Descriptor();
}

int Doorbell::fd() const { return shared_->event.get(); }

void Doorbell::update(const StreamFollower& reader) {
  eventfd_t ignored = 0;
  ::eventfd_read(fd(), &ignored);
  if (stream_ != reader.stream()) {  // It has just found which one is the first.
    const std::scoped_lock lock(shared_->mutex);
    shared_->to_follow = reader.twin();
    stream_ = reader.stream();
  }
  if (reader.has_unread()) {
    ::eventfd_write(fd(), 1);
  }
}

void Doorbell::watch(const std::shared_ptr<Shared>& shared) {
  constexpr Nanos turn = 200ms;
  std::optional<StreamFollower> follower;
  for (bool rings = false;;) {
    {
      const std::scoped_lock lock(shared->mutex);
      if (!shared->event) {
        return;
      }
      if (rings) {
        ::eventfd_write(shared->event.get(), 1);
      }
      if (shared->to_follow) {
        follower = std::exchange(shared->to_follow, std::nullopt);
      }
    }
    try {
      rings = follower &&
              follower->read({steady_now() + turn, true, true}, [](const lidard_frame&) {}) ==
                  StreamFollower::Result::frame;
    } catch (const std::exception&) {
      std::this_thread::sleep_for(turn);
      rings = true;  // The reader then meets the same error.
    }
  }
}

}  // namespace lidard
