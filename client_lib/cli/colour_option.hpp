#pragma once

#include <CLI/CLI.hpp>

#include "client_lib/export/formats.hpp"

namespace lidard {

inline void add_colour_option(CLI::App& command, Colouring& colouring) {
  const auto choose = [&colouring](const std::string& text) {
    colouring = text == "height" ? Colouring::height : Colouring::reflectivity;
  };
  command.add_option_function<std::string>("--colour,--color", choose, "Of a .png; default height")
      ->check(CLI::IsMember({"height", "reflectivity"}))
      ->type_name("");
}

}  // namespace lidard
