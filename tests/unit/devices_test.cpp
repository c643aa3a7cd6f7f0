#include <gmock/gmock.h>

#include "daemon/pipeline/device_trial.hpp"
#include "daemon/service/device_keeper.hpp"
#include "daemon/service/rings.hpp"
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

 private:
  void run_compaction(const Compaction<void>& kernel, const Arguments& arguments,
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
  const ChosenDevice chosen = choose_device("auto", {wrong_gpu, host});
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
  const ChosenDevice chosen = choose_device("auto", {loses_a_voxel, good_gpu}, try_all_stages);
  EXPECT_THAT(chosen.failures, ElementsAre(HasSubstr("Lossy GPU: in the self-test of the stages")));
}

TEST(DeviceChoice, AWishThatCannotBeMetSaysWhatThereIs) {
  EXPECT_THAT([] { choose_device("gpu", {other, host}); },
              ThrowsMessage<std::runtime_error>(HasSubstr("PoCL, host")));
  EXPECT_THAT([] { choose_device("gpu", {wrong_gpu, host}); },
              ThrowsMessage<std::runtime_error>(HasSubstr("self-test")));
}

/// A sensor's real rings behind a device that is not the host.
struct Streams {
  explicit Streams(FakeGpu::Hook hook, const Pose& pose = {}, const Recipe& recipe = {})
      : Streams(std::make_unique<FakeGpu>(std::move(hook)), pose, recipe) {}
  explicit Streams(std::unique_ptr<Device> device, const Pose& pose = {}, const Recipe& recipe = {})
      : compute(std::move(device)) {
    Rings rings(sandbox.instance(), compute);
    rings.open_points("front", 0, {recipe, {{"front", pose}}}, {}, counters);
    rings.open_imu("front.imu", 1, pose, counters);
    feed.rewire(rings.wiring_for({"front", pose}));
  }
  ~Streams() { compute.drain(); }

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
  Compute compute;
  SensorFeed feed{{}, counters};
  Reader points{"front", sandbox.instance()};
  Reader imu{"front.imu", sandbox.instance()};
};

TEST(DeviceFaults, D8_AfterAnErrorTheHostRedoesTheFrameAndGoesOn) {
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
  EXPECT_EQ(streams.compute.failure(), "fell off the bus");
}

TEST(DeviceFaults, D8_AWindowThatWasOnTheFailedDeviceFillsAgain) {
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

TEST(DeviceFaults, D8_AStallDropsCountedFramesAndHoldsUpNoImuSample) {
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

TEST(EarlyCollation, D8_AFrameThatClosesWhileTheDeviceIsAtItWaitsForIt) {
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

TEST(EarlyCollation, D8_AfterAnErrorTheHostBeginsTheFrameAnew) {
  Streams streams([&](const kernel::Pass& pass, Buffer& output) {
    if (pass.end_row < 250) {
      std::ranges::fill(output.memory(), std::byte{0xEE});
      throw std::runtime_error("fell off the bus");
    }
  });
  const Traffic traffic = exact_traffic(2, 750);
  streams.play_with_notice(traffic, [&] { streams.compute.drain(); });
  EXPECT_EQ(difference(joined(read_clouds(streams.points, 3)), decode_plainly(traffic)), "");
  EXPECT_EQ(streams.compute.failure(), "fell off the bus");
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

TEST(DeviceFaults, D8_AfterAHangTheNextRunTakesTheHostAndTheOneAfterTriesAgain) {
  const Sandbox sandbox;
  const auto open = [](const std::string& wish) {
    return choose_device(wish, {good_gpu, host}).device;
  };
  const auto next_runs_device = [&] {
    HangMarker marker(sandbox.path("").c_str());
    return DeviceKeeper("gpu", marker, open).device_name();
  };
  HangMarker marker(sandbox.path("").c_str());
  DeviceKeeper keeper("gpu", marker, open);
  std::mutex gate;
  {
    const std::scoped_lock hang(gate);
    keeper.compute().submit(std::packaged_task<void()>([&] { const std::scoped_lock wait(gate); }));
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
