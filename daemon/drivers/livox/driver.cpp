// Joins the parts of the Livox driver to the interfaces that the core knows.
#include "daemon/drivers/livox/driver.hpp"

#include "daemon/drivers/config_importer.hpp"
#include "daemon/drivers/livox/connections.hpp"
#include "daemon/drivers/livox/gen1_data.hpp"
#include "daemon/drivers/livox/gen1_status.hpp"
#include "daemon/drivers/livox/gen2_data.hpp"
#include "daemon/drivers/livox/import_config.hpp"
#include "daemon/drivers/livox/lvx_reader.hpp"
#include "daemon/drivers/livox/scan_spreader.hpp"
#include "daemon/drivers/livox/self_test.hpp"
#include "daemon/drivers/livox/sensor_keys.hpp"
#include "daemon/drivers/livox/set_address.hpp"

namespace lidard::livox {
namespace {

Parsed parse_either(ByteSpan bytes, Arrival arrival, Checksum checksum) {
  return !bytes.empty() && bytes[0] <= gen2::avia2_data_version
             ? gen2::parse_data(bytes, arrival, checksum)
             : gen1::parse_data(bytes, arrival);
}

class LivoxDecoder final : public Decoder {
 public:
  Parsed parse(ByteSpan payload, Arrival arrival) override {
    Parsed parsed = parse_either(payload, arrival, Checksum::checked);
    if (parsed && parsed->has_frame_stamp) {
      spreader_.spread(*parsed);
    }
    return parsed;
  }

  bool begin_epoch(std::span<const Datagram> first, const Model* model) override {
    const LivoxModel* known = as_livox(model);
    timing_ = infer_timing(first, known);
    is_gen2_ = generation_of(first.front()) == Generation::second;
    return (first.size() <= 2 || timing_ == infer_timing(first, nullptr)) &&
           (!model || (known && known->generation == generation_of(first.front())));
  }

  const Model* guess_model() const override {
    const auto* found = std::ranges::find_if(all_models, [this](const LivoxModel& model) {
      // Gen1 models share their timings.
      return is_gen2_ && model.generation == Generation::second && model.timing() == timing_;
    });
    return found == all_models.end() ? nullptr : found;
  }

  void complete(Datagram& datagram) const override { timing_.apply_to(datagram); }

  ImuSample imu_sample(const Datagram& datagram) const override {
    return load<ImuSample>(datagram.samples, 0);
  }

 private:
  ScanSpreader spreader_;
  Timing timing_;
  bool is_gen2_ = false;
};

class LivoxDriver final : public Driver,
                          public SensorKeys,
                          public FileFormats,
                          public Connector,
                          public ConfigImporter {
 public:
  std::string_view maker() const override { return "Livox"; }
  std::span<const Decoding> decodings() const override { return livox::decodings(); }
  std::span<const Condition> conditions() const override { return gen1::conditions; }

  std::vector<const Model*> models() const override {
    std::vector<const Model*> all(all_models.size());
    std::ranges::transform(all_models, all.begin(), [](const Model& model) { return &model; });
    return all;
  }

  std::expected<std::string, std::string> full_serial(const std::string& text) const override {
    const std::string serial = normalise_serial(text).value_or("");
    if (serial.size() < 14) {
      return std::unexpected(
          "give the 14 letters and digits on the unit's label, and for a Mid-100 add the head's "
          "digit, 1 to 3");
    }
    return with_head_digit(serial);
  }

  Traffic classify(ByteSpan start) const override {
    if (start.empty() || start[0] == gen1::start_of_frame) {
      return start.empty() ? Traffic::foreign : Traffic::control;
    }
    const bool is_gen2 =
        start[0] == gen2::data_version && start.size() > 7 && load<std::uint16_t>(start, 5) == 96;
    return is_gen2 || start[0] == gen1::data_version ? Traffic::data : Traffic::foreign;
  }

  std::optional<Sender> sender_of(const UdpPacket& packet) const override {
    const ByteSpan bytes = packet.payload;
    return bytes.size() >= gen1::data_header_bytes && bytes[0] == gen1::data_version
               ? std::optional(Sender{packet.from.address, bytes[1], bytes[2]})
               : std::nullopt;
  }

  Parsed parse(ByteSpan payload, Arrival arrival, Checksum checksum) const override {
    return parse_either(payload, arrival, checksum);
  }

  std::unique_ptr<Decoder> make_decoder() const override {
    return std::make_unique<LivoxDecoder>();
  }

  StageTimes test_decoder(Device& device) const override { return self_test(device); }

  Datagram trial_datagram(Bytes& storage, std::minstd_rand& random) const override {
    return wall_datagram(storage, random);
  }

  std::vector<std::string_view> keys() const override { return sensor_keys(); }

  std::any read_keys(const TomlTable& entry, const SensorConfig& sensor) const override {
    return read_settings(entry, sensor);
  }

  std::vector<std::string_view> format_names() const override { return {"LVX", "LVX2"}; }

  std::unique_ptr<CaptureReader> open_file(const std::string& name,
                                           std::unique_ptr<ByteSource>& source) const override {
    return open_lvx(name, source);
  }

  std::unique_ptr<DataSource> connect(const SourceContext& context,
                                      const Config& config) const override {
    return std::make_unique<Connections>(context, config);
  }

  SearchResult search(Ipv4 host, std::span<const SensorConfig> listed) const override {
    return describe(sight_units(host, listed));
  }

  std::optional<std::string> set_address(Ipv4 host, const AddressChange& change) const override {
    return full_serial(change.serial) ? std::optional(set_unit_address(host, change))
                                      : std::nullopt;
  }

  std::string import_config(const std::string& text, const std::string& path) const override {
    return livox::import_config(text, path);
  }
};

}  // namespace

const Driver& driver() {
  static const LivoxDriver instance;
  return instance;
}

}  // namespace lidard::livox
