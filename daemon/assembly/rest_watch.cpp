#include "daemon/assembly/rest_watch.hpp"

#include <Eigen/Core>

namespace lidard {
namespace {

constexpr Nanos block_length = 500ms;
constexpr double max_rate_at_rest = 0.1;  // In rad/s; a few times a gyro's bias.
constexpr double max_off_one_g =
    0.05;  // An even push that tilts the force by 20 degrees adds 0.06.
constexpr double max_wander_g = 0.02;

Eigen::Vector3d as_eigen(const Vector3& vector) { return Eigen::Vector3d(vector.data()); }

}  // namespace

void RestWatch::add(const ImuSample& sample, Nanos now, Vitals& vitals) {
  if (sums_.samples == 0) {
    began_ = now;
  }
  Eigen::Map<Eigen::Vector3d> force(sums_.force_g.data());
  force += as_eigen(to_doubles(sample.acceleration_g));
  sums_.squared_rate += as_eigen(to_doubles(sample.gyro_rad_s)).squaredNorm();
  ++sums_.samples;
  if (now - began_ < block_length) {
    return;
  }

  force /= sums_.samples;
  const bool is_calm = std::sqrt(sums_.squared_rate / sums_.samples) < max_rate_at_rest &&
                       std::abs(force.norm() - 1) < max_off_one_g;
  if (!is_calm || (!calm_.empty() && (force - as_eigen(calm_.front())).norm() > max_wander_g)) {
    calm_.clear();
  }
  if (is_calm) {
    calm_.push_back(sums_.force_g);
  }
  sums_ = {};

  Gravity gravity = vitals.gravity.get();
  gravity.is_current = calm_.full();
  if (gravity.is_current) {
    Eigen::Vector3d up = Eigen::Vector3d::Zero();
    for (const Vector3& each : calm_) {
      up += as_eigen(each);
    }
    up.normalize();
    gravity.up = {up.x(), up.y(), up.z()};
  }
  vitals.gravity.set(gravity);
}

}  // namespace lidard
