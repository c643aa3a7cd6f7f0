#pragma once

#include <future>

#include "daemon/service/ring_maker.hpp"

namespace lidard {

/// An instance's running streams, by name. One that is closed lives on until its feeds let go of
/// it. It belongs to the control thread.
class Rings {
 public:
  /// What it takes to get to other streams.
  struct Need {
    std::vector<StreamSpec> specs;
    std::size_t freed_bytes = 0;  ///< Of the rings that would be closed.

    /// For any thread. Throws unless all fit. Those that fit only in the place of old rings are
    /// left for `follow` to make, once these are closed.
    std::vector<Ring> acquire(const RingMaker& maker) const;
  };

  struct Failure {
    StreamSpec spec;
    std::string reason;
  };

  explicit Rings(RingMaker maker) : maker_(std::move(maker)) {}

  const RingMaker& maker() const { return maker_; }

  /// It leaves out the streams that are failing already.
  Need need(const std::vector<StreamSpec>& specs) const;

  /// Closes the streams that are not among `specs`, and makes those that are missing, differ, or
  /// have had their segment deleted. It takes them from `ready` if they are there. A stream that
  /// cannot be made is noted, and its old form runs on.
  void follow(const std::vector<StreamSpec>& specs, std::vector<Ring> ready = {});

  /// Some stream waits for memory, or its ring is being reserved on another thread, which takes
  /// seconds for a large one. Call `follow` again soon.
  bool is_unsettled() const { return is_unsettled_; }

  void set_grace(Nanos grace);

  /// After the device has been replaced.
  void prepare_device() const;

  Outputs outputs() const;
  const std::map<std::string, Ring>& running() const { return running_; }
  const std::map<std::string, Failure>& failures() const { return failures_; }

 private:
  struct Building {
    StreamSpec spec;
    std::future<Ring> ring;
  };

  bool is_running(const StreamSpec& spec) const;
  std::optional<Ring> obtain(const StreamSpec& spec, const std::vector<StreamSpec>& specs);
  bool waits_for_room(const std::string& name, std::size_t bytes,
                      const std::vector<StreamSpec>& specs);
  void install(const Ring& ring);
  void close(const std::string& name);

  RingMaker maker_;
  Nanos grace_ = AssemblyRules().grace;
  std::map<std::string, Ring> running_;
  std::map<std::string, Building> building_;
  std::map<std::string, Failure> failures_;
  std::vector<std::pair<std::weak_ptr<void>, std::size_t>> closing_;  ///< With their bytes.
  bool is_unsettled_ = false;
};

}  // namespace lidard
