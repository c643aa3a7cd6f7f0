// Runs the ring's steps under Relacy, which tries the threads' interleavings and the stale values
// that the C++ memory model allows. The ring must pass, and must fail with any one order weakened.
#include <array>

#include <iostream>
#include <string_view>

#include "shm_protocol/ring_steps.hpp"

// Relacy takes these words for macros of its own.
#include <relacy/relacy.hpp>
#undef memory_order_acquire
#undef memory_order_release
#undef memory_order_relaxed
#undef new
#undef delete

namespace {

/// An operation whose order can be weakened to relaxed.
enum Step : std::size_t { w2, w4, w5, w6, w_close, r1, r2, r3, r5, r_closed, no_step };
constexpr std::array step_names{"W2", "W4", "W5", "W6", "closing",
                                "R1", "R2", "R3", "R5", "seeing the close"};

Step weakened = no_step;

bool is_weakened(Step step) { return step == weakened && step != no_step; }

rl::memory_order order_for(Step step, std::memory_order order) {
  if (is_weakened(step) || order == std::memory_order_relaxed) {
    return rl::mo_relaxed;
  }
  return order == std::memory_order_acquire ? rl::mo_acquire : rl::mo_release;
}

struct WriterDies {};

/// Called before each of the writer's operations.
void perhaps_die() {
  if (rl::rand(2) == 1) {
    throw WriterDies();
  }
}

template <class Value, Step Write, Step Read>
struct Atomic {
  Atomic() { value.store(0, rl::mo_relaxed, RL_INFO); }

  Value load(std::memory_order order) const { return value.load(order_for(Read, order), RL_INFO); }

  void store(Value next, std::memory_order order) {
    perhaps_die();
    value.store(next, order_for(Write, order), RL_INFO);
  }

  void fetch_add(Value amount, std::memory_order order) {
    perhaps_die();
    value.fetch_add(amount, order_for(Write, order), RL_INFO);
  }

  rl::atomic<Value> value;
};

struct ModelFence {
  static void fence(std::memory_order order) {
    if (const Step step = order == std::memory_order_release ? w2 : r5; !is_weakened(step)) {
      rl::atomic_thread_fence(order_for(step, order), RL_INFO);
    }
  }
};

struct Header {
  Atomic<std::uint64_t, w5, r2> published;
  Atomic<std::uint32_t, w6, r1> wake;
  Atomic<std::uint32_t, w_close, r_closed> closed;
};

/// Three frames of two words through two slots, so that the reader can be lapped.
struct Ring : rl::test_suite<Ring, 2> {
  static constexpr std::uint64_t slots = 2, frames = 3;
  using Lock = Atomic<std::uint64_t, w4, r3>;
  using Frame = std::array<Atomic<std::uint64_t, no_step, no_step>, 2>;

  void thread(unsigned index) {
    if (index == 1) {
      // A slot's lock must protect a frame by itself too, without a look at `published`.
      rl::rand(2) == 0 ? read() : void(deliver(rl::rand(frames)));
      return;
    }
    try {
      write();
    } catch (const WriterDies&) {
      return;  // Its last step is all that readers get.
    }
  }

  void write() {
    for (std::uint64_t sequence = 0; sequence < frames; ++sequence) {
      begun = sequence + 1;
      steps.begin_write(sequence);
      for (auto& word : data.at(sequence % slots)) {
        word.store(sequence + 1, std::memory_order_relaxed);
      }
      steps.end_write(sequence);
    }
    steps.close();
  }

  /// One turn of a reader, which may come at any time. It takes nothing from the turns before it
  /// but its place, and what it has seen can only make its values fresher.
  void read() {
    lidard::RingPlace place{.next = rl::rand(frames)};
    const std::uint64_t expected = place.next;
    const std::uint32_t wake_count = steps.wake_count();
    const bool is_closed = rl::rand(2) == 1 && steps.is_closed();
    const std::uint64_t published = steps.published();
    RL_ASSERT(published >= std::min<std::uint64_t>(wake_count, frames));  // Else it oversleeps.
    RL_ASSERT(!is_closed || published == frames);  // Else it leaves too soon.
    if (published <= place.next) {
      return;
    }
    const std::uint64_t sequence = place.take(published, slots - 1);
    if (!deliver(sequence)) {
      RL_ASSERT(begun > sequence + slots);  // Only an overwritten frame may be missed.
    }
    RL_ASSERT(expected + place.missed - 1 == sequence);
  }

  bool deliver(std::uint64_t sequence) {
    if (!steps.begin_read(sequence)) {
      return false;
    }
    bool is_whole = true;
    for (const auto& word : data.at(sequence % slots)) {
      is_whole &= word.load(std::memory_order_relaxed) == sequence + 1;
    }
    const bool is_intact = steps.is_intact(sequence);
    RL_ASSERT(is_whole || !is_intact);
    return is_intact;
  }

  Header header;
  std::array<Lock, slots> locks;
  std::array<Frame, slots> data;
  lidard::RingSteps<Header, Lock, ModelFence> steps{header, locks};
  std::uint64_t begun = 0;
};

bool holds(std::string_view what, unsigned preemptions) {
  rl::ostringstream report;
  rl::test_params params;
  params.search_type = rl::sched_bound;
  params.context_bound = preemptions;
  params.output_stream = params.progress_stream = &report;
  const bool result = rl::simulate<Ring>(params);
  std::cout << what << (result ? ": holds in " : ": fails after ") << params.stop_iteration
            << " executions\n";
  return result;
}

}  // namespace

/// The argument is how often a thread may be preempted in one execution.
// NOLINTNEXTLINE(bugprone-exception-escape): an exception fails the check, as it should
int main(int argc, char** argv) {
  const auto preemptions = static_cast<unsigned>(argc > 1 ? std::stoi(argv[1]) : 2);
  bool is_right = holds("the ring", preemptions);
  for (std::size_t step = 0; step < no_step; ++step) {
    weakened = static_cast<Step>(step);
    is_right &= !holds(step_names.at(step), preemptions);
  }
  return is_right ? 0 : 1;
}
