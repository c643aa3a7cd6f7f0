// Data datagrams of both generations, through the assembler and every stage on the host. An input
// is a script, so that a few bytes can ask for many frames.
#include <bitset>

#include "daemon/drivers/livox/gen1_data.hpp"
#include "daemon/drivers/livox/gen2_data.hpp"
#include "tests/fuzz/audit.hpp"
#include "tests/fuzz/fuzzers.hpp"
#include "tests/support/traffic.hpp"

namespace lidard::test {
namespace {

StreamPlan chosen_stream(Choices& choices) {
  const auto period = choices.among<Nanos>({10ms, 10ms, 33'333'333ns, 100ms});
  const std::bitset<8> stages = choices.byte();
  StreamPlan plan{{.period = period,
                   .window = period * choices.among({2, 2, 3, 6}) / 2,
                   .deskew = stages[0],
                   .datagram_reflectivity = stages[1]}};
  Recipe& recipe = plan.recipe;
  if (stages[2]) {
    recipe.filters = {.range_m = {0.1, 1e4},
                      .azimuth_deg = {100, 80},
                      .returns = {1, 3},
                      .dropped_noise = {"dust"},
                      .drop_boxes = {{Bounds{0, 1}}}};
  }
  recipe.scan = stages[3] ? std::optional(PlanarScan{.bearings = 7}) : std::nullopt;
  recipe.voxel =
      stages[4] ? std::optional(VoxelGrid{choices.among({0.1, 1e-6, 1e3})}) : std::nullopt;
  recipe.mesh = stages[5] ? std::optional(MeshCut{choices.among({3.0, 0.05, 30.0})}) : std::nullopt;
  if (stages[6]) {
    recipe.camera = {.lens = {{13, 9}, 8, 8, 6, 4}, .takes_images = false};
  }
  for (int left = stages[7] ? 3 : 1; left > 0; --left) {
    const std::size_t model = choices.below(2 * all_models.size());
    plan.sources.push_back({.pose = {.z_m = left - 1.0, .yaw_deg = 40 * (left - 1.0)},
                            .model = model < all_models.size() ? &all_models.at(model) : nullptr});
  }
  return plan;
}

/// Makes well-formed datagrams, whatever it is told.
struct Forger {
  Bytes make(bool is_imu) {
    const gen1::DataType& type = gen1::data_types.at(is_imu ? gen1::imu_type : data_type);
    gen2::DataHeader head = header;
    head.data_type = is_imu ? std::uint8_t{gen2::imu_type} : head.data_type;
    head.samples = is_imu ? 1 : head.samples;
    head.stamp = stamp;
    head.time_type = time_type;
    const std::size_t size =
        is_gen2 ? std::size_t{head.samples} * gen2::sample_formats.at(head.data_type % 16).bytes
                : std::size_t{type.firing_bytes} * type.firings;
    Bytes samples(size);
    for (std::size_t at = 0; at < size; ++at) {
      const std::size_t lane = at % values.size();
      samples[at] = values[lane] += steps[lane];
    }
    Bytes bytes = is_gen2 ? gen2::encode_data(head, samples, false)
                          : pack(gen1::data_version, std::array<std::uint8_t, 3>{1, 1, 0}, status,
                                 time_type, is_imu ? gen1::imu_type : data_type, stamp);
    append_bytes(bytes, is_gen2 ? ByteSpan() : samples);
    return bytes;
  }

  void change_format(Choices& choices) {
    is_gen2 = choices.flag();
    data_type = choices.below(gen1::data_types.size());
    header = {.version = choices.below(2),
              .interval = choices.any<std::uint16_t>(),
              .samples = choices.below(170),
              .counter = choices.any<std::uint16_t>(),
              .data_type = choices.among<std::uint8_t>({1, 2, 3, gen2::dual_type})};
  }

