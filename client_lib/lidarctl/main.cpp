#include <unistd.h>

#include "client_lib/cli/colour_option.hpp"
#include "client_lib/cli/program.hpp"
#include "client_lib/lidarctl/commands.hpp"
#include "shm_protocol/names.hpp"

// NOLINTNEXTLINE(bugprone-exception-escape): CLI11 throws here only if these lines are wrong
int main(int argc, char** argv) {
  using namespace lidard;
  CLI::App app("Shows and saves the frames of a running lidard.", "lidarctl");
  app.require_subcommand(1);
  app.fallthrough();
  Target target;
  target.instance = default_instance;
  app.add_option("--instance", target.instance, "The daemon's instance name");
  app.add_option("--trust-uid", target.trusted_uid, "Also trust segments that this user owns");
  app.add_option("--timeout", target.timeout_s, "Fail after this many seconds without a frame")
      ->check(between(0.001, 1e6));

  const CLI::App* list_command = app.add_subcommand("list", "List the streams");

  CLI::App* status_command =
      app.add_subcommand("status", "Show the daemon's health; exits with 0 only if it is good");
  StatusFormat format = StatusFormat::table;
  CLI::Option* as_json = status_command->add_flag_callback(
      "--json", [&] { format = StatusFormat::json; }, "As one JSON object");
  status_command
      ->add_flag_callback(
          "--prometheus", [&] { format = StatusFormat::prometheus; }, "As Prometheus metrics")
      ->excludes(as_json);

  CLI::App* level_command = app.add_subcommand(
      "level", "Print the roll and pitch for a sensor's pose, from gravity while it is at rest");
  level_command->add_option("SENSOR", target.stream, "Its name")->required();

  CLI::App* watch_command =
      app.add_subcommand("watch", "Show a stream live; in a pipe, a line for each frame");
  bool json = false;
  watch_command->add_option("STREAM", target.stream, "Default: the first point stream");
  watch_command->add_flag("--json", json, "Print each line as a JSON object");
  bool lines = false;
  watch_command->add_flag("--lines", lines, "Print lines on a terminal too");
  watch_command->add_option("--count", target.frames, "Stop after this many frames")
      ->check(between(1, 1e15));

  CLI::App* save_command =
      app.add_subcommand("save", "Write frames to a .csv, .pcd, .ply, .npz or .png file");
  std::vector<std::string> names;
  std::uint64_t frames_to_save = 1;
  save_command->add_option("OUT", names, "[STREAM] OUT; {frame} in OUT gives one file a frame")
      ->required()
      ->expected(1, 2);
  save_command->add_option("--frames", frames_to_save, "How many; default 1")
      ->check(between(1, 1e15));
  Colouring colouring = Colouring::usual;
  add_colour_option(*save_command, colouring);

  CLI::App* camera_command =
      app.add_subcommand("camera", "Publish the YUV4MPEG2 video on stdin as a camera's images");
  std::string camera_name;
  double latency_ms = 0;
  camera_command->add_option("NAME", camera_name, "Of a [[camera]] in the config")->required();
  camera_command->add_option("--latency-ms", latency_ms, "From an exposure to its image's arrival")
      ->check(between(0, 1000));

  return run_program(app, argc, argv, [&] {
    if (names.size() == 2) {
      target.stream = names.front();
    }
    check_instance_name(target.instance);
    if (!target.stream.empty()) {
      check_stream_name(target.stream);
    }
    if (camera_command->parsed()) {
      return camera(target, camera_name, latency_ms);
    }
    if (list_command->parsed()) {
      return list(target);
    }
    if (status_command->parsed()) {
      return status(target, format);
    }
    if (level_command->parsed()) {
      return level(target);
    }
    if (watch_command->parsed()) {
      return json || lines || ::isatty(STDOUT_FILENO) == 0 ? watch(target, json)
                                                           : watch_live(target);
    }
    target.frames = frames_to_save;
    return save(target, names.back(), colouring);
  });
}
