#include "daemon/capture/capture.hpp"

#include <fmt/format.h>

namespace lidard {
namespace {

/// Collects the units of a capture, each name once.
class Census {
 public:
  explicit Census(const Capture& capture)
      : capture_(capture),
        senders_(counters_, [this](const UnitFacts& unit) { return hear(unit); }) {
    list(capture.units());
  }

  Senders& senders() { return senders_; }

  void list(const StoredUnits& units) {
    for (const UnitFacts& unit : units) {
      add(listed_, unit);
    }
  }

  StoredUnits finish() {
    capture_.finish(senders_);
    std::ranges::sort(heard_, {}, &UnitFacts::name);
    list(heard_);
    return listed_;
  }

 private:
  std::shared_ptr<SensorFeed> hear(const UnitFacts& unit) {
    if (capture_.units().find(unit.sender) == nullptr) {
      add(heard_, unit);
    }
    return std::make_shared<SensorFeed>(Wiring{}, counters_);
  }

  void add(StoredUnits& to, const UnitFacts& unit) const {
    if (!to.has_name(unit.name())) {
      to.push_back(unit);
    }
    if (to.size() > max_listed_units) {
      throw std::runtime_error(
          fmt::format("{} has more than {} sensors", capture_.name(), max_listed_units));
    }
  }

  const Capture& capture_;
  std::shared_ptr<Vitals> counters_ = std::make_shared<Vitals>();
  Senders senders_;
  StoredUnits listed_, heard_;
};

}  // namespace

Capture::Capture(std::vector<std::string> paths) : paths_(std::move(paths)), files_(paths_) {
  lists_.advance(files_);
}

void Capture::rewind() {
  files_ = CaptureFiles(paths_);
  has_given_record_ = false;
  clock_.restart();
}

std::optional<Capture::Record> Capture::next() {
  if (has_given_record_) {
    files_.pop();
  }
  lists_.advance(files_);
  has_given_record_ = files_.peek() != nullptr;
  if (!has_given_record_) {
    return std::nullopt;
  }
  const CaptureClock::Moment moment = clock_.place(files_);
  const UdpPacket& packet = files_.peek()->packet;
  return Record{moment, packet, lists_.take_changes(packet)};
}

void Capture::push(const Record& record, Senders& senders) {
  senders.expect_newcomer(never);  // Nothing in a file says that a sensor is about to start.
  if (record.follows_break) {
    senders.finish_feeds();
  }
  for (const UnitFacts& unit : record.changed) {
    senders.forget(unit);
  }
  senders.push(record.packet, record.arrival);
}

void Capture::finish(Senders& senders) const {
  senders.admit_last([this](const Sender& sender) { return units().find(sender) != nullptr; });
  senders.finish();
}

StoredUnits Capture::first_units(Nanos length) {
  if (!units().empty()) {
    return units();  // Any other unit's list may be still to come.
  }
  Census census(*this);
  const CaptureFiles::Record* record = files_.peek();
  const Nanos start = record ? record->time : 0ns;
  for (std::size_t ahead = 1; record && abs(record->time - start) < length;
       record = files_.peek(ahead++)) {
    census.senders().push(record->packet, {record->time, record->time});
  }
  return census.finish();
}

StoredUnits Capture::all_units() {
  if (!std::ranges::all_of(paths_, can_read_again)) {
    return first_units(1s);
  }
  Capture again(paths_);
  Census census(again);
  while (const std::optional<Record> record = again.next()) {
    census.list(record->changed);
    push(*record, census.senders());
  }
  return census.finish();
}

std::vector<std::string> Capture::warnings(const Senders& senders) const {
  std::vector<std::string> all = files_.warnings();
  std::ranges::copy(lists_.warnings(name()), std::back_inserter(all));
  if (const std::string jumps = clock_.describe_jumps(); !jumps.empty()) {
    all.push_back(fmt::format("the times in {} {}; a new epoch begins at a jump", name(), jumps));
  }
  if (senders.unproven_datagrams() > 0) {
    all.push_back(
        fmt::format("dropped {} datagrams whose senders are not taken for sensors, as they sent "
                    "too few in a row",
                    senders.unproven_datagrams()));
  }
  // What is too short or of another version is other traffic.
  if (const std::string rejects =
          describe_growth(senders.counters().snapshot(), {}, Count::unknown_type);
      !rejects.empty()) {
    all.push_back(fmt::format("dropped malformed {} datagrams: {}", maker_names(), rejects));
  }
  return all;
}

std::string Capture::error() const { return fmt::format("{}", fmt::join(files_.errors(), "; ")); }

std::runtime_error Capture::no_data_error(const Senders& senders) const {
  std::vector<std::string> causes{
      senders.counters()[Count::stranger] > 0
          ? fmt::format("{} has {} data, but none of a chosen sensor", name(), maker_names())
          : fmt::format("{} has no {} point data in its {} packets", name(), maker_names(),
                        files_.packets())};
  std::ranges::copy(warnings(senders), std::back_inserter(causes));
  std::ranges::copy(files_.errors(), std::back_inserter(causes));
  return std::runtime_error(fmt::format("{}", fmt::join(causes, "; ")));
}

}  // namespace lidard
