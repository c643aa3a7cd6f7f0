#include "daemon/capture/unit_lists.hpp"

#include <fmt/format.h>

#include <utility>

#include "daemon/capture/description.hpp"

namespace lidard {
namespace {

// A gap between packets that may be the seam between pieces of two recordings, and one that likely
// is.
constexpr Nanos seam_gap = 20ms;
constexpr Nanos long_gap = 400ms;
// A unit is silent for longer than this before it turns up at another address.
constexpr Nanos time_to_move = 1s;

}  // namespace

void UnitLists::drop_if(const std::function<bool(const UnitFacts&)>& goes) {
  std::ranges::copy_if(units_, std::back_inserter(changes_), goes);
  std::erase_if(units_, goes);
}

/// By a unit that still sends, and that this list does not know: one of another recording.
bool UnitLists::is_name_in_use(const UnitFacts& unit, const StoredUnits& list) const {
  const auto holder = std::ranges::find(units_, unit.name(), &UnitFacts::name);
  return holder != units_.end() && list.find(holder->sender) == nullptr &&
         abs(now_ - addresses_.at(holder->sender.address).last_seen) < time_to_move;
}

/// A list leaves alone the units that it does not mention, since recordings may have been merged.
void UnitLists::adopt(const StoredUnits& list) {
  for (const UnitFacts& listed : list) {
    if (list.find(listed.sender) != &listed) {
      shared_place_ = listed.place();
      continue;
    }
    UnitFacts unit = listed;
    if (is_name_in_use(unit, list)) {
      shared_name_ = unit.name();
      unit.stored_name = unit.place();
    }
    Address& address = addresses_.try_emplace(unit.sender.address, now_).first->second;
    address.is_looked_up = address.is_listed = true;
    if (!std::ranges::contains(units_, unit)) {
      drop_if([&](const UnitFacts& old) { return StoredUnits{{old}}.clashes_with(unit); });
      units_.push_back(unit);
      changes_.push_back(unit);
    }
  }
}

/// A piece that was cut from a recording begins between two lists. The next one holds for it too,
/// because a file's lists only grow, and it ends with one.
void UnitLists::look_for_list(CaptureFiles& files, bool is_listed) {
  const Ipv4 address = files.peek()->packet.from.address;
  Nanos last = now_;
  const CaptureFiles::Record* record = nullptr;
  for (std::size_t ahead = 1; (record = files.peek(ahead)); ++ahead) {
    const Nanos gap = abs(record->time - std::exchange(last, record->time));
    if (gap > (is_listed ? seam_gap : long_gap) ||
        abs(record->time - now_) > 2 * description_interval) {
      return;
    }
    if (record->list && record->list->has_address(address)) {
      adopt(*record->list);
      return;
    }
  }
}

void UnitLists::note_gap(Nanos time) {
  const Nanos gap = abs(time - std::exchange(now_, time));
  if (gap > seam_gap) {
    for (auto& [address, state] : addresses_) {
      state.is_looked_up = false;
      state.is_listed = state.is_listed && gap <= long_gap;
    }
  }
}

void UnitLists::note_packet(CaptureFiles& files) {
  const Ipv4 from = files.peek()->packet.from.address;
  const bool is_recorded = files.peek()->packet.is_recorded;
  if (!is_recorded && !addresses_.contains(from)) {
    return;
  }
  Address& address = addresses_.try_emplace(from, now_).first->second;
  address.last_seen = now_;
  if (is_recorded && !std::exchange(address.is_looked_up, true)) {
    look_for_list(files, address.is_listed);
  }
  // A plain capture that follows a recording has no part in its lists.
  if (std::exchange(address.was_recorded, is_recorded) && !is_recorded && !address.is_listed) {
    drop_if([&](const UnitFacts& unit) { return unit.sender.address == from; });
  }
}

void UnitLists::advance(CaptureFiles& files) {
  for (const CaptureFiles::Record* record = nullptr; (record = files.peek()); files.pop()) {
    if (std::max({units_.size(), addresses_.size(), changes_.size() / 4}) > max_listed_units) {
      throw std::runtime_error(
          fmt::format("{} lists more than {} sensors", files.name(), max_listed_units));
    }
    note_gap(record->time);
    if (!record->list) {
      note_packet(files);
      return;
    }
    adopt(*record->list);
  }
}

StoredUnits UnitLists::take_changes(const UdpPacket& packet) {
  unlisted_datagrams_ +=
      packet.is_recorded && !addresses_.at(packet.from.address).is_listed ? 1 : 0;
  return std::exchange(changes_, {});
}

std::vector<std::string> UnitLists::warnings(const std::string& capture_name) const {
  std::vector<std::string> all;
  if (!shared_place_.empty()) {
    all.push_back(fmt::format(
        "{} lists two units at one address, {}; all data from there gets the first one's name and "
        "pose",
        capture_name, shared_place_));
  }
  if (!shared_name_.empty()) {
    all.push_back(fmt::format("{} has two units named {}, so the second is named by its address",
                              capture_name, shared_name_));
  }
  if (unlisted_datagrams_ > 0) {
    all.push_back(fmt::format(
        "{} datagrams in {} come from a recording, but no list of sensors is with them, so their "
        "names and poses are missing, or are those of the data before them; cut a piece of at "
        "least a second",
        unlisted_datagrams_, capture_name));
  }
  return all;
}

}  // namespace lidard
