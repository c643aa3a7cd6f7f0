#pragma once

#include <boost/circular_buffer.hpp>
#include <functional>
#include <vector>

#include "daemon/assembly/rival_watch.hpp"
#include "daemon/assembly/vitals.hpp"
#include "daemon/sensor/datagram.hpp"

namespace lidard {

/// Decides which datagrams belong to the sensor's clock, and when that clock has stepped.
///
/// A datagram that does not fit is held as a suspect. If the old sequence goes on, it was a stray.
/// If several suspects agree with each other they begin a new epoch, and none of them is lost. The
/// first epoch begins the same way.
class Timeline {
 public:
  struct Callbacks {
    /// Gets an epoch's first datagrams in stamp order, before they are accepted.
    std::function<void(std::span<const Datagram>)> begin_epoch;

    /// As a Decoder's.
    std::function<void(Datagram&)> complete;

    /// Gets each stamp of an epoch once, in a complete datagram.
    std::function<void(const Datagram&)> accept;
  };

  Timeline(Vitals& vitals, Callbacks callbacks);

  /// Makes room to remember as many datagrams as such a sensor sends in the time of a reordering.
  void expect(const SensorLimits& limits);

  void push(const Datagram& datagram);

  bool has_suspects() const { return !suspects_.empty(); }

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
    Bytes samples;
  };

  enum class Verdict { fits, duplicate, suspect };

  Verdict judge_newer(const Datagram& datagram) const;
  Verdict judge_older(const Datagram& datagram) const;
  void accept(const Datagram& datagram);
  void hold(const Datagram& datagram);
  void release_suspects();

  Vitals& vitals_;
  Callbacks callbacks_;
  lidard_time_source source_ = LIDARD_TIME_UNSYNCED;
  boost::circular_buffer<Seen> history_;  ///< In stamp order; empty before an epoch.
  Nanos least_delay_{};                   ///< Of arrival minus stamp, lately.
  std::vector<Suspect> suspects_;
  int votes_against_suspects_ = 0;
  RivalWatch rivals_;
};

}  // namespace lidard
