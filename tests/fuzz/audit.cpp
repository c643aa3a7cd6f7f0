#include "tests/fuzz/audit.hpp"

#include <fmt/format.h>

#include <utility>

namespace lidard::test {

void promise(bool holds, std::string_view what) {
  if (!holds) {
    throw std::logic_error(fmt::format("broken promise: {}", what));
  }
}

void check_sections(const FrameView& frame) {
  const std::uint32_t points = frame.header().points;
  promise(frame.points().size() == points && frame.time_offsets_ns().size() == points &&
              frame.tags().size() == points && frame.lines().size() == points,
          "a point has a row in each section");
  for (const lidard_point& point : frame.points()) {
    promise(std::isfinite(point.x) && std::isfinite(point.y) && std::isfinite(point.z) &&
                point.intensity >= 0 && point.intensity <= 255,
            "a point is finite, with an intensity from 0 to 255");
  }
  for (const std::uint32_t corner : frame.triangles()) {
    promise(corner < points, "a triangle's corners are points");
  }
  for (const float value : frame.normals()) {
    promise(std::abs(value) < 1.001, "a normal is at most 1 long");
  }
  for (const float depth : frame.section<float>("depth")) {
    promise(std::isnan(depth) || depth > 0, "a depth is positive or empty");
  }
}

void TimeOrder::add(const lidard_frame_header& header) {
  if (last && (header.flags & LIDARD_FRAME_NEW_EPOCH) == 0) {
    promise(header.epoch == last->epoch, "a new epoch is flagged");

    promise(header.start_host_ns >= last->start_host_ns, "host time never runs back");
  }
  std::int64_t& newest = reached.try_emplace(header.epoch, header.start_sensor_ns).first->second;
  promise(std::exchange(newest, header.start_sensor_ns) <= header.start_sensor_ns,
          "sensor time never runs back");
  last = header;
}

Audit::Audit(const StreamPlan& plan, std::unique_ptr<ImageSource> images)
    : stream_(
          Stream::make({plan, compute_,
                        std::make_shared<CallingSink>(
                            plan.frame_bytes(), [this](const FrameView& frame) { take(frame); }),
                        vitals_, std::move(images)})),
      senders_(vitals_, [this](const UnitFacts&) { return admit(); }) {}

std::shared_ptr<SensorFeed> Audit::admit() {
  const Sources& sources = stream_->plan().sources;
  const std::size_t place = senders_.sensors();
  return place == sources.size()
             ? nullptr
             : std::make_shared<SensorFeed>(Wiring{sources[place].model,
                                                   {stream_->input(place)},
                                                   std::make_shared<TimeOrder>()},
                                            vitals_);
}

void Audit::take(const FrameView& frame) {
  check_sections(frame);
  frames_.add(frame.header());
  framed_ += frame.header().datagrams;
  if (inspect) {
    inspect(frame);
  }
}

void Audit::push(const UdpPacket& packet, Arrival arrival) {
  while (wake_.at <= arrival.steady) {
    const Nanos now = wake_.at;
    wake_ = senders_.advance(now);
    promise(wake_.at > now, "a feed that has been served can wait");
  }
  ++pushed_;
  senders_.push(packet, arrival);
  if (wake_.each_datagram || arrival.steady - drain_interval >= advanced_) {
    advanced_ = arrival.steady;
    wake_ = senders_.advance(arrival.steady);
  }
}

void Audit::finish() {
  senders_.admit_last([](const Sender&) { return false; });
  senders_.finish();
  std::uint64_t placed = count(Count::datagrams) + count(Count::imu_samples);
  for (auto each = std::to_underlying(Count::late); each < std::to_underlying(Count::end); ++each) {
    placed += count(static_cast<Count>(each));
  }
  const std::string ledger = fmt::format("{} datagrams came, {} are in frames, and there are {}",
                                         pushed_, framed_, describe_growth(vitals_->snapshot()));
  promise(placed == pushed_, ledger);
  // A longer window has a datagram in several frames.
  const Recipe& recipe = stream_->plan().recipe;
  promise(recipe.window == recipe.period ? framed_ == count(Count::datagrams)
                                         : framed_ >= count(Count::datagrams),
          ledger);
}

}  // namespace lidard::test
