#include "tests/support/process.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <thread>

namespace lidard::test {
namespace {

std::vector<char*> pointers_to(Words& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) {
    pointers.push_back(word.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

std::string content_of(const Descriptor& file) {
  return read_file("/proc/self/fd/" + std::to_string(file.get()));
}

}  // namespace

bool eventually(const std::function<bool()>& condition, Nanos limit) {
  const Nanos deadline = steady_now() + limit;
  while (!condition()) {
    if (steady_now() > deadline) {
      return false;
    }
    std::this_thread::sleep_for(2ms);
  }
  return true;
}

Process::Process(Words arguments, const Words& environment)
    : out_(::memfd_create("out", MFD_CLOEXEC)), err_(::memfd_create("err", MFD_CLOEXEC)) {
  arguments[0] = program(arguments[0]);
  Words variables = environment;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    variables.emplace_back(*entry);
  }
  const std::vector<char*> argv = pointers_to(arguments);
  const std::vector<char*> envp = pointers_to(variables);
  pid_ = ::fork();
  if (pid_ < 0) {
    throw_errno("cannot start " + arguments[0]);
  }
  if (pid_ == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::dup2(out_.get(), STDOUT_FILENO);
    ::dup2(err_.get(), STDERR_FILENO);
    ::execve(argv[0], argv.data(), envp.data());
    ::_exit(127);
  }
}

Process::~Process() {
  signal(SIGCONT);
  signal(SIGTERM);
  if (wait(5s) < 0) {
    signal(SIGKILL);
    wait();
  }
  // A sanitizer's finding in a child fails the test, even if the test expected that child to die.
  if (const std::string log = err(); log.contains("Sanitizer:") || log.contains("runtime error:")) {
    std::fputs(log.c_str(), stderr);
    std::abort();
  }
}

void Process::signal(int number) const {
  if (status_ < 0) {
    ::kill(pid_, number);
  }
}

int Process::wait(Nanos limit) {
  int raw = 0;
  if (status_ < 0 && eventually([&] { return ::waitpid(pid_, &raw, WNOHANG) == pid_; }, limit)) {
    status_ = WIFEXITED(raw) ? WEXITSTATUS(raw) : 128 + WTERMSIG(raw);
  }
  return status_;
}

int Process::terminate() {
  signal(SIGTERM);
  return wait();
}

std::string Process::out() const { return content_of(out_); }
std::string Process::err() const { return content_of(err_); }

bool Process::says(const std::string& text) const {
  return eventually([&] { return err().contains(text); });
}

Footprint::Footprint(pid_t pid) {
  const std::filesystem::path folder = "/proc/" + std::to_string(pid);
  std::error_code ended;
  descriptors = std::ranges::distance(std::filesystem::directory_iterator(folder / "fd", ended));
  threads = std::ranges::distance(std::filesystem::directory_iterator(folder / "task", ended));
  std::istringstream status(read_file(folder / "status"));
  for (std::string word; status >> word;) {
    if ((word == "RssAnon:" || word == "RssFile:") && status >> word) {
      resident_mib += std::stod(word) / 1024;
    }
  }
}

Outcome run(const Words& arguments) {
  Process process(arguments);
  const int status = process.wait();
  return {status, process.out(), process.err()};
}

std::string program(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
}

Words shell(const std::string& script) {
  return {"/bin/sh", "-ec", "PATH=$PATH:/usr/sbin:/sbin; " + script};
}

std::string read_file(const std::string& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

void write_file(const std::string& path, std::string_view content) {
  std::ofstream(path, std::ios::binary) << content;
}

}  // namespace lidard::test
