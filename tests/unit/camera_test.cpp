// The camera's config and its images. tests/python checks the kernels' values.
#include <gmock/gmock.h>
#include <unistd.h>

#include <lidard/camera.hpp>

#include "daemon/capture/image_sources.hpp"
#include "daemon/config/config.hpp"
#include "shm_protocol/names.hpp"
#include "tests/support/stage_test.hpp"

namespace lidard::test {
namespace {

using testing::HasSubstr;
using Cameras = StageTest;

INSTANTIATE_TEST_SUITE_P(On, Cameras, testing::ValuesIn(device_names()), StageTest::device_of);

TEST_P(Cameras, AWallHasItsDepthInEveryFrameOfAMergedWindow) {
  const Camera camera{
      .lens = {{37, 23}, 400, 400, 18, 2}, .pose = {5, 0, 3}, .radius = 16, .median = true};
  const Recipe recipe{.window = 200ms, .camera = camera};
  const Traffic traffic = simulate({.optics = {.noise_m = 0}}, 290ms);
  const Clouds frames = frames_of({traffic, traffic}, {recipe, Sources(2)});
  ASSERT_EQ(frames.size(), 3);
  for (const Cloud& frame : frames) {
    EXPECT_THAT(
        frame.sections.at("dense_depth"),
        testing::AllOf(testing::SizeIs(37 * 23), testing::Each(testing::DoubleNear(15, 1e-3))));
    EXPECT_FALSE(frame.sections.contains("yuv_tensor"));
  }
}

class CameraImages : public testing::Test {
 protected:
  /// Every byte of it is `value`.
  void publish(CameraPublisher& publisher, Nanos time, std::uint8_t value) const {
    const Bytes plane(8, value);
    publisher.publish({LIDARD_I420,
                       4,
                       2,
                       {plane.data(), plane.data(), plane.data()},
                       {},
                       (start + time).count()});
  }

  /// The first bytes of the older and the current image, or -1.
  std::pair<int, int> take(Nanos time) {
    const auto choice =
        source->take(camera, start, start + time, std::as_writable_bytes(std::span(current)),
                     std::as_writable_bytes(std::span(older)));
    return {choice && choice->has_older ? older[0] : -1, choice ? current[0] : -1};
  }

