#include <fmt/core.h>

#include <boost/algorithm/string/predicate.hpp>

#include <ranges>

#include "client_lib/cli/program.hpp"
#include "client_lib/cli/stop_signal.hpp"
#include "daemon/sim/simulation.hpp"
#include "daemon/sim/video.hpp"
#include "shm_protocol/names.hpp"

namespace lidard::sim {
namespace {

/// Adds an option whose text `apply` reads, and may refuse with std::invalid_argument.
void add_parsed(CLI::App& app, const std::string& name, const std::string& type,
                const std::string& help, const std::function<void(const std::string&)>& apply) {
  app.add_option_function<std::vector<std::string>>(
         name,
         [apply](const std::vector<std::string>& texts) { std::ranges::for_each(texts, apply); },
         help)
      ->type_name(type)
      ->allow_extra_args(false);
}

template <class Value>
void add_choice(CLI::App& app, const std::string& name, Value& value, const std::string& help,
                const std::map<std::string, Value>& choices) {
  app.add_option_function<std::string>(
         name, [&value, choices](const std::string& text) { value = choices.at(text); }, help)
      ->check(CLI::IsMember(choices))
      ->type_name("");
}

void add_time(CLI::App& app, const std::string& name, Nanos& time, double unit_s, double low,
              double high, const std::string& help) {
  app.add_option_function<double>(
         name, [&time, unit_s](double value) { time = from_seconds(value * unit_s); }, help)
      ->check(between(low, high));
}

void add_events(CLI::App& app, const std::string& name, std::vector<Event>& events,
                const std::string& help) {
  add_parsed(app, name, "AT:SECONDS", help, [&events, name](const std::string& text) {
    std::istringstream fields(text);
    double at = 0;
    double length = 0;
    char colon = 0;
    if (!(fields >> at >> colon >> length) || colon != ':' || !fields.eof() || at < 0 || at > 1e8 ||
        std::abs(length) > 1e8 || (length < 0 && !name.ends_with("-step"))) {
      throw std::invalid_argument(name + ": " + quote(text) + " is not AT:SECONDS, such as 5:1.5");
    }
    events.push_back({from_seconds(at), from_seconds(length)});
  });
}

void add_pose(CLI::App& app, const std::string& name, Pose& pose, const std::string& help) {
  app.add_option_function<std::array<double, 6>>(
         name,
         [&pose](const std::array<double, 6>& p) { pose = {p[0], p[1], p[2], p[3], p[4], p[5]}; },
         help)
      ->delimiter(',')
      ->check(between(-360, 360))
      ->type_name("X,Y,Z,ROLL,PITCH,YAW");
}

void add_video_options(CLI::App& app, VideoPlan& plan) {
  app.option_defaults()->group("Camera");
  app.add_option("--video", plan.path, "Also write a camera's YUV4MPEG2 video; - for stdout")
      ->type_name("FILE");
  app.add_option_function<std::array<std::uint32_t, 3>>(
         "--camera",
         [&plan](const std::array<std::uint32_t, 3>& values) {
           const auto [width, height, focal] = values;
           plan.camera.lens = {
               {width, height}, 1.0 * focal, 1.0 * focal, (width - 1) / 2.0, (height - 1) / 2.0};
           plan.camera.lens.size.check();
         },
         "In pixels, with the centre in the middle; default 1280,720,900")
      ->delimiter(',')
      ->check(between(2, 1e5))
      ->type_name("WIDTH,HEIGHT,FOCAL");
  add_pose(app, "--camera-pose", plan.camera.pose, "As --pose");
  app.add_option("--fps", plan.rate_hz, "Default 10")->check(between(2, 240));
}

void add_unit_options(CLI::App& app, UnitPlan& plan, std::vector<const LivoxModel*>& on_hub) {
  add_parsed(app, "--model", "MODEL",
             "Mid-40, Mid-100, Mid-70, Horizon, Tele-15, Avia (default), Mid-360, Mid-360S, "
             "Mid-360L, HAP, Avia2, or Hub for --hub Mid-40,Horizon",
             [&](const std::string& text) {
               if (boost::algorithm::iequals(text, "hub")) {
                 on_hub = {&model_named("Mid-40"), &model_named("Horizon")};
               } else {
                 plan.model = &model_named(text);
               }
             });
  app.add_option_function<std::vector<std::string>>(
         "--hub",
         [&](const std::vector<std::string>& names) {
           on_hub.clear();
           for (const std::string& name : names) {
             if (on_hub.emplace_back(&model_named(name))->generation != Generation::first) {
               throw std::invalid_argument("a Hub takes only Gen1 models");
             }
           }
         },
         "Be a Hub with a sensor of each of these models")
      ->delimiter(',')
      ->expected(1, 9)
      ->type_name("MODEL,...");
  add_parsed(app, "--serial", "CODE", "15 letters and digits", [&](const std::string& text) {
    plan.serial = normalise_serial(text).value_or("");
    if (plan.serial.size() != 15) {
      throw std::invalid_argument("--serial needs 15 letters and digits");
    }
  });
  add_parsed(app, "--address", "IP", "The unit's own; default 127.0.0.2",
             [&](const std::string& text) { plan.address = parse_ipv4(text); });
  add_parsed(app, "--announce-to", "IP", "Default: 127.0.0.1 from loopback, else broadcast",
             [&](const std::string& text) { plan.announce_to = parse_ipv4(text); });
  add_parsed(app, "--send-to", "IP:PORT", "Send data there from the start, with no session",
             [&](const std::string& text) { plan.send_to = parse_endpoint(text); });
  add_parsed(app, "--return-mode", "MODE", "Until a host sets it: first, strongest, dual or triple",
             [&](const std::string& text) { plan.return_mode = return_mode_named(text); });
  app.add_flag("--spherical", plan.spherical, "Send spherical points until a host says otherwise");
  app.add_flag("--centimetres", plan.in_centimetres, "Send Gen2's short points")
      ->excludes("--spherical");
  add_choice(app, "--state", plan.work_state, "The work state at the start",
             {{"normal", gen1::WorkState::normal},
              {"standby", gen1::WorkState::standby},
              {"power-saving", gen1::WorkState::power_saving}});
  app.add_option("--noise", plan.optics.noise_m, "Range noise in metres; default 0.02")
      ->check(between(0, 0.2));
  app.add_option("--empty", plan.optics.empty_share, "Share of firings with no echo; default 0.02")
      ->check(between(0, 1));
  app.add_option("--dust", plan.optics.dust_share, "Share of further returns in use; default 0.1")
      ->check(between(0, 1));
  add_pose(app, "--pose", plan.optics.pose,
           "Where it sits on the vehicle, in metres and degrees; also its stored pose");
  app.add_option("--turn", plan.optics.turn_deg_s,
                 "The vehicle turns left by these degrees a second")
      ->check(between(-2000, 2000));
  app.add_option("--drive", plan.optics.drive_m_s, "The vehicle drives at these metres a second")
      ->check(between(-50, 50));
  app.add_option("--seed", plan.seed, "Of all that is random");
}

void add_fault_options(CLI::App& app, UnitPlan& plan) {
  app.option_defaults()->group("Faults");
  LinkFaults& faults = plan.faults;
  app.add_option("--loss", faults.loss, "Share of data that is lost")->check(between(0, 1));
  app.add_option("--reorder", faults.reorder, "Share that comes 1 to 3 ms late")
      ->check(between(0, 1));
  app.add_option("--duplicate", faults.duplicate, "Share that comes twice")->check(between(0, 1));
  app.add_option("--ack-loss", faults.ack_loss, "Share of acks that are lost")
      ->check(between(0, 1));
  add_time(app, "--jitter-ms", faults.jitter, 1e-3, 0, 1000, "Delay data by up to this, in order");
  add_events(app, "--outage", faults.outages, "Pull the cable; may be repeated");
  add_events(app, "--power-cut", plan.power_cuts, "Switch the unit off; may be repeated");
  app.add_flag("!--no-discovery", plan.answers_discovery,
               "A Gen2 unit answers no discovery, as if broadcasts were blocked");
  app.add_option("--status", plan.status,
                 "Status bits, such as 0x40000040 for a dirty window; in Gen2 a fault code, such "
                 "as 0x01040002, or a HAP's status field, such as 26");

  app.option_defaults()->group("Clock");
  add_choice(app, "--time", plan.clock.type, "The time source",
             {{"none", gen1::stamp_unsynced},
              {"ptp", gen1::stamp_ptp},
              {"gps", gen1::stamp_gps},
              {"pps", gen1::stamp_pps}});
  add_time(app, "--time-offset", plan.clock.offset, 1, -1e8, 1e8,
           "Seconds ahead of UTC, if synced");
  app.add_option("--drift-ppm", plan.clock.drift_ppm, "How fast it runs")
      ->check(between(-1e4, 1e4));
  add_events(app, "--clock-step", plan.clock.steps, "Step it, back if negative; may be repeated");
  add_events(app, "--imu-step", plan.clock.imu_steps, "The same for the IMU's stamps alone");
}

void complete(UnitPlan& plan, bool announce_given, bool to_file) {
  if (returns_of(plan.return_mode) > plan.model->max_returns) {
    throw std::invalid_argument(
        fmt::format("a {} gives {} return(s) at most", plan.model->name, plan.model->max_returns));
  }
  if (!announce_given && !plan.address.is_loopback()) {
    plan.announce_to = {{255, 255, 255, 255}};
  }
  if (to_file && !plan.send_to) {
    plan.send_to = {{{127, 0, 0, 1}}, 56001};
  }
  if (plan.model->generation == Generation::first && plan.in_centimetres) {
    throw std::invalid_argument(fmt::format("a {} has no points in centimetres", plan.model->name));
  }
}

}  // namespace
}  // namespace lidard::sim

