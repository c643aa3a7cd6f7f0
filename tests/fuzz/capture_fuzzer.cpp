// Files in pcap, pcapng, LVX and LVX2, plain and compressed, and their datagrams on into frames.
#include "daemon/capture/capture.hpp"
#include "daemon/capture/description.hpp"
#include "daemon/capture/packet.hpp"
#include "shm_protocol/names.hpp"
#include "tests/fuzz/audit.hpp"
#include "tests/fuzz/fuzzers.hpp"
#include "tests/fuzz/memory_file.hpp"
#include "tests/support/capture_files.hpp"

namespace lidard::test {
namespace {

void run_capture(ByteSpan input) {
  const MemoryFile file(input);
  try {
    Capture capture({file.path()});
    const StoredUnits& units = capture.units();
    StreamPlan plan{.recipe = {.period = 10ms, .window = 10ms}};
    for (const UnitFacts& unit : std::span(units).first(std::min(units.size(), 2UL))) {
      plan.sources.push_back(
          {point_stream_name(unit.name()), unit.stored_pose.value(), unit.model});
    }
    plan.sources.resize(std::max(plan.sources.size(), 1UL));
    Audit audit(plan);
    while (const auto record = capture.next()) {
      audit.push(record->packet, record->arrival);
    }
    audit.finish();
    promise(capture.progress() <= 1, "progress ends at 1");
    throw capture.no_data_error(Senders(std::make_shared<Counters>()));
  } catch (const std::runtime_error& error) {
    promise(std::string_view(error.what()).contains(file.path()), "an error names the file");
  }
}

std::vector<Bytes> capture_seeds() {
  const Pose pose{0.1, -0.2, 0.3, 10, 20, 30};
  const Traffic first = simulate({.model = &model_named("Mid-40")}, 6ms);
  const Traffic second = simulate({.model = &model_named("Mid-360")}, 5ms);
  std::vector<Bytes> seeds{
      bytes_of(lvx_file(Lvx::v1_0, {{"ONE", 1, pose, first}})),
      bytes_of(lvx_file(Lvx::v1_1, {{"ONE", 7, pose, simulate({}, 3ms)}, {"TWO", 1, {}, first}})),
      bytes_of(lvx_file(Lvx::v2, {{"ONE", 9, pose, second}}))};
  const Endpoint from{{{10, 0, 0, 9}}};
  const Bytes description = encode_description({{{.sender = {from.address}, .stored_pose = pose}}});
  const Bytes ipv4{8, 0};
  for (const auto& [container, link, head] :
       {std::tuple(&pcap, 101, Bytes()),
        {&big_endian_pcap, 113, Bytes(14) + ipv4},
        {&pcapng, 276, ipv4 + Bytes(18)},
        {&pcap, 1, Bytes(12) + Bytes{0x81, 0, 0, 5} + ipv4}}) {
    std::vector<Bytes> packets{head + wrap_udp({.payload = description})};
    for (const Sent& sent : link < 200 ? first : second) {
      packets.push_back(head +
                        wrap_udp({.from = from, .payload = sent.bytes, .is_recorded = true}));
    }
    std::swap(packets[0], packets[link == 1 ? 2 : 0]);  // As a piece of a recording begins.
    seeds.push_back(container(link, packets));
  }
  seeds.push_back(gzip(seeds.back()));
  seeds.push_back(zstd(seeds.front()));
  return seeds;
}

}  // namespace

const Fuzzer capture_fuzzer{"captures", run_capture, capture_seeds};

}  // namespace lidard::test
