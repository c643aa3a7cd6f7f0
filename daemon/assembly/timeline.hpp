#pragma once

#include <boost/circular_buffer.hpp>
#include <functional>
#include <vector>

#include "daemon/assembly/rival_watch.hpp"
#include "daemon/assembly/vitals.hpp"
#include "daemon/livox/datagram.hpp"

namespace lidard {

/// Decides which datagrams belong to the sensor's clock, and when that clock has stepped.
///
/// A datagram that does not fit is held as a suspect. If the old sequence goes on, it was a stray.
/// If several suspects agree with each other they begin a new epoch, and none of them is lost. The
/// first epoch begins the same way.
class Timeline {
 public:
  /// Gets an epoch's first datagrams in stamp order, before they are accepted.
  using BeginEpoch = std::function<Timing(std::span<const Datagram>)>;
  /// Gets each stamp of an epoch once, with the timing applied.
  using Accept = std::function<void(const Datagram&)>;

  Timeline(Vitals& vitals, BeginEpoch begin_epoch, Accept accept);

  void push(const Datagram& datagram);

  /// No more will follow on this clock: decides about the suspects now.
  void finish();

 private:
  struct Seen {
    Nanos stamp;
    Nanos duration;
    Nanos received;
    std::uint64_t fingerprint;
  };

  struct Suspect {
    Datagram datagram;
    std::array<std::uint8_t, max_sample_bytes> samples;
  };

  enum class Verdict { fits, duplicate, suspect };

  Verdict judge_newer(const Datagram& datagram) const;
  Verdict judge_older(const Datagram& datagram) const;
  void accept(const Datagram& datagram);
  void hold(const Datagram& datagram);
  void release_suspects();

  Vitals& vitals_;
  BeginEpoch begin_epoch_;
  Accept accept_;
  Timing timing_;
  lidard_time_source source_ = LIDARD_TIME_UNSYNCED;
  boost::circular_buffer<Seen> history_;  ///< In stamp order; empty before an epoch.
  Nanos least_delay_{};                   ///< Of arrival minus stamp, lately.
  std::vector<Suspect> suspects_;
  int votes_against_suspects_ = 0;
  RivalWatch rivals_;
};

}  // namespace lidard
