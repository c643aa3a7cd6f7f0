#pragma once

#include <CLI/CLI.hpp>

#include "client_lib/export/formats.hpp"

namespace lidard {

inline void add_colour_option(CLI::App& command, Colouring& colouring) {
  const std::map<std::string, Colouring> choices{{"height", Colouring::height},
                                                 {"reflectivity", Colouring::reflectivity},
                                                 {"depth", Colouring::depth},
                                                 {"dense_depth", Colouring::dense_depth}};
  command
      .add_option_function<std::string>(
          "--colour,--color",
          [&colouring, choices](const std::string& text) { colouring = choices.at(text); },
          "Of a .png; default height, or with a camera depth")
      ->check(CLI::IsMember(choices))
      ->type_name("");
}

}  // namespace lidard
