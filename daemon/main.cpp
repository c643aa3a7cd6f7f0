#include <filesystem>

#include "client_lib/cli/colour_option.hpp"
#include "client_lib/cli/program.hpp"
#include "daemon/base/logging.hpp"
#include "daemon/commands/convert.hpp"
#include "daemon/commands/discover.hpp"
#include "daemon/commands/doctor.hpp"
#include "daemon/commands/import_config.hpp"
#include "daemon/service/daemon.hpp"
#include "daemon/service/devices.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

/// What the command line gave. Its values outrank the config's.
struct Arguments {
  std::optional<std::string> config, device, address, listen, listen_imu, record, model, gateway;
  std::string vendor_config;
  std::vector<std::string> set_ip;
  std::vector<std::string> convert_files;
  std::string instance{default_instance};
  ReplayPlan replay_plan;
  ConvertPlan convert_plan;

  Config merged_config() const {
    Config merged = config ? load_config(*config) : Config();
    merged.device = device.value_or(merged.device);
    if (address) {
      merged.address = parse_ipv4(*address);
    }
    if (listen) {
      merged.listen = parse_endpoint(*listen);
    }
    if (listen_imu) {
      merged.listen_imu = parse_endpoint(*listen_imu);
    }
    if (!replay_plan.paths.empty()) {
      // With the vehicle's config it would record again, and delete the real recordings for that.
      merged.record = {.file_bytes = merged.record.file_bytes};
    }
    if (record) {
      merged.record.path = recording_path(*record);
    }
    return merged;
  }
};

void add_common_options(CLI::App& command, Arguments& arguments) {
  command.add_option("--config", arguments.config, "A TOML config; none by default")
      ->type_name("FILE");
  command
      .add_option("--device", arguments.device,
                  "auto (a GPU if one works, else the host), gpu, opencl, host or part of a name")
      ->type_name("DEVICE");
}

void add_address_option(CLI::App& command, Arguments& arguments) {
  command.add_option("--address", arguments.address, "Use only this host address")->type_name("IP");
}

void add_place_options(CLI::App& command, Arguments& arguments) {
  command.add_option("--instance", arguments.instance, "Keeps several daemons apart")
      ->type_name("NAME");
  add_address_option(command, arguments);
}

void add_discover_options(CLI::App& command, Arguments& arguments) {
  add_address_option(command, arguments);
  CLI::Option* set_ip =
      command
          .add_option("--set-ip", arguments.set_ip,
                      "Give that unit an address, such as 192.168.1.12/24, or dhcp")
          ->expected(2)
          ->type_name("SERIAL ADDRESS");
  command
      .add_option("--gateway", arguments.gateway,
                  "For --set-ip; the subnet's first address by default")
      ->type_name("IP")
      ->needs(set_ip);
}

void add_daemon_options(CLI::App& app, Arguments& arguments) {
  add_common_options(app, arguments);
  add_place_options(app, arguments);
  CLI::Option* listen =
      app.add_option("--listen", arguments.listen, "Send nothing; take the data that arrives here")
          ->type_name("IP:PORT");
  app.add_option("--listen-imu", arguments.listen_imu,
                 "Where IMU data arrives, if that is another port")
      ->type_name("IP:PORT")
      ->needs(listen);
  CLI::Option* replay =
      app.add_option("--replay", arguments.replay_plan.paths,
                     "Play pcap, pcapng, LVX or LVX2 files as one capture, then exit")
          ->type_name("FILE")
          ->excludes(listen);
  app.add_option("--record", arguments.record,
                 "Record the sensors' datagrams, in files of this name")
      ->type_name("FILE.pcap");
  app.add_option("--speed", arguments.replay_plan.speed, "Of the replay; default 1")
      ->check(between(0.001, 1e6))
      ->needs(replay);
  app.add_flag("--loop", arguments.replay_plan.loop, "Replay without end")->needs(replay);
}

