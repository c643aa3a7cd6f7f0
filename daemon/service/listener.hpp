#pragma once

#include "daemon/service/router.hpp"

namespace lidard {

/// Takes the data that arrives at a port, from any sender, and sends nothing.
class Listener final : public DataSource {
 public:
  /// `old` is the listener that it will replace, or null. It may have the same ports.
  Listener(const SourceContext& context, Router& router, const Endpoint& points,
           const Config& config, const Listener* old);

  void start() override;
  void leave(std::function<void()> done) override;
  std::string explain_absence(const SensorConfig& sensor) const override;
  void look(std::vector<Problem>& problems, Nanos now) override;

 private:
  static std::shared_ptr<DataSocket> open(const Endpoint& place, const Listener* old);
  void join_groups() const;

  SourceContext context_;
  Router& router_;
  Ipv4 host_;
  std::shared_ptr<Inlet> inlet_;
  Nanos next_join_{};
  std::string join_failure_;
  std::shared_ptr<bool>
      is_listening_;  ///< Null once it has left, for the requests that are queued.
};

}  // namespace lidard
