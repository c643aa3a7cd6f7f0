#include "daemon/assembly/timeline.hpp"

#include <algorithm>

#include "daemon/assembly/batch.hpp"

namespace lidard {
namespace {

constexpr Nanos max_reordering = 500ms;
// Copies that come later than this, and have had no new data among them, are a file played again.
constexpr Nanos max_duplicate_delay = 80ms;
constexpr Nanos max_lead = 100ms;  // Of stamps over arrivals, across a gap.
constexpr Nanos max_lag = 1s;
constexpr Nanos max_pause_among_duplicates = 20ms;
constexpr std::size_t suspects_for_an_epoch = 8;
constexpr std::size_t max_suspects = 16;
constexpr int votes_to_dismiss = 8;

/// Enough to tell a copy from other samples with the same stamp.
std::uint64_t fingerprint(const Datagram& datagram) {
  const std::size_t second = std::min<std::size_t>(28, datagram.samples.size() - 8);
  return load<std::uint64_t>(datagram.samples, 0) +
         3 * load<std::uint64_t>(datagram.samples, second);
}

bool agree(const Datagram& a, const Datagram& b) {
  return a.time_source == b.time_source && std::chrono::abs(a.stamp - b.stamp) < max_lead;
}

}  // namespace

Timeline::Timeline(Vitals& vitals, Callbacks callbacks)
    : vitals_(vitals), callbacks_(std::move(callbacks)) {
  expect({});
}

void Timeline::expect(const SensorLimits& limits) {
  history_.rset_capacity(FrameLimits::of(limits, max_reordering).datagrams);
}

void Timeline::push(const Datagram& datagram) {
  Datagram timed = datagram;
  callbacks_.complete(timed);
  Verdict verdict = Verdict::suspect;
  if (!history_.empty() && datagram.time_source == source_) {
    verdict = datagram.stamp > history_.back().stamp ? judge_newer(timed) : judge_older(timed);
  }
  if (verdict != Verdict::duplicate && rivals_.observe(timed, verdict == Verdict::fits)) {
    ++vitals_.rival_signs;
  }
  if (verdict == Verdict::suspect) {
    hold(datagram);
  } else if (verdict == Verdict::duplicate) {
    vitals_.add(Count::duplicate);
  } else {
    accept(timed);
    if (!suspects_.empty() && ++votes_against_suspects_ == votes_to_dismiss) {
      vitals_.add(Count::stray, suspects_.size());
      suspects_.clear();
    }
  }
}

Timeline::Verdict Timeline::judge_newer(const Datagram& datagram) const {
  const Seen& newest = history_.back();
  const Nanos elapsed = datagram.arrival.steady - newest.received;
  const Nanos step = datagram.stamp - newest.stamp;
  const Nanos drift = std::chrono::abs(elapsed) / 1000;
  // Against the least delay, since the newest datagram may itself have been held up.
  const Nanos lead = least_delay_ - (datagram.arrival.steady - datagram.stamp);
  if (lead > max_lead + drift || elapsed - step > max_lag + drift || step < newest.duration / 4) {
    return Verdict::suspect;
  }
  // After a small step back, the new sequence overtakes the old before it has made an epoch.
  const auto misfit = [&](Nanos before) {
    return std::chrono::abs(datagram.stamp - before - newest.duration);
  };
  const bool follows_suspect = !suspects_.empty() && votes_against_suspects_ == 0 &&
                               misfit(suspects_.back().datagram.stamp) < misfit(newest.stamp);
  return follows_suspect ? Verdict::suspect : Verdict::fits;
}

Timeline::Verdict Timeline::judge_older(const Datagram& datagram) const {
  if (history_.back().stamp - datagram.stamp > max_reordering) {
    return Verdict::suspect;
  }
  const auto after = std::ranges::lower_bound(history_, datagram.stamp, {}, &Seen::stamp);
  if (after->stamp == datagram.stamp) {
    const bool prompt = datagram.arrival.steady - after->received < max_duplicate_delay;
    const bool goes_on =
        datagram.arrival.steady - history_.back().received < max_pause_among_duplicates;
    return (prompt || goes_on) && after->fingerprint == fingerprint(datagram) ? Verdict::duplicate
                                                                              : Verdict::suspect;
  }
  const bool fills_a_gap =
      after->stamp - datagram.stamp > datagram.duration * 3 / 4 &&
      (after == history_.begin() || datagram.stamp - after[-1].stamp > after[-1].duration * 3 / 4);
  return fills_a_gap ? Verdict::fits : Verdict::suspect;
}

void Timeline::accept(const Datagram& datagram) {
  const Seen seen{datagram.stamp, datagram.duration, datagram.arrival.steady,
                  fingerprint(datagram)};
  if (history_.empty() || seen.stamp > history_.back().stamp) {
    const Nanos delay = seen.received - seen.stamp;
    least_delay_ = history_.empty() ? delay : std::min(delay, least_delay_ + seen.duration / 10);
    history_.push_back(seen);
  } else {
    history_.insert(std::ranges::lower_bound(history_, seen.stamp, {}, &Seen::stamp), seen);
  }
  callbacks_.accept(datagram);
}

void Timeline::hold(const Datagram& datagram) {
  votes_against_suspects_ = 0;
  std::size_t agreeing = 1;
  for (const Suspect& suspect : suspects_) {
    if (suspect.datagram.stamp == datagram.stamp) {
      vitals_.add(Count::duplicate);
      return;
    }
    agreeing += agree(suspect.datagram, datagram) ? 1 : 0;
  }
  if (suspects_.size() == max_suspects) {
    suspects_.erase(suspects_.begin());
    vitals_.add(Count::stray);
  }
  suspects_.push_back({datagram, Bytes(datagram.samples.begin(), datagram.samples.end())});
  if (agreeing >= suspects_for_an_epoch) {
    release_suspects();
  }
}

void Timeline::release_suspects() {
  std::vector<Datagram> rest;
  for (const Suspect& suspect : suspects_) {
    rest.emplace_back(suspect.datagram).samples = suspect.samples;
  }
  const bool is_all_there_is = history_.empty() && rest.size() == 1;
  while (!rest.empty()) {
    const auto others = std::ranges::stable_partition(
        rest, [first = rest.front()](const Datagram& each) { return agree(first, each); });
    const std::span group(rest.begin(), others.begin());
    if (group.size() > 1 || is_all_there_is) {
      std::ranges::sort(group, {}, &Datagram::stamp);
      callbacks_.begin_epoch(group);
      source_ = group.front().time_source;
      history_.clear();
      for (Datagram& datagram : group) {
        callbacks_.complete(datagram);
        accept(datagram);
      }
    } else {
      vitals_.add(Count::stray);
    }
    rest.erase(rest.begin(), others.begin());
  }
  suspects_.clear();
}

void Timeline::finish() {
  if (votes_against_suspects_ > 0) {
    vitals_.add(Count::stray, suspects_.size());
    suspects_.clear();
  }
  release_suspects();
  history_.clear();
}

}  // namespace lidard
