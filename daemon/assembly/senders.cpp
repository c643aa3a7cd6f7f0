#include "daemon/assembly/senders.hpp"

#include <algorithm>

namespace lidard {
namespace {

constexpr int advances_to_admit = 4;
constexpr std::size_t max_unproven = 32;
constexpr std::size_t max_held_bytes = 16'000'000;  // Over a second of data, if no answer comes.
constexpr Nanos time_to_admit = 100ms;
constexpr Nanos refusal_time = 2s;  // The config may change, or memory come free.

}  // namespace

Senders::Senders(std::shared_ptr<Counters> counters, Admit admit, Tap tap)
    : counters_(std::move(counters)), admit_(std::move(admit)), tap_(std::move(tap)) {}

void Senders::set_feeds(Feeds feeds) {
  for (const auto& [sender, old] : feeds_) {
    if (old && (!feeds.contains(sender) || feeds[sender] != old)) {
      old->finish();
    }
  }
  feeds_ = std::move(feeds);
}

Senders::Feeds::const_iterator Senders::find(const Sender& sender) const {
  const auto first = feeds_.lower_bound({sender.address});
  if (first == feeds_.end() || first->first.address != sender.address) {
    return feeds_.end();
  }
  // What has no header that names a head is counted against the first sensor at its address.
  return first->first.head == 0 || sender.head == 0 ? first : feeds_.find(sender);
}

void Senders::feed(SensorFeed& to, const UdpPacket& packet, Arrival arrival) const {
  to.push(packet.payload, arrival);
  if (tap_) {
    tap_(packet, arrival.utc - arrival.replayed_after);
  }
}

void Senders::push(const UdpPacket& packet, Arrival arrival) {
  const Sender sender = sender_of(packet);
  if (const auto known = find(sender); known != feeds_.end()) {
    if (known->second) {
      feed(*known->second, packet, arrival);
    }
  } else if (admit_ && std::ranges::none_of(refused_, [&](const auto& each) {
               return each.first == sender && arrival.steady < each.second;
             })) {
    consider(sender, packet, arrival);
  } else {
    counters_->add(Count::stranger);
  }
}

void Senders::consider(const Sender& sender, const UdpPacket& packet, Arrival arrival) {
  const ByteSpan bytes = packet.payload;
  const auto parsed = parse_datagram(bytes, arrival);
  if (!parsed) {
    counters_->add(parsed.error());
    return;
  }
  if (candidates_.size() == max_sensors && !candidates_.contains(sender)) {
    const auto longest_silent = std::ranges::min_element(
        candidates_, {}, [](const auto& each) { return each.second.held.back().arrival.steady; });
    drop_held(longest_silent->second, longest_silent->second.held.size());
    candidates_.erase(longest_silent);
  }
  const auto place = candidates_.try_emplace(sender).first;
  Candidate& candidate = place->second;
  const Datagram& datagram = *parsed;
  // Any of the earlier ones counts, since two units may send from one address.
  const bool advances = !datagram.is_imu && !candidate.awaits_answer &&
                        std::ranges::any_of(candidate.held, [&](const Candidate::Held& held) {
                          const Nanos step = datagram.stamp - held.stamp;
                          const bool counts_on = datagram.has_frame_stamp && step == 0ns &&
                                                 datagram.counter > held.counter;
                          return !held.is_imu && (counts_on || (step > 0ns && step < 100ms));
                        });
  candidate.advances += advances ? 1 : 0;
  if (candidate.awaits_answer ? candidate.held_bytes > max_held_bytes
                              : candidate.held.size() == max_unproven) {
    drop_held(candidate, 1);
  }
  candidate.held_bytes += bytes.size();
  candidate.held.push_back({.bytes = {bytes.begin(), bytes.end()},
                            .from = packet.from,
                            .to = packet.to,
                            .arrival = arrival,
                            .stamp = datagram.stamp,
                            .counter = datagram.counter,
                            .is_imu = datagram.is_imu});
  expect_newcomer(arrival.steady + time_to_admit);
  if (advances && candidate.advances == advances_to_admit) {
    admit(place);
  }
}

/// The oldest ones.
void Senders::drop_held(Candidate& candidate, std::size_t count) {
  counters_->add(Count::stranger, count);
  for (; count > 0; --count, candidate.held.pop_front()) {
    unproven_datagrams_ += candidate.held.front().is_imu ? 0 : 1;
    candidate.held_bytes -= candidate.held.front().bytes.size();
  }
}

bool Senders::shares_address(const Sender& sender) const {
  const auto is_neighbour = [&](const auto& each) {
    return each.first.address == sender.address && each.first != sender;
  };
  return std::ranges::any_of(feeds_, is_neighbour) ||
         std::ranges::any_of(candidates_, is_neighbour) ||
         std::ranges::any_of(refused_, is_neighbour);
}

void Senders::admit(Candidates::iterator candidate) {
  const Sender sender = candidate->first;
  candidate->second.awaits_answer = true;
  if (const auto fresh = admit_({sender, shares_address(sender)})) {
    answer(sender, *fresh, candidate->second.held.back().arrival.steady);
  }
}

void Senders::answer(const Sender& sender, const std::shared_ptr<SensorFeed>& fresh, Nanos now) {
  const auto node = candidates_.extract(sender);
  if (node.empty()) {
    return;  // It was crowded out meanwhile, and is asked for again if it goes on sending.
  }
  if (!fresh) {
    refused_.push_back({sender, now + refusal_time});
    counters_->add(Count::stranger, node.mapped().held.size());
    return;
  }
  feeds_[sender] = fresh;
  has_had_sensors_ = true;
  for (const Candidate::Held& held : node.mapped().held) {
    feed(*fresh, {held.from, held.to, held.bytes}, held.arrival);
  }
}

void Senders::admit_last(const std::function<bool(const Sender&)>& is_listed) {
  std::erase_if(candidates_, [this](const auto& each) {
    const bool has_points = !std::ranges::all_of(each.second.held, &Candidate::Held::is_imu);
    counters_->add(Count::stranger, has_points ? 0 : each.second.held.size());
    return !has_points;
  });
  for (auto place = candidates_.begin(); place != candidates_.end();) {
    if (const auto candidate = place++;
        candidate->second.advances > 0 || is_listed(candidate->first)) {
      admit(candidate);
    }
  }
  while (feeds_.empty() && !candidates_.empty()) {
    admit(std::ranges::max_element(candidates_, {},
                                   [](const auto& each) { return each.second.held.size(); }));
  }
}

void Senders::forget(const UnitFacts& unit) {
  Feeds others = feeds_;
  std::erase_if(others, [&](const auto& each) { return unit.sends_as(each.first); });
  set_feeds(std::move(others));
  refused_.clear();
}

WakeRequest Senders::advance(Nanos now) {
  WakeRequest all;
  for (auto place = feeds_.begin(); place != feeds_.end();) {
    SensorFeed* const each = place->second.get();
    if (each && each->is_retired()) {
      each->finish();
      place = feeds_.erase(place);
    } else {
      if (each && now < newcomer_until_) {
        each->expect_newcomer(newcomer_until_);
      }
      all.include(each ? each->advance(now) : WakeRequest{});
      ++place;
    }
  }
  return all;
}

std::vector<SensorLimits> Senders::limits() const {
  std::vector<SensorLimits> all(std::max<std::size_t>(feeds_.size(), 1));
  std::ranges::transform(feeds_, all.begin(), [](const auto& each) {
    return each.second ? each.second->limits() : SensorLimits{};
  });
  return all;
}

bool Senders::look_for_imu_readers() const {
  // Each is asked, since each keeps its answer.
  return std::ranges::count_if(feeds_, [](const auto& each) {
           return each.second && each.second->look_for_imu_readers();
         }) > 0;
}

void Senders::finish_feeds() {
  // In two rounds, or a merged frame could close before one of its sensors has given its part.
  for (const auto step : {&SensorFeed::decide_suspects, &SensorFeed::finish}) {
    for (const auto& [sender, each] : feeds_) {
      if (each) {
        std::invoke(step, *each);
      }
    }
  }
}

void Senders::finish() {
  finish_feeds();
  for (auto& [sender, candidate] : candidates_) {
    drop_held(candidate, candidate.held.size());
  }
  candidates_.clear();
}

}  // namespace lidard