  bool is_gen2 = false;
  std::uint8_t data_type = 2, time_type = 0;
  std::uint32_t status = 0;
  gen2::DataHeader header;
  std::uint64_t stamp = 20'000'000'000;
  Nanos pace = 400us;
  // Points on a wall, which is 10 m ahead.
  std::array<std::uint8_t, 14> values{0x10, 0x27}, steps{0, 0, 0, 0, 7, 0, 0, 0, 59, 0, 0, 0, 1};
};

enum Step : std::uint8_t {
  send_points,
  send_imu,
  send_raw,
  choose_sender,
  change_format,
  change_source,
  change_pace,
  change_samples,
  step_sensor,
  step_host,
  pause,
  step_count
};

void run_datagrams(ByteSpan input) {
  Choices choices(input);
  const StreamPlan plan = chosen_stream(choices);
  Audit audit(plan);
  std::array<Forger, 4> forgers;
  std::uint8_t sender = 0;
  Arrival now{1h, 1'800'000'000s};
  int budget = plan.recipe.mesh ? 60 : 400;  // Slow inputs starve the others.
  const auto send = [&](const Bytes& bytes) {
    --budget;
    audit.push({{{{10, 0, 0, sender}}}, {}, bytes}, now);
  };
  const auto wait = [&](Nanos time) { now = {now.steady + time, now.utc + time}; };
  const auto signed_time = [&](int bits) {
    const int sign = choices.flag() ? -1 : 1;
    return choices.time(bits) * sign;
  };
  while (!choices.is_spent() && budget > 0) {
    Forger& forger = forgers.at(sender);
    switch (choices.below(step_count)) {
      case send_points:
        // An Avia 2 numbers its datagrams instead of stamping them.
        for (int left = choices.below(64); left >= 0; --left, ++forger.header.counter) {
          send(forger.make(false));
          forger.stamp += forger.is_gen2 && forger.header.version == 1 ? 0 : forger.pace.count();
          wait(forger.pace);
        }
        break;
      case send_imu:
        send(forger.make(true));
        break;
      case send_raw: {
        const ByteSpan bytes = choices.bytes(choices.any<std::uint16_t>());
        send({bytes.begin(), bytes.end()});
        break;
      }
      case choose_sender:
        sender = choices.below(forgers.size());
        break;
      case change_format:
        forger.change_format(choices);
        break;
      case change_source:
        forger.time_type = choices.below(6);
        forger.status = choices.any<std::uint32_t>();
        break;
      case change_pace:
        forger.pace = choices.time(28);
        break;
      case change_samples:
        forger.values.at(choices.below(14)) = choices.byte();
        forger.steps.at(choices.below(14)) = choices.byte();
        break;
      case step_sensor:
        forger.stamp += signed_time(63).count();
        break;
      case step_host:
        now.utc = std::clamp<Nanos>(now.utc + signed_time(61), 0s, 4'000'000'000s);
        break;
      default:
        wait(choices.time(44));
    }
  }
  audit.finish();
}

std::vector<Bytes> datagram_seeds() {
  std::vector<Bytes> seeds;
  // Some spare bytes follow the stream's choices, whose number depends on its stages.
  for (const std::uint8_t stages : Bytes{0, 0x0F, 0x31, 0x60, 0x83, 0xFF}) {
    for (const Bytes& format : {Bytes{}, Bytes{change_format, 0, 8, 0, 0, 0, 0, 0, 0, 0},
                                Bytes{change_format, 1, 0, 0, 0x8E, 0x12, 96, 0, 0, 0},
                                Bytes{change_format, 1, 0, 1, 0, 0, 96, 0, 0, 3}}) {
      Bytes& seed = seeds.emplace_back(Bytes{0, stages, 0, 12, 12, 12, 12, 12, 12});
      append_bytes(seed, format);
      for (std::uint8_t round = 0; round < 6; ++round) {
        append_bytes(seed, Bytes{send_points, 11, send_imu, choose_sender,
                                 static_cast<std::uint8_t>(round / 4)});
      }
    }
  }
  for (const LivoxModel& model : all_models) {
    Bytes& seed = seeds.emplace_back(Bytes{0, 0, 0, 20});
    for (const Sent& sent : simulate({.model = &model}, 1ms)) {
      append(seed, send_raw, static_cast<std::uint16_t>(sent.bytes.size()));
      append_bytes(seed, sent.bytes);
    }
  }
  return seeds;
}

}  // namespace

const Fuzzer datagram_fuzzer{"datagrams", run_datagrams, datagram_seeds};

}  // namespace lidard::test
