#pragma once

#include "daemon/livox/gen2_control.hpp"
#include "daemon/log/problem_log.hpp"

namespace lidard::gen2 {

/// The faults that a unit's keys report, in words.
std::vector<Problem> faults_of(const Keys& values);

}  // namespace lidard::gen2
