#include <gmock/gmock.h>

#include <ranges>

#include "daemon/health/frame_watch.hpp"
#include "daemon/pipeline/device_trial.hpp"
#include "daemon/service/device_keeper.hpp"
#include "daemon/service/ring_maker.hpp"
#include "kernels/device_choice.hpp"
#include "tests/support/cloud.hpp"
#include "tests/support/sandbox.hpp"
#include "tests/support/test_feed.hpp"

namespace lidard::test {
namespace {

using Kind = DeviceOffer::Kind;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// Passes for a GPU. It runs the host's kernels, and then calls a hook with the output.
class FakeGpu final : public HostDevice {
 public:
  using Hook = std::function<void(const kernel::Pass&, Buffer& output)>;
  explicit FakeGpu(Hook hook = [](const kernel::Pass&, Buffer&) {}) : hook_(std::move(hook)) {}

  const std::string& name() const override { return name_; }
  bool is_host() const override { return false; }
  std::unique_ptr<Device> twin() const override { return std::make_unique<FakeGpu>(hook_); }

 private:
  void run_compaction(std::string_view kernel, const Arguments& arguments,
                      kernel::Pass pass) override {
    HostDevice::run_compaction(kernel, arguments, pass);
    hook_(pass, arguments.out);
  }

  std::string name_ = "fake";
  Hook hook_;
};

const DeviceOffer good_gpu{Kind::gpu, "Good GPU", [] { return std::make_unique<FakeGpu>(); }};
const DeviceOffer wrong_gpu{
    Kind::gpu, "Wrong GPU", [] {
      return std::make_unique<FakeGpu>(
          [](const kernel::Pass&, Buffer& out) { out.memory()[4002] ^= std::byte{0x40}; });
    }};
const DeviceOffer other{Kind::other_opencl, "PoCL", good_gpu.open};
const DeviceOffer host{Kind::host, "host", make_host_device};

TEST(DeviceChoice, AutoTakesAGpuAndOtherwiseTheHost) {
  EXPECT_FALSE(choose_device("auto", {good_gpu, other, host}).device->is_host());
  EXPECT_TRUE(choose_device("auto", {other, host}).device->is_host());
  EXPECT_FALSE(choose_device("opencl", {other, host}).device->is_host());
  EXPECT_FALSE(choose_device("pocl", {other, host}).device->is_host());
}

TEST(DeviceChoice, AGpuThatComputesWronglyIsPassedOver) {
  const ChosenDevice chosen = choose_device("auto", {wrong_gpu, host}, test_device);
  EXPECT_TRUE(chosen.device->is_host());
  EXPECT_THAT(chosen.failures, ElementsAre(HasSubstr("Wrong GPU: the self-test")));
}

TEST(DeviceChoice, AGpuThatGetsALaterStageWrongIsPassedOver) {
  const DeviceOffer loses_a_voxel{
      Kind::gpu, "Lossy GPU", [] {
        return std::make_unique<FakeGpu>([](const kernel::Pass& pass, Buffer& out) {
          // Only the voxel grid leaves its tally behind a frame's table.
          out.memory()[pass.tally_at] &= std::byte(pass.tally_at > 256 ? 0 : 0xFF);
        });
      }};
  const ChosenDevice chosen = choose_device("auto", {loses_a_voxel, good_gpu}, test_device);
  EXPECT_THAT(chosen.failures, ElementsAre(HasSubstr("Lossy GPU: in the self-test of the stages")));
}

TEST(DeviceChoice, AWishThatCannotBeMetSaysWhatThereIs) {
  EXPECT_THAT([] { choose_device("gpu", {other, host}); },
              ThrowsMessage<std::runtime_error>(HasSubstr("PoCL, host")));
  EXPECT_THAT([] { choose_device("gpu", {wrong_gpu, host}, test_device); },
              ThrowsMessage<std::runtime_error>(HasSubstr("self-test")));
}

/// A sensor's real rings behind a device that is not the host.
struct Streams {
  explicit Streams(FakeGpu::Hook hook, const Pose& pose = {}, const Recipe& recipe = {})
      : Streams(std::make_unique<FakeGpu>(std::move(hook)), pose, recipe) {}
  explicit Streams(std::unique_ptr<Device> device, const Pose& pose = {}, const Recipe& recipe = {})
      : compute(std::move(device)) {
    outputs.points = {
        open({StreamSpec::Kind::own, "front", 0, {{"front", pose}}, counters, recipe}).points};
    outputs.imus["front"] =
        open({StreamSpec::Kind::imu, "front.imu", 1, {{"front", pose}}, counters}).imu;
    rewire();
  }

