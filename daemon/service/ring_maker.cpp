#include "daemon/service/ring_maker.hpp"

#include "daemon/capture/image_sources.hpp"

namespace lidard {
namespace {

RingSpec shape_of(const StreamSpec& spec) {
  if (!spec.obstacle.empty()) {
    throw std::invalid_argument(spec.obstacle);
  }
  return spec.kind == StreamSpec::Kind::imu ? ImuStream::ring()
                                            : point_ring({spec.recipe, spec.sources}, spec.slots);
}

}  // namespace

std::size_t ring_bytes(const StreamSpec& spec) { return shape_of(spec).segment_bytes(); }

std::size_t ring_bytes_needed(const Config& config) {
  Sensors sensors = Sensors().with(config);
  if (config.sensors.empty()) {
    sensors.enter({}, std::make_shared<Vitals>());
  }
  std::size_t bytes = 0;
  for (StreamSpec& spec : sensors.streams()) {
    spec.obstacle.clear();  // It may pass once the real sensors have come.
    bytes += ring_bytes(spec);
  }
  return bytes;
}

Ring RingMaker::make(const StreamSpec& spec) const {
  RingSpec shape = shape_of(spec);
  shape.instance = instance;
  shape.stream = spec.name;
  shape.order = spec.order;
  retired.make_room(shape.segment_bytes());
  Ring ring{spec, shape.segment_bytes(), std::make_shared<RingSink>(shape, retired)};
  if (spec.kind == StreamSpec::Kind::imu) {
    ring.imu = std::make_shared<ImuStream>(ring.sink, spec.sources.front().pose, spec.vitals);
  } else {
    const std::optional<Camera>& camera = spec.recipe.camera;
    ring.points = Stream::make(
        {{.recipe = spec.recipe, .sources = spec.sources, .wait_for_device = is_replay},
         compute,
         ring.sink,
         spec.vitals,
         camera ? open_image_ring(instance, *camera) : nullptr});
  }
  return ring;
}

}  // namespace lidard
