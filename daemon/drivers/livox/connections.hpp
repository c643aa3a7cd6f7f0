#pragma once

#include <list>
#include <set>

#include "daemon/drivers/livox/link.hpp"
#include "daemon/drivers/livox/seeker.hpp"
#include "daemon/net/timer.hpp"

namespace lidard::livox {

/// Keeps a link to each unit that is ours. It belongs to the thread that runs `io`.
class Connections final : public DataSource {
 public:
  Connections(const SourceContext& context, const Config& config);

  void start() override;

  /// Sends new settings, and leaves the units that are not ours now.
  void reconfigure() override;

  /// Stops sampling and disconnects.
  void leave(std::function<void()> done) override;

  std::optional<LinkReport> report(const std::string& name) const override;

  std::string explain_absence(const SensorConfig& sensor) const override;

  /// Adds a problem for each unit that announces itself and gets no link.
  void look(std::vector<Problem>& problems, Nanos now) override;

 private:
  struct Member {
    std::unique_ptr<Link> link;
    Nanos since;
    std::vector<SensorClaims::Claim> claims;  ///< While it is not searching.
  };

  struct Ignored {
    Ipv4 address;
    std::string reason;
    Nanos heard;
  };

  /// A unit that has the serial of one of ours.
  struct Twin {
    Ipv4 address;
    Nanos since, heard;
  };

  void heard(const Sighting& unit);
  void note_twin(const Sighting& unit);
  void take(Sighting unit);
  void ignore(const std::string& serial, Ipv4 address, const std::string& reason);
  std::optional<SensorBinding> find_binding(const UnitFacts& unit);
  SensorBinding binding_of_hub(const Sighting& hub) const;
  Member* join(const SensorBinding& binding, const Sighting& unit, const Path& path);
  std::unique_ptr<Link> make_link(const SensorBinding& binding, const Sighting& unit,
                                  const Path& path);
  bool make_room();
  void leave_useless_hubs();
  Seeker::Presence presence_of(const SensorConfig& sensor) const;
  void seek();
  void sweep();

  boost::asio::io_context& io_;
  Receiver& receiver_;
  SensorDirectory& sensors_;
  SensorClaims& claims_;
  Ipv4 host_;
  std::map<std::string, Member> members_;  ///< By name; a Hub by "Hub" and its serial.

  std::map<std::string, Ignored> ignored_;      ///< By serial.
  std::set<std::string> unknown_models_;        ///< Serials that have been logged.
  std::map<std::string, Nanos> refused_until_;  ///< Units that got no rings, by name.
  std::map<std::string, Twin> twins_;           ///< By serial.
  std::unique_ptr<Seeker> seeker_;              ///< Until we leave.
  Nanos flooded_until_{};                       ///< `ignored_` has overflowed lately.
  bool has_started_ = false;
  Timer seek_timer_;
  Timer sweeper_;

  std::function<void()> left_;
};

}  // namespace lidard::livox
