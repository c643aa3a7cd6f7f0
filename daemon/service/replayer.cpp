#include "daemon/service/replayer.hpp"

#include <spdlog/spdlog.h>
#include <boost/asio/post.hpp>

#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

const std::vector<std::string>& checked_paths(const ReplayPlan& plan) {
  if (plan.loop && !std::ranges::all_of(plan.paths, can_read_again)) {
    throw std::invalid_argument("--loop needs files, since a pipe can be read only once");
  }
  return plan.paths;
}

}  // namespace

Replayer::Replayer(boost::asio::io_context& io, Router& router, const ReplayPlan& plan, Ended ended)
    : io_(io),
      router_(router),
      plan_(plan),
      ended_(std::move(ended)),
      capture_(checked_paths(plan)),
      describes_units_(!capture_.units().empty()) {}

/// For the replay's thread, which waits for the result. After a stop that is an empty value.
template <class Call>
std::invoke_result_t<Call> Replayer::on_control_thread(Call call) {
  using Result = std::invoke_result_t<Call>;
  std::packaged_task<Result()> task(
      [call = std::move(call), stopped = has_stopped_] { return *stopped ? Result() : call(); });
  std::future<Result> result = task.get_future();
  boost::asio::post(io_, [task = std::move(task)]() mutable { task(); });
  while (result.wait_for(10ms) != std::future_status::ready) {
    if (*has_stopped_) {
      return Result();
    }
  }
  return result.get();
}

void Replayer::start() {
  spdlog::info("replaying {}", quote(capture_.name()));
  const auto admit = [this](const UnitFacts& heard) {
    return on_control_thread(
        [this, unit = capture_.units().of(heard)] { return router_.admit_sender(unit); });
  };
  const auto listed = [this](const StoredUnits& units) {
    on_control_thread([this, units] { router_.expect(units); });
  };
  const auto ended = [this](const std::exception_ptr& error) {
    on_control_thread([this, error] { ended_(error); });
  };
  replay_.emplace(plan_, capture_, Senders(router_.unowned(), admit, router_.tap()),
                  Replay::Events{listed, ended});
}

void Replayer::stop() {
  *has_stopped_ = true;
  replay_.reset();
}

void Replayer::leave(std::function<void()> done) {
  stop();
  done();
}

}  // namespace lidard
