#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>

#include "shm_protocol/descriptor.hpp"

namespace lidard {

struct RecordPlan {
  std::string path;  ///< Empty for no recording.
  std::uint64_t file_bytes = 1'000'000'000;
  std::optional<std::uint64_t> total_bytes;  ///< Without it, no file is ever deleted.

  bool operator==(const RecordPlan&) const = default;
};

/// The files of a recording, drive.pcap, drive_part000001.pcap and so on, and the room that they
/// take. It goes on after those that are there. If the plan has a total, it deletes the oldest
/// recordings among them to stay under that, and to keep the disk from filling.
///
/// Each call throws std::runtime_error if it cannot do its work.
class FileSeries {
 public:
  struct File {
    std::filesystem::path path;
    Descriptor descriptor;
    std::uint64_t max_bytes = 0;
  };

  explicit FileSeries(RecordPlan plan) : plan_(std::move(plan)) {}

  /// Throws if no file could be written there.
  void check() const;

  /// An empty file at the end of the series.
  File begin_file();

  /// Makes room for that many more bytes in the newest file, and returns all the room there is.
  std::uint64_t make_room(std::uint64_t bytes);

  /// For a disk that refused a write although it showed room, as under a quota.
  void delete_oldest() { evict(1, old_recordings()); }

  /// How much may be written before the disk is nearly full. It is negative past that.
  std::int64_t room() const;

 private:
  using Sizes = std::map<std::uint64_t, std::uint64_t>;  ///< By the files' numbers.

  std::filesystem::path folder() const { return path_of(0).parent_path(); }
  std::filesystem::path path_of(std::uint64_t number) const;
  Sizes list_files() const;
  Sizes old_recordings() const;
  void evict(std::int64_t bytes, const Sizes& recordings);

  RecordPlan plan_;
  std::uint64_t newest_ = 0;
  std::set<std::uint64_t> undeletable_;  ///< Those that have been reported.
};

}  // namespace lidard
