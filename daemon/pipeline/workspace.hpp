#pragma once

#include <map>
#include <optional>

#include "kernels/device.hpp"
#include "kernels/pages.hpp"

namespace lidard {

/// A cloud in a buffer.
struct Points {
  Buffer* buffer = nullptr;
  kernel::Cloud at{};
  std::uint32_t count = 0;
};

/// A pipeline's memory on its device: one buffer for all that its stages keep there, and the host's
/// memory that it has shared.
class Workspace {
 public:
  explicit Workspace(Device& device) : device_(device) {}

  Device& device() const { return device_; }

  /// Where the array will lie in `work`; never 0. All calls precede the first to `work`.
  template <class Element>
  std::uint32_t reserve(std::size_t count) {
    const std::size_t at = std::exchange(end_, end_ + round_up(count * sizeof(Element), 64));
    if (end_ > UINT32_MAX) {
      throw std::logic_error("the stream's limits let its workspace pass 4 GiB");
    }
    return static_cast<std::uint32_t>(at);
  }

  kernel::Cloud reserve_cloud(std::size_t points, bool with_sensor) {
    return {reserve<kernel::float4>(points), reserve<kernel::uint>(points),
            reserve<kernel::uchar>(points), reserve<kernel::uchar>(points),
            with_sensor ? reserve<kernel::uchar>(points) : 0};
  }

  Buffer& work() {
    if (!work_) {
      work_ = device_.allocate(end_);
    }
    return *work_;
  }

  /// The memory must outlive this.
  Buffer& shared(std::span<std::byte> memory) {
    std::unique_ptr<Buffer>& buffer = shared_[memory.data()];
    if (!buffer) {
      buffer = device_.share(memory);
    }
    return *buffer;
  }

  /// The same for pages that may be freed earlier. It lets go of them when their owner has.
  Buffer& shared(const std::shared_ptr<const Pages>& pages) {
    Borrowed& borrowed = borrowed_[pages.get()];
    if (!borrowed.buffer) {
      borrowed = {pages, device_.is_host() ? nullptr : pages, device_.share(pages->bytes())};
    }
    return *borrowed.buffer;
  }

  /// Shares them, and sends their first bytes to the device.
  Buffer& upload(const std::shared_ptr<const Pages>& pages, std::size_t bytes) {
    Buffer& buffer = shared(pages);
    device_.upload(buffer, bytes);
    return buffer;
  }

  /// Between two frames: lets go of the pages that their owners have let go of.
  void tidy() {
    std::erase_if(borrowed_, [](const auto& each) {
      return each.second.pages.use_count() == (each.second.pinned ? 1 : 0);
    });
  }

  /// Waits for the steps before it. The result lasts until the next call.
  template <class Element>
  std::span<const Element> read(Buffer& buffer, std::uint32_t at, std::size_t count) {
    const std::size_t bytes = count * sizeof(Element);
    if (!landing_ || landing_->bytes().size() < bytes) {
      pinned_landing_.reset();
      pinned_landing_ = device_.share(landing_.emplace(bytes).bytes());
    }
    device_.read(buffer, at, landing_->bytes().first(bytes));
    device_.wait();
    return {landing_->at<Element>(0), count};
  }

  kernel::Tally read_tally(Buffer& buffer, std::uint32_t at) {
    return read<kernel::Tally>(buffer, at, 1).front();
  }

 private:
  struct Borrowed {
    std::weak_ptr<const Pages> pages;
    std::shared_ptr<const Pages> pinned;  ///< A GPU must let go of pages before they are freed.
    std::unique_ptr<Buffer> buffer;
  };

  Device& device_;
  std::size_t end_ = 64;
  std::unique_ptr<Buffer> work_;
  std::optional<Pages> landing_;
  std::unique_ptr<Buffer> pinned_landing_;
  std::map<const Pages*, Borrowed> borrowed_;
  std::map<const std::byte*, std::unique_ptr<Buffer>> shared_;
};

/// Timing slows a GPU, so there only some frames are timed.
inline bool is_timed_frame(const Device& device, std::uint64_t number) {
  return device.is_host() || number % 64 == 1;
}

/// Later steps index by a count that the device gives, so a faulty one must not get through.
inline std::uint32_t checked_count(std::uint32_t count, std::uint32_t most) {
  if (count > most) {
    throw std::runtime_error("the device gave more items than there can be");
  }
  return count;
}

}  // namespace lidard
