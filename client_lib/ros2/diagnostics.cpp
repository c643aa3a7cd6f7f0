// The daemon's health as diagnostic_msgs/DiagnosticArray.
#include <nlohmann/json.hpp>

#include "client_lib/ros2/messages.hpp"

namespace lidard::ros2 {
namespace {

using Document = nlohmann::ordered_json;

enum Level : std::uint8_t { level_ok, level_warning, level_error, level_stale };

void put_status(Cdr& message, const std::string& name, const Document& item, Level level,
                std::string text) {
  for (const Document& problem : item.value("problems", Document::array())) {
    level = std::max(level, problem.at("severity") == "error" ? level_error : level_warning);
    text += "; " + problem.at("text").get<std::string>();
  }
  message.put(static_cast<std::uint8_t>(level), name, text, item.value("serial", ""));
  Document values = item;
  for (const char* key : {"problems", "sensors", "streams", "counters", "other_traffic"}) {
    values.erase(key);
  }
  values = values.empty() ? values : values.flatten();
  message.put_length(values.size());
  for (const auto& each : values.items()) {
    message.put(each.key().substr(1),
                each.value().is_string() ? each.value().get<std::string>() : each.value().dump());
  }
}

}  // namespace

Message diagnostics(const std::optional<HealthReport>& report, const std::string& instance) {
  const auto message = with_header(utc_now(), "");
  const std::string name = instance == "default" ? "lidard" : "lidard " + instance;
  if (!report || report->is_stale()) {
    message->put_length(1);
    put_status(*message, name, Document::object(), report ? level_stale : level_error,
               report ? "lidard has stopped answering" : "lidard is not running");
    return message;
  }
  const Document health = Document::parse(report->json);
  // A sensor's status stands for its own streams too.
  std::vector<Document> configured;
  for (const Document& stream : health.at("streams")) {
    if (stream.contains("sensors") && stream.at("sensors").at(0) != stream.at("name")) {
      configured.push_back(stream);
    }
  }
  message->put_length(1 + health.at("sensors").size() + configured.size());
  put_status(*message, name, health, health.at("healthy").get<bool>() ? level_ok : level_error,
             health.at("summary"));
  for (const Document& sensor : health.at("sensors")) {
    const std::string state = sensor.at("state");
    put_status(*message, name + ": " + sensor.at("name").get<std::string>(), sensor,
               state == "streaming" || state == "standby" ? level_ok : level_error, state);
  }
  for (const Document& stream : configured) {
    put_status(*message, name + ": " + stream.at("name").get<std::string>(), stream, level_ok,
               "stream");
  }
  return message;
}

}  // namespace lidard::ros2
