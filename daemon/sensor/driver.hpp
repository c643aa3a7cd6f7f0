// What the core asks of a maker's driver. docs/architecture.md says how to write one.
#pragma once

#include <memory>
#include <random>
#include <string>
#include <vector>

#include "daemon/base/address.hpp"
#include "daemon/sensor/datagram.hpp"
#include "daemon/sensor/model.hpp"
#include "kernels/device.hpp"

namespace lidard {

/// One state of a sensor, as some bits of its status word show it.
struct Condition {
  enum class Weight { note, warning, error };

  std::uint8_t shift;
  std::uint8_t mask;
  std::uint8_t value;
  Weight weight;
  std::string_view name;
  std::string_view text;
};

/// Bit i stands for conditions[i]. Unlike status words, these can be joined by or.
std::uint32_t conditions_in(std::uint32_t status, std::span<const Condition> conditions);

/// Reads one sensor's datagrams, in the order in which they come. It knows no socket and no clock.
class Decoder {
 public:
  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  /// It must refuse every datagram that the kernel could not read within its samples.
  virtual Parsed parse(ByteSpan payload, Arrival arrival) = 0;

  /// Learns what single datagrams do not say from an epoch's first few, which are in stamp order
  /// and may have gaps. False if they contradict the model, which is null if it is not known.
  virtual bool begin_epoch(std::span<const Datagram> first, const Model* model) = 0;

  /// The model that this suggests, which is good enough for its field of view. Null if none.
  virtual const Model* guess_model() const { return nullptr; }

  /// Adds what it has learnt to a datagram of points.
  virtual void complete(Datagram& datagram) const = 0;

  virtual ImuSample imu_sample(const Datagram& datagram) const = 0;
};

/// All that is particular to one maker. A driver may also derive from SensorKeys, FileFormats,
/// Connector and ConfigImporter, which higher folders declare and find with `drivers_with`.
class Driver {
 public:
  enum class Traffic { foreign, data, control };

  Driver() = default;
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  virtual ~Driver() = default;

  virtual std::string_view maker() const = 0;
  virtual std::vector<const Model*> models() const = 0;
  virtual std::span<const Decoding> decodings() const = 0;

  /// At most 32.
  virtual std::span<const Condition> conditions() const = 0;

  /// The form in which serials are compared, or why the text is none of this maker's.
  virtual std::expected<std::string, std::string> full_serial(const std::string& text) const = 0;

  /// By the first bytes of a payload, which may be all that a capture has kept.
  virtual Traffic classify(ByteSpan start) const = 0;

  /// Nothing unless the payload says which of several sensors at its address has sent it.
  virtual std::optional<Sender> sender_of(const UdpPacket& packet) const = 0;

  /// Reads a datagram with no knowledge of those before it, which is enough to tell a sensor from
  /// other traffic and to follow its clock.
  virtual Parsed parse(ByteSpan payload, Arrival arrival, Checksum checksum) const = 0;

  virtual std::unique_ptr<Decoder> make_decoder() const = 0;

  /// Decodes known points, and throws unless each comes out right. Returns the times of a frame of
  /// 24,000 returns.
  virtual StageTimes test_decoder(Device& device) const = 0;

  /// A complete datagram to try the stages with, whose samples are in `storage`: returns that are
  /// scattered over a rough wall 10 m ahead, some of them empty.
  virtual Datagram trial_datagram(Bytes& storage, std::minstd_rand& random) const = 0;
};

/// Defined in daemon/driver_list.cpp.
std::span<const Driver* const> drivers();

/// The drivers that also derive from `Part`.
template <class Part>
std::vector<const Part*> drivers_with() {
  std::vector<const Part*> parts;
  for (const Driver* driver : drivers()) {
    if (const auto* part = dynamic_cast<const Part*>(driver)) {
      parts.push_back(part);
    }
  }
  return parts;
}

// Each of these asks the drivers in turn.

Parsed parse_datagram(ByteSpan payload, Arrival arrival, Checksum checksum = Checksum::checked);
Driver::Traffic classify(ByteSpan start);
Sender sender_of(const UdpPacket& packet);
std::expected<std::string, std::string> full_serial(const std::string& text);

/// In any letter case, with or without hyphens. Throws std::invalid_argument.
const Model& find_model(std::string_view name);

/// For messages: the makers' names, joined by "or".
std::string maker_names();

}  // namespace lidard