// NOLINTNEXTLINE(bugprone-exception-escape): CLI11 throws here only if these lines are wrong
int main(int argc, char** argv) {
  using namespace lidard;
  CLI::App app("Simulates Livox sensors that look at a yard with a box and a ball.", "lidar-sim");
  sim::UnitPlan plan;
  int count = 1;
  Nanos duration = never;
  std::string capture;
  std::vector<const livox::LivoxModel*> on_hub;
  sim::add_unit_options(app, plan, on_hub);
  app.add_option("--count", count, "How many sensors, at rising addresses")
      ->check(between(1, 64))
      ->excludes("--hub");
  sim::add_time(app, "--duration", duration, 1, 0, 1e8, "Stop after this many seconds");
  app.add_option("--pcap", capture, "Write the data to this file instead of sending it")
      ->type_name("FILE")
      ->needs("--duration");
  sim::add_fault_options(app, plan);
  sim::VideoPlan video;
  sim::add_video_options(app, video);

  return run_program(app, argc, argv, [&] {
    sim::complete(plan, app.count("--announce-to") > 0, !capture.empty());
    const std::vector<sim::UnitPlan> plans =
        on_hub.empty() ? sim::multiply(plan, count) : std::vector{sim::make_hub(plan, on_hub)};
    const StopSignal stop(1);
    std::exception_ptr video_error;
    std::atomic<bool> has_failed = false;
    const auto keep_going = [&] { return !stop.requested() && !has_failed; };
    std::jthread filming([&](const std::stop_token& abandoned) {
      try {
        if (!video.path.empty()) {
          sim::write_video(video, plan.optics, duration, capture.empty(),
                           [&] { return keep_going() && !abandoned.stop_requested(); });
        }
      } catch (const std::runtime_error&) {
        video_error = std::current_exception();
        has_failed = true;
      }
    });
    const std::vector<sim::WiredUnit> units =
        capture.empty() ? sim::run_live(plans, duration, keep_going)
                        : sim::write_capture(plans, duration, capture, keep_going);
    filming.join();
    if (video_error) {
      std::rethrow_exception(video_error);
    }
    for (const auto& [each, unit] : std::views::zip(plans, units)) {
      fmt::print(stderr, "lidar-sim: {} at {} made {} point datagrams, of which {} were lost\n",
                 each.serial, to_string(each.address), unit.totals().point_datagrams,
                 unit.totals().lost);
      if (each.model->generation == livox::Generation::second && !each.send_to) {
        fmt::print(stderr, "lidar-sim: {} stored {} values\n", each.serial, unit.stored_values());
      }
    }
    return 0;
  });
}
