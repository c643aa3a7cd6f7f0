#include "client_lib/cli/program.hpp"
#include "tests/bench/bench.hpp"
#include "tests/support/sandbox.hpp"

// NOLINTNEXTLINE(bugprone-exception-escape): CLI11 throws here only if these lines are wrong
int main(int argc, char** argv) {
  using namespace lidard;
  CLI::App app("Measures lidard beside its baselines. Keep the machine otherwise idle.",
               "lidard-bench");
  const std::vector<std::pair<std::string, void (*)(const bench::Options&)>> parts{
      {"live", bench::live},     {"kernels", bench::kernels}, {"stages", bench::stages},
      {"camera", bench::camera}, {"files", bench::files},     {"readers", bench::readers}};
  bench::Options options;
  options.baseline_kernel = test::real_data("baseline/collate.cl").value_or("");
  std::vector<std::string> chosen;
  app.add_option("PART", chosen, "Default: all")
      ->check(CLI::IsMember({"live", "kernels", "stages", "camera", "files", "readers"}));
  app.add_option("--seconds", options.seconds, "For each live measurement; default 10")
      ->check(between(1, 3600));
  app.add_option("--device", options.device,
                 "For the live daemon, the stages and convert; default host");
  app.add_option("--baseline-kernel", options.baseline_kernel, "Its OpenCL source")
      ->check(CLI::ExistingFile);
  app.add_option("--save-inputs", options.save_inputs, "Write the stages' clouds there, as PCD")
      ->check(CLI::ExistingDirectory);

  return run_program(app, argc, argv, [&] {
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    for (const auto& [name, measure] : parts) {
      if (chosen.empty() || std::ranges::count(chosen, name) > 0) {
        measure(options);
      }
    }
    return 0;
  });
}
