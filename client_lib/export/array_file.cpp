// Frames as NumPy's .npz: every section, and the headers' fields.
#include <fmt/format.h>
#include <minizip/zip.h>

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "client_lib/export/formats.hpp"
#include "client_lib/export/output_file.hpp"
#include "shm_protocol/frame_layout.hpp"
#include "shm_protocol/layout.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

/// An array that grows along its first axis. All but its end waits in a file.
struct Array {
  std::string type;
  std::vector<std::uint64_t> shape;
  std::string end;
  std::optional<OutputFile> start;
  bool is_stack = false;  ///< Of images, along a first axis that a file of one frame does without.

  std::string npy_header(std::uint64_t frames) const {
    std::string text =
        fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({},)}}", type,
                    fmt::join(std::span(shape).subspan(is_stack && frames == 1 ? 1 : 0), ", "));
    text.resize(round_up(text.size() + 11, 64) - 11, ' ');
    return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(text.size() + 1) + '\0' + text +
           '\n';
  }
};

class ArrayFile final : public FrameFile {
 public:
  explicit ArrayFile(const std::string& path) : path_(path), file_(path) {}

  void add(const FrameView& frame, FrameLabel label) override {
    add_value("frame", label.number);
    for_each_header_field(
        [&](const char* name, auto member) { add_value(name, frame.header().*member); });
    for (const lidard_section& section : frame.sections()) {
      if (element_bytes(section.type) != 0 && section.rank > 0) {
        add_section(frame, section);
      }
    }
    for (const std::string& name : sections_) {
      const lidard_section* section = lidard_find_section(&frame.raw(), name.c_str());
      while (arrays_[name + "_rows"].shape.empty() ? frames_ > 0
                                                   : arrays_[name + "_rows"].shape[0] < frames_) {
        add_value(name + "_rows", 0U);
      }
      const std::uint32_t rows = section ? section->shape[0] : 0;
      add_value(name + "_rows", arrays_[name].is_stack ? std::min(rows, 1U) : rows);
    }
    points_ += frame.header().points;
    ++frames_;
  }

  void commit() override {
    const auto close = [](zipFile zip) { return ::zipClose(zip, nullptr); };
    std::unique_ptr<void, decltype(close)> zip(
        ::zipOpen64(file_.draft_path().c_str(), APPEND_STATUS_CREATE));
    const auto check = [this](bool is_fine) {
      if (!is_fine) {
        throw_errno("cannot write " + path_);
      }
    };
    const auto write = [&](std::string_view bytes) {
      check(::zipWriteInFileInZip(zip.get(), bytes.data(), static_cast<unsigned>(bytes.size())) ==
            ZIP_OK);
    };
    check(zip != nullptr);
    for (const auto& [name, array] : arrays_) {
      const zip_fileinfo info{.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
      check(::zipOpenNewFileInZip64(zip.get(), (name + ".npy").c_str(), &info, nullptr, 0, nullptr,
                                    0, nullptr, 0, 0, 1) == ZIP_OK);
      write(array.npy_header(frames_));
      if (array.start) {
        array.start->read_back(write);
      }
      write(array.end);
      check(::zipCloseFileInZip(zip.get()) == ZIP_OK);
    }
    check(close(zip.release()) == ZIP_OK);
    file_.commit();
  }

 private:
  void append(const std::string& name, const std::string& type,
              const std::vector<std::uint64_t>& shape, std::string_view bytes) {
    Array& array = arrays_[name];
    if (array.shape.empty()) {
      array.type = type;
      array.shape = shape;
    } else if (array.type == type && std::equal(shape.begin() + 1, shape.end(),
                                                array.shape.begin() + 1, array.shape.end())) {
      array.shape[0] += shape[0];
    } else {
      throw std::runtime_error(fmt::format(
          "the frames for {} differ in {}: put {{frame}} in its name", path_, quote(name)));
    }
    if (frames_ > 0 && array.end.size() + bytes.size() > 1U << 18U) {
      OutputFile& start = array.start ? *array.start : array.start.emplace(path_);
      start.append(array.end);
      start.append(bytes);
      array.end.clear();
    } else {
      array.end += bytes;
    }
  }

  template <class Value>
  void add_value(const std::string& name, Value value) {
    append(name, fmt::format("<{}{}", std::is_signed_v<Value> ? 'i' : 'u', sizeof(value)), {1},
           {reinterpret_cast<const char*>(&value), sizeof(value)});
  }

  void add_section(const FrameView& frame, const lidard_section& section) {
    std::string_view bytes(reinterpret_cast<const char*>(frame.raw().data + section.offset),
                           section.bytes);
    std::vector<std::uint32_t> indices;
    if (section.name == triangles_section.name && points_ > 0) {
      if (points_ + frame.header().points > UINT32_MAX) {
        throw std::runtime_error(
            path_ + " would have more points than triangles can number: put {frame} in its name");
      }
      for (const std::uint32_t index : frame.triangles()) {
        indices.push_back(index + static_cast<std::uint32_t>(points_));
      }
      bytes = {reinterpret_cast<const char*>(indices.data()), 4 * indices.size()};
    }
    const std::string name = section.name;
    const bool is_image = section.rank == 3 || name.ends_with("depth") || name == "confidence";
    std::vector<std::uint64_t> shape(is_image ? 1 : 0, 1);
    std::copy_n(section.shape, section.rank, std::back_inserter(shape));
    append(name,
           fmt::format("<{}{}", section.type == LIDARD_FLOAT32 ? 'f' : 'u',
                       element_bytes(section.type)),
           shape, bytes);
    arrays_[name].is_stack = is_image;
    sections_.insert(name);
  }

  std::string path_;
  OutputFile file_;
  std::map<std::string, Array> arrays_;
  std::set<std::string> sections_;  ///< That any frame has had.
  std::uint64_t frames_ = 0;
  std::uint64_t points_ = 0;
};

}  // namespace

std::unique_ptr<FrameFile> open_arrays(const std::string& path) {
  return std::make_unique<ArrayFile>(path);
}

}  // namespace lidard
