#include "client_lib/export/formats.hpp"

#include <strings.h>

#include <array>
#include <filesystem>
#include <ranges>
#include <stdexcept>

#include "shm_protocol/names.hpp"

namespace lidard {

Format format_for(const std::string& path) {
  constexpr std::array endings{".csv", ".pcd", ".ply", ".png", ".npz"};
  const std::string ending = std::filesystem::path(path).extension();
  for (const auto& [format, known] : std::views::enumerate(endings)) {
    if (::strcasecmp(ending.c_str(), known) == 0) {
      return static_cast<Format>(format);
    }
  }
  throw std::invalid_argument("cannot tell the format of " + quote(path) +
                              ": end its name in .csv, .pcd, .ply, .npz or .png");
}

}  // namespace lidard
