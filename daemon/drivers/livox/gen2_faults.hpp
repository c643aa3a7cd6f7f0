#pragma once

#include "daemon/base/problem_log.hpp"
#include "daemon/drivers/livox/gen2_control.hpp"

namespace lidard::livox::gen2 {

/// The faults that a unit's keys report, in words.
std::vector<Problem> faults_of(const Keys& values, bool has_pps_wire);

}  // namespace lidard::livox::gen2
