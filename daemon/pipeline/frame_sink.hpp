// Where a stream's frames go.
#pragma once

#include <functional>
#include <lidard/frame.hpp>
#include <memory>

#include "kernels/pages.hpp"
#include "shm_protocol/retired_rings.hpp"
#include "shm_protocol/ring_writer.hpp"

namespace lidard {

class FrameSink {
 public:
  FrameSink() = default;
  FrameSink(const FrameSink&) = delete;
  FrameSink& operator=(const FrameSink&) = delete;
  virtual ~FrameSink() = default;

  /// The memory of the next frame; the same until `publish`.
  virtual std::span<std::byte> begin() = 0;
  virtual void publish(Outline& outline) = 0;

  /// All that `begin` may give.
  virtual std::vector<std::span<std::byte>> memories() const = 0;
};

/// Readers find it only after `reveal`.
class RingSink final : public FrameSink {
 public:
  RingSink(const RingSpec& spec, RetiredRings& retired)
      : ring_(spec, RingWriter::Start::hidden), retired_(retired) {}

  RingSink(const RingSink&) = delete;
  RingSink& operator=(const RingSink&) = delete;
  ~RingSink() override { retired_.add(ring_.duplicate()); }

  std::span<std::byte> begin() override { return ring_.begin(); }
  void publish(Outline& outline) override { ring_.publish(outline); }

  std::vector<std::span<std::byte>> memories() const override {
    std::vector<std::span<std::byte>> slots(ring_.slot_count());
    for (std::size_t i = 0; i < slots.size(); ++i) {
      slots[i] = ring_.slot(i);
    }
    return slots;
  }

  // For any thread.
  void reveal() { ring_.reveal(); }
  bool has_its_name() const { return ring_.has_its_name(); }
  bool has_readers() const { return ring_.has_readers(); }

  /// It expires when the ring's memory has been freed or retired, which is later than this does.
  std::weak_ptr<void> lifetime() const { return lifetime_; }

 private:
  std::shared_ptr<void> lifetime_ = std::make_shared<bool>();
  RingWriter ring_;
  RetiredRings& retired_;
};

/// Lends each frame to a function.
class CallingSink final : public FrameSink {
 public:
  using Take = std::function<void(const FrameView&)>;

  CallingSink(std::size_t frame_bytes, Take take) : memory_(frame_bytes), take_(std::move(take)) {}

  std::span<std::byte> begin() override { return memory_.bytes(); }
  void publish(Outline& outline) override {
    take_(FrameView({&outline.header, outline.table.data(), memory_.at<unsigned char>(0)}));
  }
  std::vector<std::span<std::byte>> memories() const override { return {memory_.bytes()}; }

 private:
  Pages memory_;
  Take take_;
};

}  // namespace lidard
