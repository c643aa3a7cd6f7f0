#pragma once

#include <random>

#include "daemon/base/pose.hpp"
#include "daemon/drivers/livox/gen1_data.hpp"
#include "daemon/drivers/livox/gen2_data.hpp"
#include "daemon/drivers/livox/models.hpp"
#include "daemon/sim/scene.hpp"

namespace lidard::sim {

using namespace livox;

struct Optics {
  double noise_m = 0.02;      ///< One sigma, in range.
  double empty_share = 0.02;  ///< Of firings that get no echo though they hit something.
  double dust_share = 0.1;  ///< Of further returns that are used, by a nearer echo tagged as dust.
  double yaw_deg = 0;       ///< Of a Mid-100's head in its housing.
  Pose pose;  ///< On a vehicle that stands at the yard's origin, and at time 0 faces along x.
  double turn_deg_s = 0;  ///< Of that vehicle, to the left.
  double drive_m_s = 0;

  /// What a ray, given on the vehicle, hits at that time.
  std::optional<Hit> look(double seconds, const Vector& from, const Vector& direction) const;
};

/// What a datagram says before its samples. Types are numbered as in Gen1.
struct DataHeader {
  std::uint8_t slot = 1, id = 1;
  std::uint32_t status = 0;
  gen1::StampType stamp_type = gen1::stamp_unsynced;
  std::uint8_t data_type = 2;
  Nanos stamp{};
  bool in_centimetres = false;  ///< Gen2.
};

/// Makes the data datagrams of one unit that looks at the scene.
class Scanner {
 public:
  Scanner(const LivoxModel& model, Optics optics, std::uint64_t seed);

  /// `time` is of the first firing, and sets the place in the pattern.
  Bytes points(const DataHeader& header, Nanos time);

  /// It does not change while the vehicle turns evenly.
  Bytes imu(DataHeader header);

  Nanos duration(std::uint8_t data_type) const;

 private:
  struct Echo {
    double range = 0;  ///< 0 if there is none.
    std::uint8_t reflectivity = 0;
    std::uint8_t tag = 0;
  };
  struct Firing {
    double azimuth, elevation;  ///< Radians.
    Vector direction;
    std::array<Echo, 3> echoes;
  };

  static Firing toward(double azimuth, double elevation);
  Firing aim(double seconds, int line) const;
  void listen(Firing& firing, double seconds, int returns);
  Bytes finish(const DataHeader& header, ByteSpan samples);
  static void write(const Firing& firing, const gen1::DataType& type, Bytes& bytes);

  const LivoxModel& model_;
  Optics optics_;
  Mount mount_;
  std::array<std::uint16_t, 2> counters_{};  ///< Of points and of IMU samples, in Gen2.
  Nanos scan_start_ = -24h;                  ///< Of an Avia 2.
  std::mt19937_64 random_;
  std::normal_distribution<double> normal_;
  std::uniform_real_distribution<double> uniform_;
};

}  // namespace lidard::sim
