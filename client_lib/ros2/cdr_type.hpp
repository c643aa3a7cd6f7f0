#pragma once

#include <dds/ddsi/ddsi_sertype.h>

#include <string>

namespace lidard::ros2 {

/// A DDS type with no key, for writers only, whose samples are Messages. Cyclone takes it over.
ddsi_sertype* make_cdr_type(const std::string& name);

}  // namespace lidard::ros2
