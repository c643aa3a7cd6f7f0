#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "client_lib/ros2/graph.hpp"
#include "shm_protocol/clock.hpp"

namespace lidard::ros2 {

/// For any thread.
class Publisher {
 public:
  bool has_subscribers() const;
  void publish(const Message& message) const;

 private:
  friend class Node;
  std::atomic<std::int32_t> writer_ = 0;
  std::string type_;
  int depth_ = 0;
};

/// A DDS participant that ROS 2 takes for a node. It belongs to one thread.
class Node {
 public:
  struct Options {
    std::string name;
    std::uint32_t domain = 0;
    std::optional<std::string> network;  ///< An interface, or empty for any. Without it, loopback.
    std::map<std::string, std::string> remappings;
  };

  enum class Offer {
    always,
    latched,   ///< A late subscriber gets the last message.
    on_demand  ///< Once there is a subscriber. Tools cannot tell the type of a topic that has two.
  };

  explicit Node(Options options);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  /// Reliable. The same for the same names, such as "/scan" and "sensor_msgs/LaserScan".
  const Publisher& publisher(const std::string& topic, const std::string& type,
                             Offer offer = Offer::always, int depth = 10);

  /// Meets the demand that shows meanwhile.
  void spin_for(Nanos time);
  /// For any thread: ends this wait and all later ones.
  void interrupt() const;

 private:
  using Names = std::pair<std::string, std::string>;  ///< Of the topic and the type, in DDS.

  void start(const Names& names, Publisher& publisher, Offer offer);
  void update_graph(std::optional<Era> newcomer);

  Options options_;
  std::int32_t domain_, participant_, subscriptions_, waitset_;
  std::map<Names, Publisher> publishers_;
  std::set<Names> demand_;
  std::vector<Guid> writers_;
  Publisher graph_;  ///< Only while it has readers, since they decide its messages' layout.
  Era era_ = Era::iron_and_later;
  std::size_t announced_writers_ = 0;
};

}  // namespace lidard::ros2
