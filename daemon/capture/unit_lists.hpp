#pragma once

#include <functional>
#include <map>

#include "daemon/capture/capture_files.hpp"

namespace lidard {

/// Follows a capture's lists of sensors, and knows which names and poses hold at each datagram.
class UnitLists {
 public:
  /// Takes the lists at the front of `files`, so that a packet is its present record.
  void advance(CaptureFiles& files);

  /// Call once for each packet, after `advance`. Gives the units that have been added, changed or
  /// dropped since the last call.
  StoredUnits take_changes(const UdpPacket& packet);

  const StoredUnits& units() const { return units_; }

  std::vector<std::string> warnings(const std::string& capture_name) const;

 private:
  struct Address {
    Nanos last_seen;            ///< Its last packet, or else its first list.
    bool is_looked_up = false;  ///< No seam has come since a list was sought or found for it.
    bool is_listed = false;     ///< No long gap has come since a list named it.
    bool was_recorded = false;  ///< Its last packet was marked as part of a recording.
  };

  void note_gap(Nanos time);
  void note_packet(CaptureFiles& files);
  void look_for_list(CaptureFiles& files, bool is_listed);
  void adopt(const StoredUnits& list);
  bool is_name_in_use(const UnitFacts& unit, const StoredUnits& list) const;
  void drop_if(const std::function<bool(const UnitFacts&)>& goes);

  StoredUnits units_;
  StoredUnits changes_;
  std::map<Ipv4, Address> addresses_;
  Nanos now_{};
  std::uint64_t unlisted_datagrams_ = 0;
  std::string shared_place_, shared_name_;  ///< The last of each.
};

inline constexpr std::size_t max_listed_units = 256;

}  // namespace lidard
