#pragma once

#include <map>
#include "daemon/assembly/senders.hpp"
#include "daemon/pipeline/stream.hpp"

namespace lidard::test {

/// Throws std::logic_error, which no parser throws for bad input, unless it holds.
void promise(bool holds, std::string_view what);

/// Throws unless every section is as the manual says, whatever the data was.
void check_sections(const FrameView& frame);

/// Throws if a stream's times run back within an epoch.
struct TimeOrder final : ImuOutput {
  void imu(const ImuReading& reading) override { add(to_header(reading.info, 0)); }
  void add(const lidard_frame_header& header);

  std::optional<lidard_frame_header> last;
  std::map<std::uint32_t, std::int64_t> reached;  ///< Sensor time, by epoch.
};

/// Senders, their feeds and one stream on the host, in simulated time. It checks each frame, and at
/// the end that each datagram is in one frame or one counter.
class Audit {
 public:
  /// Senders take the plan's sources in the order that they turn up.
  explicit Audit(const StreamPlan& plan, std::unique_ptr<ImageSource> images = nullptr);

  /// Deadlines are met on the way, as the receive thread would meet them.
  void push(const UdpPacket& packet, Arrival arrival);
  void finish();

  /// Over the stream, its sensors and the port.
  std::uint64_t count(Count which) const { return (*vitals_)[which]; }

  std::function<void(const FrameView&)> inspect;  ///< Sees each frame.
  Nanos drain_interval{};  ///< Feeds are served this often, and when they ask.

 private:
  void take(const FrameView& frame);
  std::shared_ptr<SensorFeed> admit();

  Compute compute_{make_host_device(), Compute::Threading::none};
  std::shared_ptr<Vitals> vitals_ = std::make_shared<Vitals>();
  std::shared_ptr<Stream> stream_;
  Senders senders_;
  TimeOrder frames_;
  Nanos advanced_ = Nanos::min();
  WakeRequest wake_;
  std::uint64_t pushed_ = 0;
  std::uint64_t framed_ = 0;
};

}  // namespace lidard::test
