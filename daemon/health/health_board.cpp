#include "daemon/health/health_board.hpp"

#include <systemd/sd-daemon.h>

#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

constexpr std::uint32_t max_document_bytes =
    1024 * 1024;  // 64 sensors with every problem, in 64 streams, need 0.8 of it.

}  // namespace

HealthBoard::HealthBoard(const std::string& instance)
    : spec_{.instance = instance,
            .stream = std::string(health_stream),
            .kind = LIDARD_STREAM_HEALTH,
            .period = 1s,
            .slot_count = 2,
            .frame_bytes = plan_frame(health_sections, max_document_bytes).frame_size()},
      ring_(std::make_unique<RingWriter>(spec_)) {}

void HealthBoard::restore() {
  if (!ring_->has_its_name()) {
    ring_ = std::make_unique<RingWriter>(spec_);
    next_ = Nanos::min();
  }
}

void HealthBoard::show(const Health& health, Nanos now) {
  if (std::string summary = health.summary(); summary != summary_) {
    summary_ = std::move(summary);
    ::sd_notify(0, ("STATUS=" + one_line(summary_)).c_str());
  } else if (now < next_) {
    return;
  }
  next_ = now + 900ms;
  const std::string document = health.to_json();
  if (document.size() <= max_document_bytes) {
    Outline outline = plan_frame(health_sections, static_cast<std::uint32_t>(document.size()));
    outline.header.start_host_ns = utc_now().count();
    std::memcpy(ring_->begin().data() + outline.table[0].offset, document.data(), document.size());
    ring_->publish(outline);
  }
}

}  // namespace lidard
