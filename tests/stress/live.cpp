#include "tests/stress/live.hpp"

#include <fmt/format.h>

#include <lidard/client.hpp>

#include "tests/fuzz/audit.hpp"
#include "tests/stress/length.hpp"
#include "tests/stress/signature.hpp"

namespace lidard::test {

sim::UnitPlan signing_unit(const Sandbox& sandbox, int host, const std::string& model) {
  const LivoxModel* known = &model_named(model);
  return {.model = known,
          .serial = fmt::format("SIMULATED00{:03}1", host),
          .address = sandbox.address(host),
          .announce_to = sandbox.address(1),
          .edit_points = [known](Bytes& bytes) { sign_points(bytes, *known); },
          .head_start = host * 38'090us,
          .seed = static_cast<std::uint64_t>(host)};
}

std::string name_of(const sim::UnitPlan& unit) {
  return fmt::format("s{}", unit.address.octets[3]);
}

std::string entry_for(const sim::UnitPlan& unit) {
  const bool has_serial = unit.model->generation == Generation::first && !unit.send_to;
  return fmt::format("[[sensor]]\nname = '{}'\nmodel = '{}'\n{} = '{}'\n", name_of(unit),
                     unit.model->name, has_serial ? "serial" : "address",
                     has_serial ? unit.serial : to_string(unit.address));
}

Witness::Witness(const Sandbox& sandbox, const std::string& stream, Points points) {
  const auto watch = [this, points](const std::stop_token& token, Reader reader) {
    Frame frame;
    Tally tally;
    TimeOrder order;
    while (!token.stop_requested()) {
      if (reader.read(frame, 50ms) != Status::ok) {
        continue;
      }
      const lidard_frame_header& header = frame.header();
      if (order.last && !frame.restarted()) {
        promise(header.sequence == order.last->sequence + 1 + frame.missed(),
                "each missed frame is counted");
      }
      if (frame.restarted() || frame.missed() > 0) {
        order.last.reset();
        order.reached.clear();
      }
      order.add(header);
      check_sections(frame);
      if (points == Points::as_sent) {
        check_signatures(frame);
      }
      const bool was_told = frame.missed() + header.dropped_frames > 0;
      tally = {
          tally.frames + 1,
          tally.missed + frame.missed(),
          tally.restarts + (frame.restarted() ? 1 : 0),
          tally.epochs + (header.flags & LIDARD_FRAME_NEW_EPOCH),
          tally.datagrams + header.datagrams,
          tally.lost + header.lost_datagrams,
          header.total_datagrams,
          tally.missed_datagrams +
              (was_told ? header.total_datagrams - header.datagrams - tally.total_datagrams : 0),
          tally.flags | header.flags};
      tally_.set(tally);
    }
  };
  thread_ = std::jthread([watch, stream, reader = Reader(stream, sandbox.instance())](
                             const std::stop_token& token) mutable {
    EXPECT_NO_THROW(watch(token, std::move(reader))) << stream;
  });
}

bool Witness::sees_frames(std::uint64_t count) const {
  const std::uint64_t wanted = tally().frames + count;
  return eventually([&] { return tally().frames >= wanted || testing::Test::HasFailure(); }) &&
         tally().frames >= wanted;
}

void expect_flat(const Footprint& before, pid_t pid, double spare_mib) {
  // A descriptor may be open for a moment.
  Footprint now(pid);
  eventually(
      [&] {
        now = Footprint(pid);
        return now.descriptors <= before.descriptors && now.threads <= before.threads;
      },
      10s);
  fmt::print("from {:.1f} MiB, {} descriptors and {} threads to {:.1f}, {} and {}\n",
             before.resident_mib, before.descriptors, before.threads, now.resident_mib,
             now.descriptors, now.threads);
  EXPECT_LE(now.descriptors, before.descriptors);
  EXPECT_LE(now.threads, before.threads);
  EXPECT_TRUE(is_sanitized || now.resident_mib <= before.resident_mib + spare_mib);
}

std::uint64_t total_in(const std::string& log, const std::string& stream, Count count) {
  const std::size_t start = log.rfind(' ' + stream + ": in total");
  const std::string line = log.substr(start, log.find('\n', start) - start);
  const std::string key = fmt::format(" {}=", name_of(count));
  const std::size_t at = line.find(key);
  return at == std::string::npos ? 0 : std::stoull(line.substr(at + key.size()));
}

std::uint64_t dropped_in(const std::string& log, const std::string& stream) {
  std::uint64_t sum = 0;
  for (const Count count : {Count::late, Count::stray, Count::surplus, Count::socket_overflow}) {
    sum += total_in(log, stream, count);
  }
  return sum;
}

std::size_t count_of(const std::string& part, const std::string& text) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos; ++at) {
    ++count;
  }
  return count;
}

}  // namespace lidard::test
