#include "daemon/assembly/senders.hpp"

#include <algorithm>

#include "daemon/livox/data.hpp"

namespace lidard {
namespace {

constexpr int advances_to_admit = 4;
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
  // What has no Gen1 header is counted against the first sensor at its address.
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
  auto place = candidates_.find(sender);
  if (place == candidates_.end() && candidates_.size() < max_sensors) {
    place = candidates_.try_emplace(sender).first;
  } else if (place == candidates_.end()) {
    // The longest silent one makes room, and its memory is used again.
    auto node = candidates_.extract(std::ranges::min_element(
        candidates_, {}, [](const auto& each) { return each.second.held.back().arrival.steady; }));
    counters_->add(Count::stranger, node.mapped().held.size());
    node.key() = sender;
    node.mapped().held.clear();
    node.mapped().advances = 0;
    place = candidates_.insert(std::move(node)).position;
  }

  Candidate& candidate = place->second;
  const Datagram& datagram = *parsed;
  // Any of the earlier ones counts, since two units may send from one address.
  const bool advances =
      !datagram.is_imu && std::ranges::any_of(candidate.held, [&](const Candidate::Held& held) {
        const Nanos step = datagram.stamp - held.stamp;
        const bool counts_on =
            datagram.has_frame_stamp && step == 0ns && datagram.slot.counter > held.counter;
        return !held.is_imu && (counts_on || (step > 0ns && step < 100ms));
      });
  candidate.advances += advances ? 1 : 0;
  if (candidate.held.full()) {
    counters_->add(Count::stranger);
    unproven_datagrams_ += candidate.held.front().is_imu ? 0 : 1;
  }
  candidate.held.push_back({.size = bytes.size(),
                            .from = packet.from,
                            .to = packet.to,
                            .arrival = arrival,
                            .stamp = datagram.stamp,
                            .counter = datagram.slot.counter,
                            .is_imu = datagram.is_imu});
  std::ranges::copy(bytes, candidate.held.back().bytes.begin());
  if (candidate.advances >= advances_to_admit) {
    admit(place);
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
  const auto node = candidates_.extract(candidate);
  const std::shared_ptr<SensorFeed> fresh = admit_({node.key(), shares_address(node.key())});
  if (!fresh) {
    refused_.push_back({node.key(), node.mapped().held.back().arrival.steady + refusal_time});
    counters_->add(Count::stranger, node.mapped().held.size());
    return;
  }
  feeds_[node.key()] = fresh;
  has_had_sensors_ = true;
  for (const Candidate::Held& held : node.mapped().held) {
    feed(*fresh, {held.from, held.to, ByteSpan(held.bytes).first(held.size)}, held.arrival);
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

Demand Senders::advance(Nanos now) {
  Demand all;
  for (auto place = feeds_.begin(); place != feeds_.end();) {
    SensorFeed* const each = place->second.get();
    if (each && each->is_retired()) {
      each->finish();
      place = feeds_.erase(place);
    } else {
      all.include(each ? each->advance(now) : Demand{});
      ++place;
    }
  }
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
  for (const auto& [address, candidate] : candidates_) {
    counters_->add(Count::stranger, candidate.held.size());
    unproven_datagrams_ += candidate.held.size();
  }
  candidates_.clear();
}

}  // namespace lidard
