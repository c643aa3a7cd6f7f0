#include "daemon/assembly/senders.hpp"

#include <algorithm>

#include "daemon/livox/data.hpp"

namespace lidard {
namespace {

constexpr int advances_to_admit = 4;
constexpr Nanos refusal_time = 2s;  // The config may change, or memory come free.

}  // namespace

Senders::Senders(std::shared_ptr<Counters> counters, Admit admit)
    : counters_(std::move(counters)), admit_(std::move(admit)) {}

void Senders::set_only(Ipv4 address, std::shared_ptr<SensorFeed> feed) {
  feeds_ = {{address, std::move(feed)}};
}

void Senders::push(Ipv4 sender, ByteSpan bytes, Arrival arrival) {
  if (const auto known = feeds_.find(sender); known != feeds_.end()) {
    known->second->push(bytes, arrival);
  } else if (admit_ && std::ranges::none_of(refused_, [&](const auto& each) {
               return each.first == sender && arrival.steady < each.second;
             })) {
    consider(sender, bytes, arrival);
  } else {
    counters_->add(Count::stranger);
  }
}

void Senders::consider(Ipv4 sender, ByteSpan bytes, Arrival arrival) {
  const auto parsed = parse_datagram(bytes, arrival);
  if (const auto* reject = std::get_if<Reject>(&parsed)) {
    counters_->add(*reject);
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
    node.mapped().last_stamp.reset();
    node.mapped().advances = 0;
    place = candidates_.insert(std::move(node)).position;
  }

  Candidate& candidate = place->second;
  counters_->add(Count::stranger, candidate.held.full() ? 1 : 0);
  candidate.held.push_back({.size = bytes.size(), .arrival = arrival});
  std::ranges::copy(bytes, candidate.held.back().bytes.begin());
  if (const auto& datagram = std::get<Datagram>(parsed); !datagram.is_imu) {
    const Nanos step = datagram.stamp - candidate.last_stamp.value_or(datagram.stamp);
    candidate.advances += step > 0ns && step < 100ms ? 1 : 0;
    candidate.last_stamp = datagram.stamp;
  }
  if (candidate.advances >= advances_to_admit) {
    admit(place);
  }
}

void Senders::admit(Candidates::iterator candidate) {
  const auto node = candidates_.extract(candidate);
  const std::shared_ptr<SensorFeed> feed = admit_(node.key());
  if (!feed) {
    refused_.push_back({node.key(), node.mapped().held.back().arrival.steady + refusal_time});
    counters_->add(Count::stranger, node.mapped().held.size());
    return;
  }
  feeds_[node.key()] = feed;
  for (const Candidate::Held& held : node.mapped().held) {
    feed->push(ByteSpan(held.bytes).first(held.size), held.arrival);
  }
}

void Senders::admit_if_empty() {
  std::erase_if(candidates_, [](const auto& each) { return !each.second.last_stamp; });
  while (feeds_.empty() && !candidates_.empty()) {
    admit(std::ranges::max_element(candidates_, {},
                                   [](const auto& each) { return each.second.held.size(); }));
  }
}

Demand Senders::advance(Nanos now) {
  Demand all;
  for (auto place = feeds_.begin(); place != feeds_.end();) {
    if (SensorFeed& feed = *place->second; feed.is_retired()) {
      feed.finish();
      place = feeds_.erase(place);
    } else {
      all.include(feed.advance(now));
      ++place;
    }
  }
  return all;
}

void Senders::finish() {
  for (const auto& [address, feed] : feeds_) {
    feed->finish();
  }
  for (const auto& [address, candidate] : candidates_) {
    counters_->add(Count::stranger, candidate.held.size());
  }
  candidates_.clear();
}

}  // namespace lidard
