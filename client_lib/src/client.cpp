#include <lidard/client.h>

#include <cstdlib>
#include <cstring>
#include <stdexcept>

#include "client_lib/src/doorbell.hpp"
#include "client_lib/src/guarded.hpp"
#include "shm_protocol/names.hpp"
#include "shm_protocol/stream_follower.hpp"

struct lidard_reader {  // NOLINT(readability-identifier-naming): the C API's name
  lidard::StreamFollower follower;
  std::unique_ptr<lidard::Doorbell> doorbell;
};

namespace lidard {
namespace {

/// As `guarded`, and brings the reader's descriptor up to date whatever comes of the call.
template <class Read>
lidard_status guarded_read(lidard_reader* reader, const Read& read) noexcept {
  const lidard_status status = guarded(LIDARD_ERROR, read);
  return reader == nullptr || !reader->doorbell ? status : guarded(status, [&] {
    reader->doorbell->update(reader->follower);
    return status;
  });
}

struct Options {
  explicit Options(const lidard_options* given) {
    const lidard_options options = given ? *given : lidard_options{};
    if (options.stream) {
      stream = options.stream;
    }
    if (options.instance && *options.instance != '\0') {
      instance = options.instance;
    }
    trusted = options.trusted_uid;
  }

  std::string stream;
  std::string instance{default_instance};
  uid_t trusted;
};

StreamFollower::Request make_request(lidard_which which, int timeout_ms, bool retry) {
  return {.deadline = timeout_ms < 0 ? never : steady_now() + std::chrono::milliseconds(timeout_ms),
          .latest = which == LIDARD_LATEST,
          .retry = retry};
}

lidard_status to_status(StreamFollower::Result result) {
  switch (result) {
    case StreamFollower::Result::frame:
      return LIDARD_OK;
    case StreamFollower::Result::timeout:
      return LIDARD_TIMEOUT;
    case StreamFollower::Result::no_daemon:
      return LIDARD_NO_DAEMON;
    case StreamFollower::Result::torn:
      return LIDARD_TORN;
    case StreamFollower::Result::interrupted:
      break;
  }
  return LIDARD_INTERRUPTED;
}

unsigned char* reserve(lidard_frame& frame, std::size_t bytes) {
  if (frame.storage_bytes < bytes) {
    lidard_frame_release(&frame);
    // Frames vary a little in size; the slack saves growing again for each new largest one.
    const std::size_t capacity = round_up(bytes + bytes / 8, LIDARD_SECTION_ALIGNMENT);
    frame.storage = std::aligned_alloc(LIDARD_SECTION_ALIGNMENT, capacity);
    if (frame.storage == nullptr) {
      throw std::bad_alloc();
    }
    frame.storage_bytes = capacity;
  }
  return static_cast<unsigned char*>(frame.storage);
}

/// Leaves out the unused room between sections, and leaves `to.header` for the caller to set.
void copy_frame(const lidard_frame& from, lidard_frame& to) {
  const std::span sections(from.sections, from.header->section_count);
  std::size_t offset = sizeof(lidard_frame_header) + sections.size_bytes();
  std::size_t bytes = offset;
  for (const lidard_section& section : sections) {
    bytes += round_up(section.bytes, LIDARD_SECTION_ALIGNMENT);
  }
  unsigned char* storage = reserve(to, bytes);
  std::memcpy(storage, from.header, sizeof(lidard_frame_header));
  auto* table = reinterpret_cast<lidard_section*>(storage + sizeof(lidard_frame_header));
  to.sections = table;
  for (lidard_section section : sections) {
    std::memcpy(storage + offset, from.data + section.offset, section.bytes);
    section.offset = offset;
    offset += round_up(section.bytes, LIDARD_SECTION_ALIGNMENT);
    *table++ = section;
  }
  to.data = storage;
  to.missed = from.missed;
  to.restarted = from.restarted;
}

lidard_status read_copy(StreamFollower& follower, lidard_which which, int timeout_ms,
                        lidard_frame& frame) {
  frame.header = nullptr;
  const lidard_status status =
      to_status(follower.read(make_request(which, timeout_ms, true),
                              [&](const lidard_frame& from) { copy_frame(from, frame); }));
  if (status == LIDARD_OK) {
    frame.header = static_cast<const lidard_frame_header*>(frame.storage);
  }
  return status;
}

}  // namespace
}  // namespace lidard

using lidard::guarded;

lidard_reader* lidard_open(const lidard_options* options) {
  return guarded<lidard_reader*>(nullptr, [&] {
    const lidard::Options chosen(options);
    return new lidard_reader{{chosen.instance, chosen.stream, chosen.trusted}};
  });
}

void lidard_close(lidard_reader* reader) { delete reader; }

const char* lidard_stream_name(const lidard_reader* reader) {
  return reader ? reader->follower.stream().c_str() : "";
}

lidard_status lidard_read(lidard_reader* reader, lidard_which which, int timeout_ms,
                          lidard_frame* frame) {
  return lidard::guarded_read(reader, [&] {
    lidard::require(reader != nullptr && frame != nullptr);
    return lidard::read_copy(reader->follower, which, timeout_ms, *frame);
  });
}

int lidard_fd(lidard_reader* reader) {
  return guarded(-1, [&] {
    lidard::require(reader != nullptr);
    if (!reader->doorbell) {
      reader->doorbell = std::make_unique<lidard::Doorbell>(reader->follower);
    }
    return reader->doorbell->fd();
  });
}

void lidard_frame_release(lidard_frame* frame) {
  if (frame) {
    std::free(frame->storage);
    *frame = {};
  }
}

lidard_status lidard_view(lidard_reader* reader, lidard_which which, int timeout_ms,
                          void (*visit)(const lidard_frame*, void*), void* context) {
  return lidard::guarded_read(reader, [&] {
    lidard::require(reader != nullptr && visit != nullptr);
    return lidard::to_status(
        reader->follower.read(lidard::make_request(which, timeout_ms, false),
                              [&](const lidard_frame& frame) { visit(&frame, context); }));
  });
}

int lidard_list(const lidard_options* options, lidard_stream_info* streams, size_t capacity) {
  return guarded(-1, [&] {
    lidard::require(streams != nullptr || capacity == 0);
    const lidard::Options chosen(options);
    lidard::check_instance_name(chosen.instance);
    const auto rings = lidard::open_all_rings(chosen.instance, chosen.trusted);
    for (std::size_t i = 0; i < std::min(capacity, rings.size()); ++i) {
      const lidard::RingShape& shape = rings[i].shape();
      streams[i] = {.name = {},
                    .kind = shape.kind,
                    .slots = shape.slot_count,
                    .period_ns = shape.period_ns,
                    .frames = rings[i].published(),
                    .ring_bytes = shape.slots_at + shape.slot_count * shape.slot_bytes};
      rings[i].stream().copy(streams[i].name, sizeof(streams[i].name) - 1);
    }
    return static_cast<int>(rings.size());
  });
}

lidard_status lidard_read_health(const lidard_options* options, lidard_frame* frame) {
  return guarded(LIDARD_ERROR, [&] {
    lidard::require(frame != nullptr);
    const lidard::Options chosen(options);
    lidard::StreamFollower follower(chosen.instance, std::string(lidard::health_stream),
                                    chosen.trusted);
    // A daemon that has not written yet is still starting.
    return lidard::read_copy(follower, LIDARD_LATEST, 0, *frame) == LIDARD_OK ? LIDARD_OK
                                                                              : LIDARD_NO_DAEMON;
  });
}

const char* lidard_last_error() { return lidard::last_error.data(); }
