#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "shm_protocol/clock.hpp"
#include "shm_protocol/descriptor.hpp"

namespace lidard::test {

using Words = std::vector<std::string>;

/// How long a test waits for what should happen at once. It only keeps a failure from hanging.
inline constexpr Nanos patience = 60s;

bool eventually(const std::function<bool()>& condition, Nanos limit = patience);

/// A program: one of the project's, from the folder of this one, or any by its full path. It never
/// outlives its parent.
class Process {
 public:
  /// `environment` holds NAME=VALUE entries to add.
  explicit Process(Words arguments, const Words& environment = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  void signal(int number) const;

  /// The exit status, 128 plus the signal that ended it, or -1 if it is still running.
  int wait(Nanos limit = patience);
  int terminate();

  std::string out() const;
  std::string err() const;

  /// Waits for the text to appear on stderr.
  bool says(const std::string& text) const;

 private:
  Descriptor out_;
  Descriptor err_;
  pid_t pid_ = 0;
  int status_ = -1;
};

/// What a process holds.
struct Footprint {
  explicit Footprint(pid_t pid);

  double resident_mib = 0;  ///< Shared memory aside.
  std::ptrdiff_t descriptors;
  std::ptrdiff_t threads;
};

struct Outcome {
  int status;
  std::string out;
  std::string err;
};

Outcome run(const Words& arguments);

/// The full path of one of the project's programs.
std::string program(const std::string& name);

/// For /bin/sh.
Words shell(const std::string& script);

std::string read_file(const std::string& path);
void write_file(const std::string& path, std::string_view content);

}  // namespace lidard::test