  Ring open(const StreamSpec& spec) {
    const Ring ring = RingMaker{sandbox.instance(), compute, retired, false}.make(spec);
    ring.sink->reveal();
    return ring;
  }

  void rewire() {
    Wiring wiring{.imu = outputs.imus.at("front")};
    for (const std::shared_ptr<Stream>& stream : outputs.points) {
      wiring.outputs.push_back(stream->input(0));
    }
    feed.rewire(wiring);
  }

  /// Adds a stream of the same sensor, with vitals of its own.
  std::shared_ptr<StreamVitals> add(const std::string& name, const Recipe& recipe) {
    const auto vitals = std::make_shared<StreamVitals>();
    outputs.points.push_back(
        open({StreamSpec::Kind::configured, name, 2, {{"front"}}, vitals, recipe}).points);
    rewire();
    return vitals;
  }

  void play(std::span<const Sent> traffic) {
    for (const Sent& sent : traffic) {
      feed.push(sent.bytes, {sent.time, sent.time});
    }
  }

  /// Also tells the stream when a frame is about to close, and lets `between` run after that.
  void play_with_notice(const Traffic& traffic, const std::function<void()>& between) {
    for (const Sent& sent : traffic) {
      feed.push(sent.bytes, {sent.time, sent.time});
      feed.advance(sent.time);
      between();
    }
  }

