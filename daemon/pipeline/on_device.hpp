#pragma once

#include "daemon/pipeline/compute.hpp"

namespace lidard {

/// What one stream keeps on its lane's device. After an error of the device the stream goes on on
/// the host, and tries the device again later: first after 10 s, and then ever more rarely. Other
/// streams notice nothing. It is for the lane's tasks only.
template <class State>
class OnDevice {
 public:
  using Make = std::function<std::unique_ptr<State>(Device&)>;

  /// `failure` says why it is on the host for now, and is empty otherwise.
  OnDevice(Lane& lane, Shared<std::string>& failure, Make make)
      : lane_(lane), failure_(failure), make_(std::move(make)) {}

  /// Returns `work(state)`. The state is made anew after any error, and for another device. Throws
  /// only what the host throws.
  template <class Work>
  decltype(auto) run(const Work& work) {
    if (!lane_.is_on_host() && steady_now() >= retry_at_) {
      try {
        return run_on(lane_.device(), work);
      } catch (const std::exception& error) {
        const Nanos now = steady_now();
        pause_ = now - retry_at_ > max_pause ? 10s : std::min(2 * pause_, max_pause);
        retry_at_ = now + pause_;
        failure_.set(error.what());
      }
    }
    return run_on(lane_.is_on_host() ? lane_.device() : lane_.host(), work);
  }

  /// The same, but it tries the device now even if that has failed lately.
  template <class Work>
  void prepare(const Work& work) {
    retry_at_ = -24h;
    run(work);
  }

 private:
  static constexpr Nanos max_pause = 10min;

  template <class Work>
  decltype(auto) run_on(const std::shared_ptr<Device>& device, const Work& work) {
    try {
      if (!state_ || device != device_) {
        state_.reset();
        device_ = device;
        state_ = make_(*device);
        if (steady_now() >= retry_at_) {
          failure_.set("");
        }
      }
      return work(*state_);
    } catch (...) {
      LastFailure().guard([&] { device->wait(); });  // Steps that are queued may use the state.
      state_.reset();
      throw;
    }
  }

  Lane& lane_;
  Shared<std::string>& failure_;
  Make make_;
  std::shared_ptr<Device> device_;
  std::unique_ptr<State> state_;
  Nanos retry_at_ = -24h;
  Nanos pause_{};
};

}  // namespace lidard
