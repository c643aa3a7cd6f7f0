#include "client_lib/ros2/graph.hpp"

#include <map>

namespace lidard::ros2 {
namespace {

constexpr std::string_view hash_key = "typehash=";

}  // namespace

std::string announce_type_hash(std::string_view type) {
  // Each is the SHA-256 of the type's description, as REP 2011 defines it.
  static const std::map<std::string_view, std::string_view> hashes{
      {"diagnostic_msgs/DiagnosticArray",
       "5a8a36efb05fb25070fa0fb3810290c0e6cd4862b54a8fb975a1ee8dc55a333e"},
      {"livox_interfaces/CustomMsg",
       "ad971e88470fa4f49db44cbdff48ede5bb37bc9bb9b05a1dec358e912267180c"},
      {"livox_ros_driver2/CustomMsg",
       "2eb17e5e35bf5a2d6cd079f3c57f33abf95e5bf7d71b42cddc05daace73d815a"},
      {"rmw_dds_common/ParticipantEntitiesInfo",
       "91a0593bacdcc50ea9bdcf849a938b128412cc1ea821245c663bcd26f83c295e"},
      {"sensor_msgs/CameraInfo",
       "b3dfd68ff46c9d56c80fd3bd4ed22c7a4ddce8c8348f2f59c299e73118e7e275"},
      {"sensor_msgs/Image", "d31d41a9a4c4bc8eae9be757b0beed306564f7526c88ea6a4588fb9582527d47"},
      {"sensor_msgs/Imu", "7d9a00ff131080897a5ec7e26e315954b8eae3353c3f995c55faf71574000b5b"},
      {"sensor_msgs/LaserScan", "64c191398013af96509d518dac71d5164f9382553fce5c1f8cca5be7924bd828"},
      {"sensor_msgs/PointCloud2",
       "9198cabf7da3796ae6fe19c4cb3bdd3525492988c70522628af5daa124bae2b5"},
      {"tf2_msgs/TFMessage", "e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087"}};
  return std::string(hash_key) + "RIHS01_" + std::string(hashes.at(type)) + ";";
}

Era era_of(std::string_view user_data) {
  return user_data.contains(hash_key) ? Era::iron_and_later : Era::humble;
}

Message describe_node(const Guid& participant, const std::string& name,
                      std::span<const Guid> writers, Era era) {
  const auto message = std::make_shared<Cdr>();
  const auto put_id = [&](const Guid& guid) {
    message->put(guid);
    if (era == Era::humble) {
      message->put(std::array<std::uint8_t, 8>{});
    }
  };
  put_id(participant);
  message->put_length(1);
  message->put("/", name);
  message->put_length(0);  // It has no readers.
  message->put_length(writers.size());
  std::ranges::for_each(writers, put_id);
  return message;
}

}  // namespace lidard::ros2
