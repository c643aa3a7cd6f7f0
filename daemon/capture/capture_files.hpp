#pragma once

#include <deque>

#include "daemon/capture/capture_reader.hpp"

namespace lidard {

/// The records of one or more files, a file after the other in the order of their first times,
/// with a look at the records to come.
class CaptureFiles {
 public:
  using Record = CaptureReader::Record;

  /// Throws at once if one of them cannot be opened, or if none is a capture.
  explicit CaptureFiles(const std::vector<std::string>& paths);

  /// The record that many after the present one. Null at the end, and beyond the 64 MB that it
  /// holds at most. It is valid until it is popped, and its payload until the next call.
  const Record* peek(std::size_t ahead = 0);
  void pop();

  /// The file, or the first and how many more.
  const std::string& name() const { return name_; }
  std::uint64_t packets() const { return packets_; }  ///< In the files that have ended.
  double progress() const;                            ///< From 0 to 1; always 0 with a pipe.

  std::vector<std::string> warnings() const;
  /// Why some of the data could not be read, though it may be there.
  const std::vector<std::string>& errors() const { return errors_; }

 private:
  struct File {
    std::string path;
    std::uint64_t size = 0;  ///< 0 for a pipe.
    Nanos first_time = never;
    std::unique_ptr<CaptureReader> reader;  ///< Of many files, few are open at a time.
    std::deque<Record> first_records;       ///< Those that were read to find `first_time`.
  };

  struct Held {
    Record record;
    Bytes payload;  ///< A copy, once its reader has moved on.
  };

  static void find_first_time(File& file);
  std::optional<Record> read();
  void end_file();

  std::deque<File> files_;  ///< Those that have not ended.
  std::deque<Held> held_;
  std::size_t held_bytes_ = 0;
  std::string name_;
  std::uint64_t packets_ = 0, all_bytes_ = 0, ended_bytes_ = 0;
  std::vector<std::string> warnings_, errors_;
};

}  // namespace lidard
