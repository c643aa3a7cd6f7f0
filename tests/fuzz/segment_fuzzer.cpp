// The client library and the file writers, on a live segment that is being corrupted.
#include <lidard/client.hpp>

#include "client_lib/export/frame_files.hpp"
#include "shm_protocol/names.hpp"
#include "tests/fuzz/audit.hpp"
#include "tests/fuzz/corruption.hpp"
#include "tests/support/capture_files.hpp"
#include "tests/support/sandbox.hpp"

namespace lidard::test {
namespace {

/// A real frame with every section, each as small as it can be.
struct Specimen {
  Specimen() {
    Audit audit({{.period = 10ms,
                  .window = 10ms,
                  .scan = PlanarScan{.bearings = 4},
                  .voxel = VoxelGrid{0.5},
                  .mesh = MeshCut{.edge_deg = 30},
                  .camera = Camera{.lens = {{4, 2}, 2, 2, 1.5, 0.5}}},
                 Sources(2)});
    audit.inspect = [this](const FrameView& frame) {
      outline.header = frame.header();
      std::ranges::copy(frame.sections(), outline.table.begin());
      bytes.assign(outline.size(), 0);
      for (lidard_section& section : outline.sections()) {
        const ByteSpan data(frame.raw().data + std::exchange(section.offset, bytes.size()),
                            section.bytes);
        append_bytes(bytes, data);
        bytes.resize(round_up(bytes.size(), LIDARD_SECTION_ALIGNMENT));
      }
    };
    for (const Sent& sent : exact_traffic(2, 1)) {
      audit.push({.payload = sent.bytes}, {sent.time, sent.time});
    }
    audit.finish();
  }

  Outline outline;
  Bytes bytes;
};

/// Reads all that a program may rely on being there.
void use_frame(const FrameView& frame, std::size_t slot_bytes) {
  for (const lidard_section& section : frame.sections()) {
    promise(section.offset <= slot_bytes && section.bytes <= slot_bytes - section.offset &&
                std::strlen(section.name) < sizeof(section.name),
            "a section lies in its frame");
    const Bytes copy(frame.raw().data + section.offset,
                     frame.raw().data + section.offset + section.bytes);
  }
  promise(frame.points().empty() || frame.points().size() == frame.header().points,
          "the header counts the points");
  promise(frame.sensor_name(1).size() <= 64, "a name ends with its row");
}

void save_frame(const Frame& frame, const Sandbox& sandbox, Choices& choices, bool may_be_picture) {
  const std::uint8_t format = choices.byte();
  const char* name = std::array{"a.csv", "a.pcd", "a.ply", "a.npz"}.at(format % 4);
  FrameFiles files(sandbox.path(may_be_picture && format == 4 ? "a.png" : name),
                   choices.among({Colouring::usual, Colouring::height, Colouring::dense_depth}));
  files.write(frame);
  files.finish();
}

enum Act : std::uint8_t {
  damage,
  publish,
  read_copy,
  read_in_place,
  save,
  list,
  reopen,
  act_count
};

void run_segment(ByteSpan input) {
  static const Sandbox sandbox;
  static const Specimen specimen;
  const RingSpec spec{.instance = sandbox.instance(),
                      .stream = "s",
                      .slot_count = 2,
                      .frame_bytes = specimen.bytes.size()};
  // The writer trusts its own segment, so this writes frames by the protocol's page instead.
  const RingWriter writer(spec);
  const std::string path = segment_path(segment_name(spec.instance, spec.stream));
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
  const auto put = [&](std::size_t at, ByteSpan bytes) {
    promise(::pwrite(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(at)) > 0,
            "the segment can be written");
  };
  std::uint64_t published = 0;
  const auto add_frame = [&] {
    const std::size_t slot = page_bytes + published % 2 * (spec.segment_bytes() - page_bytes) / 2;
    put(slot, specimen.bytes);
    put(slot, {reinterpret_cast<const std::uint8_t*>(&specimen.outline), specimen.outline.size()});
    put(sizeof(RingHeader) + published % 2 * sizeof(SlotLock), pack(complete_mark(published)));
    put(offsetof(RingHeader, published), pack(++published));
  };
  add_frame();
  Choices choices(input);
  std::optional<Reader> reader;
  Frame frame;
  for (int budget = 24; budget > 0 && !choices.is_spent(); --budget) {
    try {
      const std::uint8_t act = choices.below(act_count);
      if (act == damage) {
        corrupt(path, choices);
      } else if (act == publish) {
        add_frame();
      } else if (act == list) {
        promise(list_streams(spec.instance).size() <= 1, "one segment is one stream");
      } else if (act == reopen || !reader) {
        reader.emplace(choices.flag() ? "" : "s", spec.instance);
      } else if (act == read_in_place) {
        std::ignore =
            reader->view([&](const FrameView& view) { use_frame(view, spec.segment_bytes()); }, 0s);
      } else if (act == read_copy) {
        if (reader->read(frame, 0s, choices.flag() ? Which::latest : Which::next) == Status::ok) {
          use_frame(frame, frame.raw().storage_bytes);
        }
      } else if (frame) {
        // A picture takes as long as a hundred other inputs, so it must be rare.
        save_frame(frame, sandbox, choices, input.size() % 16 == 10 && budget > 20);
      }
    } catch (const std::runtime_error& error) {
      promise(*error.what() != '\0', "an error has a cause");
    }
  }
}

std::vector<Bytes> segment_seeds() {
  std::vector<Bytes> seeds;
  seeds.reserve(100);
  const Bytes reading{reopen, 0, read_copy, 0};
  for (std::uint8_t format = 0; format < 5; ++format) {
    seeds.push_back(reading + Bytes{save, format, 0, publish, read_in_place, list});
  }
  for (std::size_t at = 0; at < 96; at += 8) {
    seeds.push_back(Bytes{damage} + corruption(at, 3U) + reading);
  }
  for (std::size_t at = page_bytes + 40; at < page_bytes + 1800; at += 28) {
    seeds.push_back(Bytes{damage} + corruption(at, 1U) + reading +
                    Bytes{save, static_cast<std::uint8_t>(at % 4), 0});
  }
  return seeds;
}

}  // namespace

const Fuzzer segment_fuzzer{"segments", run_segment, segment_seeds};

}  // namespace lidard::test
