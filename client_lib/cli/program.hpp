// What the command-line programs have in common.
#pragma once

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstdio>
#include <iostream>
#include <stdexcept>

#include "shm_protocol/descriptor.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {

/// Parses the arguments and runs `body`. A wrong call, which includes std::invalid_argument, gives
/// status 2; any other error gives 1. Either prints one message.
template <class Body>
int run_program(CLI::App& app, int argc, char** argv, const Body& body) {
  const auto fail = [&](const std::string& message, int status) {
    std::cerr << app.get_name() << ": " << one_line(message) << '\n';
    return status;
  };
  try {
    app.set_version_flag("--version", app.get_name() + " " LIDARD_VERSION);
    app.parse(argc, argv);
    const int status = body();
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      throw_errno("cannot write the output");
    }
    return status;
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return fail(std::string(error.what()) + " (see --help)", 2);
  } catch (const std::invalid_argument& error) {
    return fail(error.what(), 2);
  } catch (const std::exception& error) {
    return fail(error.what(), 1);
  }
}

/// Like CLI::Range, but it refuses "nan" and says the limits plainly.
inline CLI::Validator between(double low, double high) {
  std::ostringstream limits;
  limits << "from " << low << " to " << high;
  return {[=, limits = limits.str()](const std::string& text) {
            double value = 0;
            const bool valid =
                CLI::detail::lexical_cast(text, value) && value >= low && value <= high;
            return valid ? std::string() : text + " is not a number " + limits;
          },
          ""};
}

}  // namespace lidard
