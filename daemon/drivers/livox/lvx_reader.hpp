#pragma once

#include "daemon/capture/capture_reader.hpp"

namespace lidard::livox {

/// As FileFormats::open_file, for the maker's recordings: LVX 1.0, LVX 1.1 and LVX2.
std::unique_ptr<CaptureReader> open_lvx(const std::string& name,
                                        std::unique_ptr<ByteSource>& source);

}  // namespace lidard::livox
