#include "daemon/drivers/livox/import_config.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "daemon/config/config.hpp"
#include "daemon/drivers/livox/gen2_control.hpp"
#include "daemon/drivers/livox/settings.hpp"
#include "daemon/drivers/livox/vendor_json.hpp"
#include "shm_protocol/names.hpp"

namespace lidard::livox {
namespace {

constexpr std::string_view same_points = "lidard reads every point type, and asks for millimetres";

/// The key's text after `parse`, whose std::invalid_argument gets the key added.
template <class Parse>
auto parsed(VendorObject& object, const std::string& key, const Parse& parse)
    -> std::optional<decltype(parse(""))> {
  const std::optional<std::string> text = object.text(key);
  try {
    return text ? std::optional(parse(*text)) : std::nullopt;
  } catch (const std::invalid_argument& error) {
    object.fail(key, error.what());
  }
}

std::string gen1_sensor(VendorObject& entry) {
  const std::optional<std::string> serial = parsed(entry, "broadcast_code", checked_serial);
  if (!serial) {
    entry.fail("broadcast_code", "is missing");
  }
  std::string toml = fmt::format("[[sensor]]\nserial = \"{}\"\n", *serial);
  if (const auto mode = entry.code("return_mode", 0, 3)) {
    toml += fmt::format("return_mode = \"{}\"\n", return_mode_names.at(*mode));
  }
  if (const auto rate = entry.code("imu_rate", 0, 1)) {
    toml += fmt::format("imu = {}\n", *rate == 1);
  }
  if (entry.code("extrinsic_parameter_source", 0, 2) == 1) {
    toml += "pose = \"unit\"\n";
  }
  // A Tele-15's serial starts so.
  if (const auto on =
          serial->starts_with("1PQ") ? entry.flag("enable_high_sensitivity") : std::nullopt) {
    toml += fmt::format("high_sensitivity = {}\n", *on);
  } else {
    toml += entry.remark("enable_high_sensitivity",
                         "the vendor's driver sends it to a Tele-15 only; see high_sensitivity");
  }
  toml += entry.remark("enable_fan", "the vendor's driver never sends it; see fan");
  toml += entry.remark("coordinate", same_points);
  return toml + entry.remarks_on_the_rest();
}

std::string import_gen1(VendorObject& root) {
  std::string top;
  const bool has_hub = root.has("hub_config");
  for (VendorObject& hub : root.objects("hub_config")) {
    top += hub.remark(
        "broadcast_code",
        "a Hub needs no entry; it is taken for its LiDARs, and each that you want must be listed");
    hub.flag("enable_connect");
    top += hub.remark("coordinate", same_points);
    top += hub.remarks_on_the_rest();
  }
  for (VendorObject& sync : root.objects("timesync_config")) {
    top += sync.remark(
        "enable_timesync",
        "lidard reads no serial port; sync this host to the GPS, and set send_utc = true");
    top += sync.remarks_on_the_rest();
  }
  std::string sensors;
  bool lists_any = false;
  for (VendorObject& entry : root.objects("lidar_config")) {
    const bool connects = entry.flag("enable_connect").value_or(has_hub);
    lists_any = lists_any || connects;
    const std::string toml = gen1_sensor(entry);
    sensors += connects ? "\n" + toml
                        : "\n# enable_connect is false:\n# " +
                              boost::algorithm::replace_all_copy(toml.substr(0, toml.size() - 1),
                                                                 "\n", "\n# ") +
                              "\n";
  }
  top += lists_any ? ""
                   : "# No unit is listed, so lidard takes every Gen1 unit with the defaults, as "
                     "the vendor's driver does.\n";
  return top + root.remarks_on_the_rest() + sensors;
}

/// An entry of a model's host_net_info.
struct HostEntry {
  const LivoxModel* model;
  std::vector<std::string> units;  ///< Empty for any of that model.
  std::optional<Ipv4> host, group;
  std::uint16_t point_port, imu_port;
};

std::vector<HostEntry> read_hosts(VendorObject& root, std::string& top) {
  std::vector<HostEntry> hosts;
  for (const char* name : {"MID360", "Mid360s", "Mid360l", "HAP", "Avia2"}) {
    const LivoxModel* model = &model_named(name);
    const gen2::UnitPorts own = gen2::ports_of(model);
    for (VendorObject& section : root.objects(name)) {
      top += fmt::format("# {}:\n", name) +
             section.remark("lidar_net_info", "a unit's own ports are fixed");
      for (VendorObject& entry : section.objects("host_net_info")) {
        const auto port = [&](const char* key, std::uint16_t unit_port) {
          return static_cast<std::uint16_t>(
              entry.code(key, 0, 65535).value_or(gen2::usual_host_port(model, unit_port)));
        };
        const char* host_key = entry.has("host_ip") ? "host_ip" : "cmd_data_ip";
        hosts.push_back({model, entry.texts("lidar_ip"), parsed(entry, host_key, parse_ipv4),
                         parsed(entry, "multicast_ip", parse_ipv4),
                         port("point_data_port", own.points), port("imu_data_port", own.imu)});
        top += entry.remark(
            host_key, "lidard finds this machine's address in each unit's subnet; see address");
      }
      top += section.remark("host_net_info", "unless it only listens, lidard picks its own ports");
      top += section.remarks_on_the_rest();
    }
  }
  return hosts;
}

/// Null if the file does not say.
const HostEntry* host_of(const std::vector<HostEntry>& hosts, const std::string& unit) {
  const auto named = std::ranges::find_if(
      hosts, [&](const HostEntry& each) { return std::ranges::contains(each.units, unit); });
  if (named != hosts.end()) {
    return &*named;
  }
  const auto is_open = [](const HostEntry& each) { return each.units.empty(); };
  const auto open = std::ranges::find_if(hosts, is_open);
  const bool is_clear = std::ranges::all_of(
      hosts, [&](const HostEntry& each) { return !is_open(each) || each.group == open->group; });
  return open != hosts.end() && is_clear ? &*open : nullptr;
}

std::string gen2_pose(VendorObject& entry) {
  std::string toml;
  for (VendorObject& pose : entry.objects("extrinsic_parameter")) {
    const auto metres = [&](const char* key) {
      return pose.number(key, -1e6, 1e6).value_or(0) / 1000;
    };
    const auto degrees = [&](const char* key) {
      return std::fmod(pose.number(key, -1e4, 1e4).value_or(0), 360);
    };
    toml = fmt::format("pose = {{ x = {}, y = {}, z = {}, roll = {}, pitch = {}, yaw = {} }}\n",
                       metres("x"), metres("y"), metres("z"), degrees("roll"), degrees("pitch"),
                       degrees("yaw"));
    toml += pose.remarks_on_the_rest();
  }
  return toml;
}

std::string gen2_address(const std::string& address, const std::vector<HostEntry>& hosts,
                         bool is_master) {
  const HostEntry* host = host_of(hosts, address);
  return fmt::format("\n[[sensor]]\naddress = \"{}\"\n", address) +
         (is_master && host && host->group
              ? fmt::format("multicast = \"{}\"\n", to_string(*host->group))
              : "");
}

std::string gen2_settings(VendorObject& entry, bool is_all_hap) {
  std::string toml;
  try {
    if (const auto name = entry.text("name")) {
      toml += fmt::format("name = \"{}\"\n", point_stream_name(*name));
    }
  } catch (const std::invalid_argument&) {
    toml += entry.remark("name", "a name has only letters, digits, _, - and .");
  }
  const std::optional<int> pattern = entry.code("pattern_mode", 0, 2);
  if (pattern == 1 || (pattern == 0 && is_all_hap)) {
    toml += fmt::format("scan_pattern = \"{}repetitive\"\n", pattern == 1 ? "" : "non-");
  } else {
    toml += entry.remark("pattern_mode", pattern == 0 ? "only a HAP has a choice; see scan_pattern"
                                                      : "lidard has no slow repetitive pattern");
  }
  toml += gen2_pose(entry);
  toml += entry.remark("pcl_data_type", same_points);
  toml += entry.remark("blind_spot_set", "filter with range_m in a [[stream]]");
  toml += entry.remark("frame_id", "in ROS 2, a sensor's frame has its name");
  return toml + entry.remarks_on_the_rest();
}

std::string listening_keys(const std::vector<HostEntry>& hosts) {
  if (hosts.empty()) {
    throw std::invalid_argument("master_sdk is false, and no host_net_info says where to listen");
  }
  const auto place = [](const HostEntry& each, std::uint16_t port) {
    return to_string(Endpoint{each.group.value_or(each.host.value_or(Ipv4{})), port});
  };
  const HostEntry& first = hosts.front();
  std::string toml = fmt::format("listen = \"{}\"\n", place(first, first.point_port));
  if (first.imu_port != 0 && first.imu_port != first.point_port) {
    toml += fmt::format("listen_imu = \"{}\"\n", place(first, first.imu_port));
  }
  for (const HostEntry& other : hosts) {
    if (place(other, other.point_port) != place(first, first.point_port)) {
      toml += fmt::format("# The data for {} needs an instance of its own, with that as listen.\n",
                          place(other, other.point_port));
    }
  }
  return toml;
}

std::string import_gen2(VendorObject& root) {
  std::string top;
  root.objects("lidar_summary_info");
  const std::vector<HostEntry> hosts = read_hosts(root, top);
  const bool is_master = root.flag("master_sdk").value_or(true);
  top += is_master ? "" : listening_keys(hosts);
  const bool is_all_hap = std::ranges::all_of(hosts, gen2::is_hap, &HostEntry::model);

  std::string sensors;
  for (VendorObject& entry : root.objects("lidar_configs")) {
    const std::optional<Ipv4> address = parsed(entry, "ip", parse_ipv4);
    if (!address) {
      entry.fail("ip", "is missing");
    }
    sensors += gen2_address(to_string(*address), hosts, is_master);
    sensors += gen2_settings(entry, is_all_hap);
  }
  // The SDK's own samples have no lidar_configs.
  for (const HostEntry& host : sensors.empty() ? std::span(hosts) : std::span<const HostEntry>()) {
    for (const std::string& unit : host.units) {
      sensors += gen2_address(to_string(parse_ipv4(unit)), hosts, is_master);
    }
  }
  if (sensors.empty() && is_master) {
    sensors = hosts.size() == 1
                  ? fmt::format("\n[[sensor]]\nmodel = \"{}\"\n", hosts.front().model->name)
                  : "\n# No unit is named. List each; lidard discover prints the entries.\n";
    sensors +=
        hosts.size() == 1 && hosts.front().group
            ? fmt::format("multicast = \"{}\"\n", to_string(hosts.front().group.value_or(Ipv4{})))
            : "";
  }
  return top + root.remarks_on_the_rest() + sensors;
}

}  // namespace

std::string import_config(const std::string& json, const std::string& path) {
  try {
    const VendorObject::Json document = VendorObject::parse(json);
    VendorObject root(document, "");
    const auto has = [&](const char* key) { return root.has(key); };
    const bool is_gen1 = has("lidar_config") || has("hub_config");
    if (!is_gen1 &&
        std::ranges::none_of(
            std::array{"lidar_configs", "MID360", "Mid360s", "Mid360l", "HAP", "Avia2"}, has)) {
      throw std::invalid_argument(
          "it is no Livox config: it has no lidar_config, hub_config, lidar_configs or model's "
          "section");
    }
    std::string toml = is_gen1 ? import_gen1(root) : import_gen2(root);
    parse_config(toml, "the result");
    return toml;
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(one_line(fmt::format("cannot import {}: {}", path, error.what())));
  }
}

}  // namespace lidard::livox
