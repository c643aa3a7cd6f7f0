#include <gmock/gmock.h>
#include <png.h>

#include "client_lib/export/frame_files.hpp"
#include "daemon/base/bytes.hpp"
#include "kernels/pages.hpp"
#include "shm_protocol/frame_layout.hpp"
#include "tests/support/sandbox.hpp"

namespace lidard::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

/// With a frame of one point.
class Export : public testing::Test {
 protected:
  Export() {
    outline.header.points = 1;
    outline.header.start_sensor_ns = 1'726'588'075'299'964'555;
    *memory.at<lidard_point>(outline.table[0].offset) = {13.051F, -0.001F, 0, 255};
    *memory.at<std::uint32_t>(outline.table[1].offset) = 4167;
    *memory.at<std::uint8_t>(outline.table[2].offset) = 16;
    *memory.at<std::uint8_t>(outline.table[3].offset) = 5;
  }

  std::string write(const std::string& name, int frames) {
    FrameFiles files(sandbox.path(name));
    for (int i = 0; i < frames; ++i) {
      files.write(frame, 2);
    }
    files.finish();
    return read_file(sandbox.path(name));
  }

  std::ptrdiff_t file_count() const {
    return std::distance(std::filesystem::directory_iterator(sandbox.path("")), {});
  }

  Sandbox sandbox;
  Outline outline = plan_frame(point_sections, 1);
  Pages memory{page_bytes};
  FrameView frame{{&outline.header, outline.table.data(), memory.at<unsigned char>(0)}};
};

TEST_F(Export, CsvKeepsEveryDigitAndAddsNone) {
  EXPECT_EQ(write("a.CSV", 2),
            "frame,x,y,z,intensity,sensor_time_ns,tag,line,sensor\n"
            "0,13.051,-0.001,0,255,1726588075299968722,16,5,2\n"
            "1,13.051,-0.001,0,255,1726588075299968722,16,5,2\n");
}

TEST_F(Export, BinaryFilesCountTheirRecordsInTheHeader) {
  const Bytes record = pack(13.051F, -0.001F, 0.0F, 255.0F, 1726588075.299968722, std::uint8_t{16},
                            std::uint8_t{5}, std::uint8_t{2});
  std::string records;
  for (int i = 0; i < 12; ++i) {
    records.append(record.begin(), record.end());
  }
  EXPECT_THAT(write("a.pcd", 12), AllOf(StartsWith("# .PCD"), HasSubstr("\nWIDTH 12\n"),
                                        testing::EndsWith("\nPOINTS 12\nDATA binary\n" + records)));
  EXPECT_THAT(write("a.ply", 12), AllOf(StartsWith("ply\n"), HasSubstr("\nelement vertex 12\n"),
                                        testing::EndsWith("sensor\nend_header\n" + records)));
}

/// A frame of one triangle, which stands across the x axis.
class MeshExport : public Export {
 protected:
  MeshExport() {
    std::vector<SectionKind> kinds(point_sections.begin(), point_sections.end());
    kinds.insert(kinds.end(), {normals_section, triangles_section});
    outline = plan_frame(kinds, 3);
    outline.header.points = 3;
    set_rows(outline.find(triangles_section), 1);
    std::ranges::fill(memory.bytes(), std::byte{});
    put(point_sections[0], std::array<float, 12>{10, -1, 0, 9, 10, 0, 2, 9, 10, 1, 0, 9});
    put(normals_section, std::array<float, 9>{-1, 0, 0, -1, 0, 0, -1, 0, 0});
    put(triangles_section, std::array{0, 1, 2});
  }

  template <class Values>
  void put(const SectionKind& kind, const Values& values) {
    *memory.at<Values>(outline.find(kind).offset) = values;
  }

  /// A picture's pixels, in rows.
  std::vector<std::uint32_t> picture() {
    const std::string bytes = write("a.png", 1);
    png_image image{.version = PNG_IMAGE_VERSION};
    EXPECT_NE(::png_image_begin_read_from_memory(&image, bytes.data(), bytes.size()), 0);
    image.format = PNG_FORMAT_RGBA;
    std::vector<std::uint32_t> pixels(std::size_t{image.width} * image.height);
    EXPECT_NE(::png_image_finish_read(&image, nullptr, pixels.data(), 0, nullptr), 0);
    return pixels;
  }

  enum class Part { scene, axes, scale };

  /// The share of the picture's pixels that are in that part, and not as its corner is.
  double share_drawn(Part part = Part::scene) {
    const std::vector<std::uint32_t> pixels = picture();
    double drawn = 0;
    for (std::size_t i = 0; i < pixels.size(); ++i) {
      const std::size_t x = i % 1280;
      const bool is_legend = i / 1280 >= 540 && (x < 200 || x > 980);
      const Part of_side = x < 200 ? Part::axes : Part::scale;
      drawn += pixels[i] != pixels[0] && (is_legend ? of_side : Part::scene) == part ? 1 : 0;
    }
    return drawn / static_cast<double>(pixels.size());
  }
};

TEST_F(MeshExport, JoinedFramesFacesFollowAllPointsAndNumberThemOn) {
  const Bytes end = pack(-1.0F, 0.0F, 0.0F, std::uint8_t{3}, 0, 1, 2, std::uint8_t{3}, 3, 4, 5);
  EXPECT_THAT(write("a.ply", 2),
              AllOf(HasSubstr("\nelement vertex 6\n"), HasSubstr("nz\nelement face 2\n"),
                    testing::EndsWith(std::string(end.begin(), end.end()))));
  EXPECT_EQ(file_count(), 1);
}

TEST_F(MeshExport, APictureShowsTheSurfaceOrElseThePoints) {
  EXPECT_NEAR(share_drawn(), 0.22, 0.04);  // Half a square of 0.88 of the height.
  set_rows(outline.find(triangles_section), 0);
  EXPECT_THAT(share_drawn(), AllOf(testing::Gt(0), testing::Lt(1e-4)));
  outline = plan_frame(point_sections, 0);
  EXPECT_EQ(share_drawn() + share_drawn(Part::axes) + share_drawn(Part::scale), 0);
}

TEST_F(MeshExport, APictureHasAxesAndAScale) {
  EXPECT_GT(share_drawn(Part::axes), 2e-4);
  EXPECT_GT(share_drawn(Part::scale), 2e-4);
}

TEST_F(MeshExport, AnIndexPastThePointsIsRefused) {
  put(triangles_section, std::array{0, 1, 3});
  EXPECT_THROW(write("a.png", 1), std::runtime_error);
}

TEST_F(Export, APlaceholderGivesAFileAFrame) {
  write("f{frame}.pcd", 11);
  EXPECT_EQ(file_count(), 11);
  EXPECT_THAT(read_file(sandbox.path("f0.pcd")), HasSubstr("POINTS 1\n"));
  EXPECT_THAT(read_file(sandbox.path("f10.pcd")), HasSubstr("POINTS 1\n"));
}

TEST_F(Export, AnUnfinishedFileCostsNoOlderOne) {
  write_file(sandbox.path("a.csv"), "precious");
  FrameFiles(sandbox.path("a.csv")).write(frame);
  EXPECT_EQ(read_file(sandbox.path("a.csv")), "precious");
  EXPECT_EQ(file_count(), 1);
}

}  // namespace
}  // namespace lidard::test
