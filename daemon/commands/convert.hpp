#pragma once

#include "client_lib/export/formats.hpp"
#include "daemon/config/config.hpp"

namespace lidard {

struct ConvertPlan {
  std::vector<std::string> in;
  std::string out;
  Config config;
  std::string stream;            ///< Empty for every sensor.
  const Model* model = nullptr;  ///< Overrides the config's and the data's.
  Colouring colouring = Colouring::usual;
  std::string video;  ///< NAME=FILE.y4m, or empty.
};

/// `lidard convert`: a capture through the daemon's assembler and pipeline, into files. If they
/// lack data that the capture may have, it keeps them and throws.
void convert(const ConvertPlan& plan);

}  // namespace lidard
