#include "daemon/pipeline/window.hpp"

#include <numeric>

namespace lidard {
namespace {

// Offsets must fit 32 bits. Only a sensor's wrong host time can stretch a window this far.
constexpr Nanos max_span = 4250ms;

Window::Part make_part(const Batch& batch, std::size_t first, std::size_t end,
                       std::int64_t last_frame) {
  const Batch::Entry& front = batch.entries()[first];
  const Batch::Entry& back = batch.entries()[end - 1];
  const Nanos stamp = batch.stamp_of(front);
  return {.batch = &batch,
          .first_entry = static_cast<std::uint32_t>(first),
          .datagrams = static_cast<std::uint32_t>(end - first),
          .returns = returns_in(batch.rows().first(back.end_row).subspan(front.first_row)),
          .last_frame = last_frame,
          .stamp = stamp,
          .last_firing = batch.stamp_of(back) + Nanos(back.last_firing_ns),
          .start_host = stamp + (batch.info.start_host - batch.info.start),
          .is_partial = batch.info.is_partial,
          .placement = batch.placement};
}

std::uint32_t offset_ns(Nanos offset) { return static_cast<std::uint32_t>(offset.count()); }

}  // namespace

FrameLimits window_limits(const Recipe& recipe, const Source& source) {
  const FrameLimits each = source.limits(recipe.period);
  return {each.datagrams * recipe.periods(), each.returns * recipe.periods()};
}

std::uint32_t Window::Track::points() const {
  return std::transform_reduce(parts.begin(), parts.end(), 0U, std::plus(),
                               std::mem_fn(&Part::points));
}

std::uint32_t Window::Track::datagrams() const {
  return std::transform_reduce(parts.begin(), parts.end(), 0U, std::plus(),
                               std::mem_fn(&Part::datagrams));
}

Window::Window(const Recipe& recipe, const Sources& sources) : recipe_(recipe) {
  for (const Source& source : sources) {
    tracks_.push_back({window_limits(recipe, source)});
  }
}

FrameLimits Window::slide(const Slice& slice) {
  const bool is_new = slice.info.is_new_epoch;
  FrameLimits room = slice.size();
  FrameLimits capacity{};
  for (Track& track : tracks_) {
    while (!track.parts.empty() && (is_new || track.parts.front().last_frame < slice.index)) {
      track.parts.pop_front();
    }
    for (Part& part : track.parts) {
      part.batch = nullptr;
    }
    room = {room.datagrams + track.datagrams(), room.returns + track.points()};
    capacity = {capacity.datagrams + track.capacity.datagrams,
                capacity.returns + track.capacity.returns};
  }
  if (std::exchange(index_, slice.index) != slice.index - 1 || is_new) {
    unbroken_since_ = slice.index;
  }
  return {std::min(room.datagrams, capacity.datagrams), std::min(room.returns, capacity.returns)};
}

std::vector<Window::Part> Window::split(const Batch& batch) const {
  const auto entries = batch.entries();
  const std::int64_t last_frame = batch.placement.index + recipe_.window / recipe_.period - 1;
  const Nanos rest = recipe_.window % recipe_.period;
  const std::size_t cut =
      std::ranges::partition_point(entries,
                                   [&](const Batch::Entry& entry) {
                                     return rest == 0ns ||
                                            batch.stamp_of(entry) < batch.placement.end - rest;
                                   }) -
      entries.begin();
  std::vector<Part> parts;
  if (cut > 0) {
    parts.push_back(make_part(batch, 0, cut, last_frame));
  }
  if (cut < entries.size()) {
    parts.push_back(make_part(batch, cut, entries.size(), last_frame + 1));
  }
  return parts;
}

Window::Part& Window::add(std::uint32_t source, Part part) {
  Track& track = tracks_[source];
  // Only a sensor whose clock keeps stepping can send more than a window's worth.
  while (track.points() + part.returns > track.capacity.returns ||
         track.datagrams() + part.datagrams > track.capacity.datagrams) {
    track.parts.pop_front();
    part.is_partial = true;
  }
  if (!track.parts.empty()) {
    const Part& last = track.parts.back();
    part.first_point = (last.first_point + last.points) % track.capacity.returns;
  }
  return track.parts.emplace_back(std::move(part));
}

template <class Visit>
void Window::for_each_run(const Visit& visit) {
  for (std::uint32_t source = 0; source < tracks_.size(); ++source) {
    std::deque<Part>& parts = tracks_[source].parts;
    for (auto first = parts.begin(); first != parts.end();) {
      const auto end = std::find_if(first, parts.end(), [&](const Part& part) {
        return part.placement.run != first->placement.run;
      });
      // The newest estimate of the clock is the best, and one for the whole run keeps its order.
      visit(source, std::ranges::subrange(first, end), end[-1].placement.clock);
      first = end;
    }
  }
}

Window::Contents Window::contents(const Slice& slice, FrameInfo& info) {
  Contents contents;
  info = slice.info;
  Nanos end = Nanos::min();
  for_each_run([&](std::uint32_t, const auto& parts, const ClockMap& clock) {
    end = std::max(end, clock(parts.back().last_firing));
  });
  const auto in_span = [&](const auto& parts, const ClockMap& clock) {
    return std::ranges::subrange(
        std::ranges::find_if(parts,
                             [&](const Part& part) { return end - clock(part.stamp) < max_span; }),
        parts.end());
  };
  Nanos start = never;
  for_each_run([&](std::uint32_t, const auto& all, const ClockMap& clock) {
    if (const auto parts = in_span(all, clock);
        !parts.empty() && clock(parts.front().stamp) < start) {
      const Part& first = parts.front();
      start = clock(first.stamp);
      info.start_host =
          tracks_.size() == 1 ? first.start_host : start + first.placement.arrival.replayed_after;
    }
  });
  info.start = start;
  contents.end_offset_ns = offset_ns(end - start);

  info.datagrams = 0;
  info.is_partial = slice.index - unbroken_since_ + 1 < recipe_.periods();
  for_each_run([&](std::uint32_t source, const auto& all, const ClockMap& clock) {
    const auto parts = in_span(all, clock);
    std::uint32_t points = 0;
    for (Part& part : parts) {
      points += part.points;
      info.datagrams += part.datagrams;
      info.filtered_points += part.filtered;
      info.is_partial = info.is_partial || part.is_partial;
      if (part.batch) {
        contents.intake.datagrams += part.datagrams;
        contents.intake.returns += part.returns;
      }
      contents.members.push_back({source, &part, clock});
    }
    info.points += points;
    if (points > 0) {
      contents.runs.push_back({.capacity = capacity(source),
                               .first = parts.front().first_point,
                               .count = points,
                               .stamp_ns = offset_ns(parts.front().stamp),
                               .offset_ns = offset_ns(clock(parts.front().stamp) - start),
                               .drift = static_cast<float>(clock.drift),
                               .sensor = source});
    }
  });
  return contents;
}

}  // namespace lidard
