#pragma once

#include "daemon/assembly/senders.hpp"
#include "daemon/capture/capture_clock.hpp"
#include "daemon/capture/unit_lists.hpp"

namespace lidard {

/// One or more files as one run of datagrams, with a steady clock and with the names and poses that
/// hold for each. `convert` and `--replay` both read this.
class Capture {
 public:
  struct Record : CaptureClock::Moment {
    UdpPacket packet;  ///< Valid until the next call of `next`.
    /// The units that a list has just added, changed or dropped.
    StoredUnits changed;
  };

  /// Throws if one of the files cannot be opened, or if none is a capture.
  explicit Capture(std::vector<std::string> paths);

  /// Nothing at the end.
  std::optional<Record> next();

  /// Starts again, after a break.
  void rewind();

  /// Gives a record to `senders`, and first ends the frames that cannot go on across it.
  static void push(const Record& record, Senders& senders);
  /// Gives out all that `senders` holds, as at the end.
  void finish(Senders& senders) const;

  /// As they stand for the last record, or at first for the first.
  const StoredUnits& units() const { return lists_.units(); }

  /// Before the first record: the listed units, or else those that send at the start, by name.
  StoredUnits first_units(Nanos length);
  /// The same, from all of the files: each listed unit, and then each other. Of a pipe, the first
  /// ones.
  StoredUnits all_units();

  const std::string& name() const { return files_.name(); }
  double progress() const { return files_.progress(); }

  /// What was wrong so far. `senders` has counted what became no sensor's data.
  std::vector<std::string> warnings(const Senders& senders) const;

  /// Why some of the data could not be read, though it may be there; or empty.
  std::string error() const;

  /// The error for a capture that gave no points.
  std::runtime_error no_data_error(const Senders& senders) const;

 private:
  std::vector<std::string> paths_;
  CaptureFiles files_;
  UnitLists lists_;
  CaptureClock clock_;
  bool has_given_record_ = false;
};

}  // namespace lidard