  Sandbox sandbox;
  std::shared_ptr<Vitals> counters = std::make_shared<Vitals>();
  RetiredRings retired;
  Compute compute;
  Outputs outputs;
  SensorFeed feed{{}, counters};
  Reader points{"front", sandbox.instance()};
  Reader imu{"front.imu", sandbox.instance()};
};

TEST(DeviceFaults, AfterAnErrorTheHostRedoesTheFrameAndGoesOn) {
  int chains = 0;
  Streams streams([&](const kernel::Pass&, Buffer& output) {
    if (++chains == 2) {
      std::ranges::fill(output.memory(), std::byte{0xEE});
      throw std::runtime_error("fell off the bus");
    }
  });
  const Traffic traffic = exact_traffic(2, 750);
  streams.play(traffic);
  const Clouds frames = read_clouds(streams.points, 3);
  EXPECT_EQ(difference(joined(frames), decode_plainly(traffic)), "");
  EXPECT_THAT(each(frames, &lidard_frame_header::flags),
              ElementsAre(LIDARD_FRAME_OPENCL | LIDARD_FRAME_NEW_EPOCH, 0, 0));
  EXPECT_EQ(streams.counters->device_failure.get(), "fell off the bus");
}

TEST(DeviceFaults, AWindowThatWasOnTheFailedDeviceFillsAgain) {
  int chains = 0;
  Streams streams(
      [&](const kernel::Pass&, Buffer&) {
        if (++chains == 3) {
          throw std::runtime_error("fell off the bus");
        }
      },
      {}, {.window = 200ms});
  const Traffic traffic = exact_traffic(2, 1000);
  streams.play(traffic);
  const Clouds frames = read_clouds(streams.points, 4);
  EXPECT_THAT(each(frames, &lidard_frame_header::datagrams), ElementsAre(250, 500, 250, 500));
  EXPECT_EQ(frames.at(2).header.flags, LIDARD_FRAME_PARTIAL);
  EXPECT_EQ(difference(frames.at(3).points, decode_plainly({traffic.begin() + 500, traffic.end()})),
            "");
}

TEST(DeviceFaults, AStallDropsCountedFramesAndHoldsUpNoImuSample) {
  std::mutex gate;
  Streams streams([&](const kernel::Pass&, Buffer&) { const std::scoped_lock wait(gate); });
  const Traffic traffic = simulate({}, 850ms);
  const auto resume = std::ranges::find_if(traffic, [](const Sent& s) { return s.time > 750ms; });
  {
    const std::scoped_lock stall(gate);
    streams.play({traffic.begin(), resume});
    EXPECT_EQ(read_clouds(streams.imu, 150).size(), 150);
    EXPECT_EQ((*streams.counters)[Count::dropped_frames], 3);
  }
  streams.compute.drain();
  streams.play({resume, traffic.end()});
  EXPECT_THAT(each(read_clouds(streams.points, 5), &lidard_frame_header::dropped_frames),
              ElementsAre(0, 0, 0, 0, 3));
}

TEST(DeviceFaults, AnErrorInOneStreamLeavesTheOthersOnTheDevice) {
  // Only a window puts a frame's points behind others.
  Streams streams([](const kernel::Pass& pass, Buffer&) {
    if (pass.first_output > 0) {
      throw std::logic_error("out of resources");
    }
  });
  const auto failing = streams.add("long", {.window = 200ms});
  Reader reader("long", streams.sandbox.instance());
  streams.play(exact_traffic(2, 750));
  const auto on_device = [](const Clouds& frames) {
    return std::ranges::count_if(
        frames, [](const Cloud& frame) { return (frame.header.flags & LIDARD_FRAME_OPENCL) != 0; });
  };
  EXPECT_EQ(on_device(read_clouds(reader, 3)), 1);
  EXPECT_EQ(on_device(read_clouds(streams.points, 3)), 3);
  EXPECT_EQ(failing->device_failure.get(), "out of resources");
  EXPECT_EQ(streams.counters->device_failure.get(), "");
}

TEST(DeviceFaults, AFrameThatTheHostCannotMakeIsReportedAndCostsNoOtherFrame) {
  for (const Recipe& recipe : {Recipe{}, Recipe{.voxel = VoxelGrid{0.1}}}) {
    Compute compute(make_host_device());
    const auto vitals = std::make_shared<Vitals>();
    const StreamPlan plan{recipe, Sources(1)};
    std::vector<lidard_frame_header> headers;
    int calls = 0;
    const auto sink =
        std::make_shared<CallingSink>(plan.frame_bytes(), [&](const FrameView& frame) {
          if (++calls == 2) {
            throw std::length_error("no memory");
          }
          headers.push_back(frame.header());
        });
    SensorFeed feed({nullptr, {Stream::make({plan, compute, sink, vitals})->input(0)}}, vitals);
    for (const Sent& sent : exact_traffic(2, 750)) {
      feed.push(sent.bytes, {sent.time, sent.time});
    }
    compute.drain();
    ASSERT_EQ(headers.size(), 2);
    EXPECT_EQ(headers[1].dropped_frames, 1);
    EXPECT_EQ(headers[1].total_datagrams, 750);
    std::vector<Problem> problems;
    FrameWatch(Count::lost).look(*vitals, problems, steady_now());
    EXPECT_THAT(problems, ElementsAre(testing::Field(&Problem::text, HasSubstr("no memory"))));
  }
}

TEST(DeviceFaults, ALightStreamDoesNotWaitForAHeavyOne) {
  std::mutex gate;
  // A voxel grid's rows are of 128 points, so it has fewer of them than a frame has datagrams.
  Streams streams([&](const kernel::Pass& pass, Buffer&) {
    if (pass.end_row < 250) {
      const std::scoped_lock wait(gate);
    }
  });
  const auto heavy = streams.add("heavy", {.voxel = VoxelGrid{0.1}});
  streams.add("light", {.window = 200ms});
  Reader light("light", streams.sandbox.instance());
  const std::scoped_lock stall(gate);
  const Traffic traffic = exact_traffic(2, 2500);
  for (const auto frame : std::span(traffic) | std::views::chunk(250)) {
    streams.play(frame);
    EXPECT_EQ(read_clouds(light, 1).size() + read_clouds(streams.points, 1).size(), 2);
  }
  EXPECT_EQ((*heavy)[Count::dropped_frames], 6);
}

TEST(DeviceFaults, AStreamKeepsItsRingWhenTheDeviceIsReplaced) {
  Streams streams(make_host_device());
  const Traffic traffic = exact_traffic(2, 1250);
  const auto play = [&](std::ptrdiff_t from, std::ptrdiff_t to) {
    streams.play_with_notice({traffic.begin() + from, traffic.begin() + to},
                             [&] { streams.compute.drain(); });
  };
  play(0, 400);
  streams.compute.replace_device(std::make_unique<FakeGpu>());
  play(400, 995);
  streams.compute.replace_device(make_host_device());
  play(995, 1250);
  const Clouds frames = read_clouds(streams.points, 5);
  EXPECT_EQ(difference(joined(frames), decode_plainly(traffic)), "");
  EXPECT_THAT(each(frames, &lidard_frame_header::flags),
              ElementsAre(LIDARD_FRAME_NEW_EPOCH, 0, LIDARD_FRAME_OPENCL, LIDARD_FRAME_OPENCL, 0));
}

TEST(DeviceFaults, ADeviceThatDoesNotOpenLeavesNoHangMarker) {
  const Sandbox sandbox;
  HangMarker marker(sandbox.path("").c_str());
  DeviceKeeper keeper(marker);
  std::vector<Problem> problems;
  {
    const DeviceKeeper::Opening opening = keeper.begin_opening("typo");
    keeper.look(steady_now(), problems);
    EXPECT_TRUE(std::filesystem::exists(sandbox.path("device-hung")));
  }
  keeper.look(steady_now(), problems);
  EXPECT_FALSE(std::filesystem::exists(sandbox.path("device-hung")));
  EXPECT_EQ(keeper.begin_opening("gpu").wish, "gpu");
}

TEST(EarlyCollation, TheDeviceDoesMostOfAFrameAndIsNotNeededOnceItCloses) {
  std::vector<std::uint32_t> rows;
  Streams streams([&](const kernel::Pass& pass, Buffer&) { rows.push_back(pass.end_row); });
  streams.play_with_notice(exact_traffic(2, 750), [&] { streams.compute.drain(); });
  // No frame precedes the first, so it is not known to be the next.
  EXPECT_THAT(rows, ElementsAre(250, 240, 240));
  EXPECT_THAT(each(read_clouds(streams.points, 3), &lidard_frame_header::datagrams),
              ElementsAre(250, 250, 250));
}

TEST(EarlyCollation, TheFramesOfARealDeviceAreThoseOfTheHost) {
  const Recipe recipe{.filters = {.range_m = {0.5, 15}}};
  for (const Traffic& traffic : {exact_traffic(2, 750), exact_traffic(7, 2400)}) {
    Streams streams(choose_device(device_names().back()).device, {.yaw_deg = 30}, recipe);
    streams.play_with_notice(traffic, [&] { streams.compute.drain(); });
    const Clouds frames = read_clouds(streams.points, 3);
    TestFeed on_host({recipe, {{"front", {.yaw_deg = 30}}}});
    const Clouds expected = on_host.play_all(traffic);
    EXPECT_EQ(difference(joined(frames), joined(expected)), "");
    EXPECT_EQ(each(frames, &lidard_frame_header::filtered_points),
              each(expected, &lidard_frame_header::filtered_points));
    EXPECT_GT(frames.at(2).header.filtered_points, 0);
    EXPECT_EQ(frames.at(2).header.flags, LIDARD_FRAME_OPENCL);
  }
}

TEST(EarlyCollation, AFrameThatClosesWhileTheDeviceIsAtItWaitsForIt) {
  std::mutex gate;
  Streams streams([&](const kernel::Pass&, Buffer&) { const std::scoped_lock wait(gate); });
  const Traffic traffic = exact_traffic(2, 750);
  streams.play({traffic.begin(), 250});
  streams.compute.drain();
  {
    const std::scoped_lock stall(gate);
    streams.play_with_notice({traffic.begin() + 250, traffic.end()}, [] {});
    EXPECT_EQ((*streams.counters)[Count::frames], 1);
  }
  EXPECT_EQ(difference(joined(read_clouds(streams.points, 3)), decode_plainly(traffic)), "");
}

TEST(EarlyCollation, AfterAnErrorTheHostBeginsTheFrameAnew) {
  Streams streams([&](const kernel::Pass& pass, Buffer& output) {
    if (pass.end_row < 250) {
      std::ranges::fill(output.memory(), std::byte{0xEE});
      throw std::runtime_error("fell off the bus");
    }
  });
  const Traffic traffic = exact_traffic(2, 750);
  streams.play_with_notice(traffic, [&] { streams.compute.drain(); });
  EXPECT_EQ(difference(joined(read_clouds(streams.points, 3)), decode_plainly(traffic)), "");
  EXPECT_EQ(streams.counters->device_failure.get(), "fell off the bus");
}

TEST(ImuStream, TheFeedKnowsWhetherAnyoneReadsIt) {
  Streams streams([](const kernel::Pass&, Buffer&) {});
  streams.play(exact_traffic(2, 1));
  EXPECT_FALSE(streams.feed.look_for_imu_readers());
  {
    const Reader reader("front.imu", streams.sandbox.instance());
    EXPECT_TRUE(streams.feed.look_for_imu_readers());
  }
  EXPECT_FALSE(streams.feed.look_for_imu_readers());
}

TEST(ImuStream, SamplesAreInSiUnitsAndTurnWithThePoints) {
  Streams streams([](const kernel::Pass&, Buffer&) {}, {.roll_deg = 180});
  Bytes sample{5, 1, 1, 0, 0, 0, 0, 0, 0, gen1::imu_type};
  append(sample, std::int64_t{77}, 0.1F, 0.2F, 0.3F, 0.0F, 0.0F, -1.0F);
  streams.play(Traffic{{0s, sample}});
  Frame frame;
  ASSERT_EQ(streams.imu.read(frame, 0s), Status::ok);
  const auto expect = [&](const char* name, const std::vector<float>& values) {
    const auto section = frame.section<float>(name);
    EXPECT_THAT(std::vector(section.begin(), section.end()),
                testing::Pointwise(testing::FloatNear(1e-6F), values));
  };
  expect("angular_velocity", {0.1F, -0.2F, -0.3F});
  expect("linear_acceleration", {0, 0, 9.80665F});
  EXPECT_EQ(frame.header().start_sensor_ns, 77);
}

TEST(DeviceFaults, AfterAHangTheNextRunTakesTheHostAndTheOneAfterTriesAgain) {
  const Sandbox sandbox;
  const auto open = [](DeviceKeeper& keeper) {
    DeviceKeeper::Opening opening = keeper.begin_opening("gpu");
    opening.device = choose_device(opening.wish, {good_gpu, host}).device;
    keeper.adopt(std::move(opening));
    return keeper.compute().device_name();
  };
  const auto next_runs_device = [&] {
    HangMarker marker(sandbox.path("").c_str());
    DeviceKeeper keeper(marker);
    return open(keeper);
  };
  HangMarker marker(sandbox.path("").c_str());
  DeviceKeeper keeper(marker);
  open(keeper);
  std::mutex gate;
  {
    const std::scoped_lock hang(gate);
    keeper.compute().shared_lane()->post([&] { const std::scoped_lock wait(gate); });
    ASSERT_TRUE(eventually([&] { return keeper.compute().busy_since() != never; }));
    std::vector<Problem> problems;
    EXPECT_FALSE(keeper.look(keeper.compute().busy_since() + 500ms, problems));
    EXPECT_TRUE(keeper.look(keeper.compute().busy_since() + 5s, problems));
    EXPECT_THAT(problems, ElementsAre(testing::Field(&Problem::name, "device stuck")));
    EXPECT_EQ(next_runs_device(), "host");
    EXPECT_EQ(next_runs_device(), "fake");
  }
  keeper.compute().drain();
}

}  // namespace
}  // namespace lidard::test