void add_convert_options(CLI::App& command, Arguments& arguments) {
  command
      .add_option("FILES", arguments.convert_files,
                  "IN... OUT. Each IN is a pcap, pcapng, LVX or LVX2 file, plain or in gzip or "
                  "zstd, or - for stdin. OUT ends in .csv, .pcd, .ply, .npz or .png; {frame} in it "
                  "gives one file a frame")
      ->type_name("");
  add_common_options(command, arguments);
  command
      .add_option("--stream", arguments.convert_plan.stream,
                  "A [[stream]] of the config, or one sensor, by its name or else its address")
      ->type_name("NAME");
  command
      .add_option("--model", arguments.model, "The sensor's model; found from the data by default")
      ->type_name("MODEL");
  command.add_option("--camera", arguments.convert_plan.video, "Images for the stream's camera")
      ->type_name("NAME=FILE.y4m");
  add_colour_option(command, arguments.convert_plan.colouring);
}

void serve(const Arguments& arguments) {
  DaemonPlan plan{.instance = arguments.instance,
                  .read_config = [&] { return arguments.merged_config(); },
                  .must_record_all = arguments.record.has_value()};
  if (const ReplayPlan& replay = arguments.replay_plan; !replay.paths.empty()) {
    plan.replay = replay;
  }
  run_daemon(plan);
}

void run_discover(const Arguments& arguments) {
  const Ipv4 host = arguments.merged_config().address;
  if (arguments.set_ip.empty()) {
    discover(host);
  } else {
    set_unit_address(
        host, {arguments.set_ip.at(0), arguments.set_ip.at(1),
               arguments.gateway ? std::optional(parse_ipv4(*arguments.gateway)) : std::nullopt});
  }
}

bool run_doctor(Arguments arguments) {
  // It should judge the machine for the config that the service would use.
  const std::string installed =
      "/etc/lidard/" + (arguments.instance == default_instance ? "lidard" : arguments.instance) +
      ".toml";
  if (!arguments.config && std::filesystem::exists(installed)) {
    arguments.config = installed;
    std::cerr << "using " << installed << '\n';
  }
  return doctor(arguments.merged_config(), arguments.instance);
}

void run_convert(const Arguments& arguments) {
  const std::vector<std::string>& files = arguments.convert_files;
  if (files.size() < 2) {
    throw std::invalid_argument("convert needs IN and OUT (see --help)");
  }
  ConvertPlan plan = arguments.convert_plan;
  plan.in.assign(files.begin(), files.end() - 1);
  plan.out = files.back();
  plan.config = arguments.merged_config();
  plan.model = arguments.model ? &find_model(*arguments.model) : nullptr;
  convert(plan);
}

}  // namespace
}  // namespace lidard

// NOLINTNEXTLINE(bugprone-exception-escape): CLI11 throws here only if these lines are wrong
int main(int argc, char** argv) {
  using namespace lidard;
  CLI::App app("Publishes Livox LiDAR frames in shared memory.", "lidard");
  app.require_subcommand(0, 1);
  Arguments arguments;
  add_daemon_options(app, arguments);
  CLI::App* convert_command = app.add_subcommand("convert", "Turn captures into point files");
  add_convert_options(*convert_command, arguments);
  CLI::App* check_command = app.add_subcommand("check", "Check a config file");
  check_command->add_option("--config", arguments.config)->type_name("FILE")->required();
  const CLI::App* devices_command = app.add_subcommand("devices", "List and test compute devices");
  CLI::App* discover_command = app.add_subcommand(
      "discover", "Print a config entry for each free unit, or set a unit's address");
  add_discover_options(*discover_command, arguments);
  CLI::App* doctor_command =
      app.add_subcommand("doctor", "Check this machine for what would stop lidard");
  add_common_options(*doctor_command, arguments);
  add_place_options(*doctor_command, arguments);

  CLI::App* import_command =
      app.add_subcommand("import-config", "Print a config for one of the vendor's JSON files");
  import_command->add_option("VENDOR.json", arguments.vendor_config)->required();

  return run_program(app, argc, argv, [&] {
    check_instance_name(arguments.instance);
    start_logging(app.get_subcommands().empty());
    if (doctor_command->parsed()) {
      return run_doctor(arguments) ? 0 : 1;
    }
    if (convert_command->parsed()) {
      run_convert(arguments);
    } else if (discover_command->parsed()) {
      run_discover(arguments);
    } else if (check_command->parsed()) {
      arguments.merged_config();
      std::cerr << arguments.config.value_or("") << " is valid\n";
    } else if (import_command->parsed()) {
      fmt::print("{}", import_config_file(arguments.vendor_config));
    } else if (devices_command->parsed()) {
      print_devices();
    } else {
      serve(arguments);
    }
    return 0;
  });
}
