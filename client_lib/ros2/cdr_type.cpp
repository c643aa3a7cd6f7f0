#include "client_lib/ros2/cdr_type.hpp"

#include <dds/ddsi/ddsi_serdata.h>

#include <thread>

#include "client_lib/ros2/cdr.hpp"

namespace lidard::ros2 {
namespace {

struct Sample : ddsi_serdata {
  Message message;
};

std::span<const std::byte> bytes_of(const ddsi_serdata* data) {
  return static_cast<const Sample*>(data)->message->bytes();
}

ddsi_serdata* make_sample(const ddsi_sertype* type, ddsi_serdata_kind kind,
                          const Message& message) {
  auto* sample = new Sample{{}, message};
  ::ddsi_serdata_init(sample, type, kind);
  return sample;
}

/// A subscriber's socket holds 208 KiB by default, less than a cloud, and Cyclone sends all of one
/// at once. It asks for each fragment just before it sends it.
void pause_between_bursts(std::size_t offset, std::size_t size) {
  constexpr std::size_t burst_bytes = 124'000;
  if (offset >= burst_bytes && offset % burst_bytes < size) {
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
}

const ddsi_serdata_ops sample_operations{
    .eqkey = [](const ddsi_serdata*, const ddsi_serdata*) { return true; },
    .get_size =
        [](const ddsi_serdata* data) { return static_cast<std::uint32_t>(bytes_of(data).size()); },
    .from_sample =
        [](const ddsi_sertype* type, ddsi_serdata_kind kind, const void* message) {
          return make_sample(
              type, kind,
              kind == SDK_DATA ? *static_cast<const Message*>(message) : std::make_shared<Cdr>());
        },
    .to_ser = [](const ddsi_serdata* data, std::size_t offset, std::size_t size,
                 void* to) { std::memcpy(to, &bytes_of(data)[offset], size); },
    .to_ser_ref =
        [](const ddsi_serdata* data, std::size_t offset, std::size_t size, ddsrt_iovec_t* part) {
          pause_between_bursts(offset, size);
          *part = {const_cast<std::byte*>(&bytes_of(data)[offset]), size};
          return ::ddsi_serdata_ref(data);
        },
    .to_ser_unref = [](ddsi_serdata* data, const ddsrt_iovec_t*) { ::ddsi_serdata_unref(data); },
    .to_untyped =
        [](const ddsi_serdata* data) {
          ddsi_serdata* key = make_sample(data->type, SDK_KEY, std::make_shared<Cdr>());
          key->type = nullptr;
          return key;
        },
    .free = [](ddsi_serdata* data) { delete static_cast<Sample*>(data); },
    .print = [](const ddsi_sertype*, const ddsi_serdata*, char* text, std::size_t) -> std::size_t {
      return *text = 0;
    },
    .get_keyhash = [](const ddsi_serdata*, ddsi_keyhash* hash, bool) { *hash = {}; }};

const ddsi_sertype_ops type_operations{
    .version = ddsi_sertype_v0,
    .free =
        [](ddsi_sertype* type) {
          ::ddsi_sertype_fini(type);
          delete type;
        },
    // Cyclone compares the names itself.
    .equal = [](const ddsi_sertype*, const ddsi_sertype*) { return true; },
    .hash = [](const ddsi_sertype*) { return 0U; }};

}  // namespace

ddsi_sertype* make_cdr_type(const std::string& name) {
  auto* type = new ddsi_sertype{};
  ::ddsi_sertype_init_flags(type, name.c_str(), &type_operations, &sample_operations,
                            DDSI_SERTYPE_FLAG_TOPICKIND_NO_KEY);
  type->allowed_data_representation = DDS_DATA_REPRESENTATION_FLAG_XCDR1;
  return type;
}

}  // namespace lidard::ros2
