#include "daemon/service/rings.hpp"

#include "daemon/base/logging.hpp"

namespace lidard {
namespace {

constexpr std::size_t large_ring_bytes = 40U << 20U;

}  // namespace

std::vector<Ring> Rings::Need::acquire(const RingMaker& maker) const {
  std::size_t bytes = 0;
  for (const StreamSpec& spec : specs) {
    bytes += ring_bytes(spec);
  }
  require_shared_memory(bytes, maker.room() + freed_bytes);
  std::vector<Ring> rings;
  for (const StreamSpec& spec : specs) {
    if (freed_bytes == 0 || ring_bytes(spec) <= maker.room()) {
      rings.push_back(maker.make(spec));
    }
  }
  return rings;
}

bool Rings::is_running(const StreamSpec& spec) const {
  const auto found = running_.find(spec.name);
  return found != running_.end() && found->second.spec == spec;
}

Rings::Need Rings::need(const std::vector<StreamSpec>& specs) const {
  Need need;
  for (const StreamSpec& spec : specs) {
    const auto failure = failures_.find(spec.name);
    if (!is_running(spec) && (failure == failures_.end() || failure->second.spec != spec)) {
      need.specs.push_back(spec);
    }
  }
  for (const auto& [name, ring] : running_) {
    const bool goes = !std::ranges::contains(specs, name, &StreamSpec::name) ||
                      std::ranges::contains(need.specs, name, &StreamSpec::name);
    need.freed_bytes += goes ? ring.bytes : 0;
  }
  return need;
}

void Rings::follow(const std::vector<StreamSpec>& specs, std::vector<Ring> ready) {
  const auto is_unwanted = [&](const auto& each) {
    return !std::ranges::contains(specs, each.first, &StreamSpec::name);
  };
  for (auto place = running_.begin(); place != running_.end();) {
    if (const auto ring = place++; is_unwanted(*ring)) {
      close(ring->first);
    }
  }
  for (auto place = building_.begin(); place != building_.end();) {
    if (const auto each = place++; !std::ranges::contains(specs, each->second.spec) ||
                                   std::ranges::contains(ready, each->second.spec, &Ring::spec)) {
      maker_.compute.dispose([unwanted = building_.extract(each)] {});
    }
  }
  std::erase_if(failures_, is_unwanted);

  is_unsettled_ = false;
  for (const StreamSpec& spec : specs) {
    try {
      if (const auto made = std::ranges::find(ready, spec, &Ring::spec); made != ready.end()) {
        install(*made);
      } else if (!is_running(spec) || !running_.at(spec.name).sink->has_its_name()) {
        const std::optional<Ring> ring = obtain(spec, specs);
        if (!ring) {
          is_unsettled_ = true;
          continue;
        }
        install(*ring);
      }
      failures_.erase(spec.name);
    } catch (const std::exception& error) {
      failures_.insert_or_assign(spec.name, Failure{spec, error.what()});
    }
  }
  if (!ready.empty()) {
    maker_.compute.dispose([perhaps_unused = std::move(ready)] {});
  }
}

/// Nothing if it is not ready yet.
std::optional<Ring> Rings::obtain(const StreamSpec& spec, const std::vector<StreamSpec>& specs) {
  if (const auto found = building_.find(spec.name); found != building_.end()) {
    if (found->second.ring.wait_for(0s) != std::future_status::ready) {
      return std::nullopt;
    }
    return building_.extract(found).mapped().ring.get();
  }
  const std::size_t bytes = ring_bytes(spec);
  if (maker_.is_replay) {  // Its data waits meanwhile.
    return maker_.make(spec);
  }
  if (waits_for_room(spec.name, bytes, specs)) {
    return std::nullopt;
  }
  if (bytes < large_ring_bytes) {
    return maker_.make(spec);
  }
  building_.emplace(spec.name,
                    Building{spec, std::async(std::launch::async, &RingMaker::make, maker_, spec)});
  return std::nullopt;
}

/// Whether the ring will fit once old rings have gone, and not before. It closes the stream's own
/// old ring if that must go first. Throws if the ring will never fit.
bool Rings::waits_for_room(const std::string& name, std::size_t bytes,
                           const std::vector<StreamSpec>& specs) {
  std::size_t closing = 0;
  for (const auto& [lifetime, size] : closing_) {
    closing += lifetime.expired() ? 0 : size;
  }
  const std::size_t room = maker_.room();
  if (bytes <= room) {
    return false;
  }
  const auto own = running_.find(name);
  const std::size_t own_bytes = own == running_.end() ? 0 : own->second.bytes;
  require_shared_memory(bytes, room + closing + std::max(own_bytes, need(specs).freed_bytes));
  if (bytes > room + closing) {
    close(name);
  }
  return true;
}

void Rings::install(const Ring& ring) {
  const std::string& name = ring.spec.name;
  if (ring.points) {
    ring.points->set_grace(grace_);
    ring.points->prepare_device();
  }
  ring.sink->reveal();
  if (is_running(ring.spec)) {
    log(Severity::warning, {.stream = name}, "its segment was deleted, and has been made anew");
  }
  close(name);
  running_.emplace(name, ring);
}

void Rings::close(const std::string& name) {
  std::erase_if(closing_, [](const auto& each) { return each.first.expired(); });
  if (auto ring = running_.extract(name)) {
    closing_.emplace_back(ring.mapped().sink->lifetime(), ring.mapped().bytes);
    maker_.compute.dispose([closed = std::move(ring)] {});
  }
}

void Rings::set_grace(Nanos grace) {
  grace_ = grace;
  for (const std::shared_ptr<Stream>& stream : outputs().points) {
    stream->set_grace(grace);
  }
}

void Rings::prepare_device() const {
  for (const std::shared_ptr<Stream>& stream : outputs().points) {
    stream->prepare_device();
  }
}

Outputs Rings::outputs() const {
  Outputs outputs;
  for (const auto& [name, ring] : running_) {
    if (ring.points) {
      outputs.points.push_back(ring.points);
    } else {
      outputs.imus[ring.spec.sources.front().name] = ring.imu;
    }
  }
  return outputs;
}

}  // namespace lidard