  Sandbox sandbox;
  Camera camera{"cam", {{4, 2}}};
  lidard_camera_options options{"cam", sandbox.instance().c_str(), 4, 2, 20};
  std::unique_ptr<ImageSource> source = open_image_ring(sandbox.instance(), camera);
  Bytes current = Bytes(12), older = Bytes(12);
  Nanos start = utc_now();
};

TEST_F(CameraImages, TheNearestIsTakenAndADroppedOneDoesNotChangeTheGap) {
  EXPECT_EQ(take(0ms), std::pair(-1, -1));
  EXPECT_EQ(source->problem(), "");
  CameraPublisher publisher(options);
  for (const std::uint8_t number : Bytes{0, 1, 2, 3, 4, 6, 7, 8}) {
    publish(publisher, 50ms * number, number);
  }
  EXPECT_EQ(take(140ms), std::pair(-1, 3));
  EXPECT_EQ(take(220ms), std::pair(0, 4));
  EXPECT_EQ(take(340ms), std::pair(3, 7));
  EXPECT_EQ(take(700ms), std::pair(-1, -1));
  EXPECT_THAT(source->problem(), HasSubstr("no image is near"));
}

TEST_F(CameraImages, Nv12WithPaddedRowsBecomesI420) {
  CameraPublisher publisher(options);
  const Bytes luma{1, 2, 3, 4, 99, 5, 6, 7, 8};
  const Bytes chroma{9, 11, 10, 12};
  lidard_image image{LIDARD_NV12, 4, 2, {luma.data(), chroma.data()}, {5}, start.count()};
  publisher.publish(image);
  take(0ms);
  EXPECT_EQ(current, (Bytes{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}));
  image.height = 4;
  EXPECT_THAT(
      [&] { publisher.publish(image); },
      testing::ThrowsMessage<Error>(HasSubstr("is 4x4, and the camera was opened for 4x2")));
}

TEST_F(CameraImages, AnotherSizeIsRefusedWithBoth) {
  source = open_image_ring(sandbox.instance(), {"cam", {{2, 4}}});
  CameraPublisher publisher(options);
  publish(publisher, 0ms, 1);
  EXPECT_EQ(take(0ms), std::pair(-1, -1));
  EXPECT_THAT(source->problem(), HasSubstr("are 4x2, and the config has 2x4"));
}

TEST_F(CameraImages, OnlyAConfiguredOwnerIsTrusted) {
  CameraPublisher publisher(options);
  publish(publisher, 0ms, 7);
  if (::chown(segment_path(segment_name(camera_instance(sandbox.instance(), "cam"), image_stream))
                  .c_str(),
              54321, 0) != 0) {
    GTEST_SKIP() << "needs root";
  }
  EXPECT_EQ(take(0ms).second, -1);
  EXPECT_THAT(source->problem(), HasSubstr("uid 54321"));
  camera.owner = 54321;
  source = open_image_ring(sandbox.instance(), camera);
  EXPECT_EQ(take(0ms).second, 7);
}

TEST(CameraConfig, ACalibrationFileIsReadAndImpossibleValuesAreNamed) {
  const Sandbox sandbox;
  write_file(
      sandbox.path("info.yaml"),
      "\xEF\xBB\xBFimage_width: 640\r\nimage_height: 480\r\ncamera_matrix:\r\n  rows: 3\r\n"
      "  data: [500., 0., 321.5,\r\n    0., 501, 240, 0, 0, 1]\r\ndistortion_model: plumb_bob\r\n"
      "distortion_coefficients:\r\n  data: [-0.1, 1e-2, 0, 0, 0.003]\r\n");
  write_file(sandbox.path("fov.yaml"), "k: [1, 0, 1, 0, 1, 1, 0, 0, 1]\ndistortion_model: fov");
  const auto parse = [&](const std::string& keys) {
    return parse_config("[[camera]]\n" + keys, sandbox.path("a.toml"));
  };
  EXPECT_EQ(parse("calibration = 'info.yaml'").cameras.at(0).lens,
            (Lens{{640, 480}, 500, 501, 321.5, 240, {-0.1, 0.01, 0, 0, 0.003}}));
  const std::string size = "size = [640, 480]\n";
  for (const auto& [keys, cause] : std::vector<std::pair<std::string, std::string>>{
           {"calibration = 'info.yaml'\nsize = [1280, 720]",
            "is 1280x720, and the calibration is for 640x480"},
           {"calibration = 'fov.yaml'", R"(distortion_model is "fov", and only)"},
           {"calibration = 'none.yaml'", "none.yaml: No such file"},
           {size, "needs a calibration file"},
           {size + "intrinsics = { fx = 0 }", "fx is 0, and an image of 640x480 needs"},
           {size + "intrinsics = { fx = 500, cy = 700 }",
            "cy is 700, which is outside an image of 640x480"},
           {size + "intrinsics = { fx = 500 }\ndistortion = [-50, 0, 0, 0]", "folds back"},
           {size + "intrinsics = { fx = 500 }\ntensor_size = [3, 4]",
            "is 3x4, and both sides must be even"},
           {size + "intrinsics = { fx = 500 }\n[[stream]]\ncamera = 'x'",
            "the names are camera"}}) {
    const auto attempt = [&, &text = keys] { parse(text); };
    EXPECT_THAT(attempt, testing::ThrowsMessage<std::invalid_argument>(HasSubstr(cause)));
  }
}

TEST(CameraConfig, APoseSurvivesTheWayThroughItsAxesAlsoLookingStraightDown) {
  for (const Pose& pose :
       {Pose{1, 2, 3, 10, -20, 130}, Pose{0, 0, 0, 25, 90, 40}, Pose{0, 0, 0, 180, -90, 0}}) {
    const Mount mount(pose);
    EXPECT_THAT(Mount(pose_from(mount.origin(), mount.axes())).matrix(),
                testing::Pointwise(testing::FloatNear(1e-6F), mount.matrix()));
  }
}

}  // namespace
}  // namespace lidard::test
