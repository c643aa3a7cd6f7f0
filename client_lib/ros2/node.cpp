#include "client_lib/ros2/node.hpp"

#include <dds/dds.h>

#include <fmt/format.h>

#include "client_lib/ros2/cdr_type.hpp"
#include "client_lib/ros2/loopback.hpp"

namespace lidard::ros2 {
namespace {

dds_entity_t checked(dds_return_t result, const std::string& what) {
  if (result < 0) {
    throw std::runtime_error(fmt::format("cannot {}: {}", what, ::dds_strretcode(result)));
  }
  return result;
}

std::string cyclone_config(const std::optional<std::string>& network) {
  // The history's depth bounds what a slow subscriber costs, so a write need never wait for one.
  // Frequent heartbeats get lost fragments sent again before the next cloud comes.
  const std::string common =
      "<Internal><Watermarks><WhcHigh>1 GiB</WhcHigh><WhcHighInit>1 GiB</"
      "WhcHighInit><WhcAdaptive>false</WhcAdaptive></Watermarks>"
      "<HeartbeatInterval min='5ms' minsched='5ms'>20ms</HeartbeatInterval>"
      "</Internal>";
  if (!network) {
    // Loopback has no multicast, so each port that a local participant may have is asked in turn.
    return common +
           "<General><Interfaces><NetworkInterface address='127.0.0.1' "
           "multicast='false'/></Interfaces>"
           "<AllowMulticast>false</AllowMulticast><MaxMessageSize>65000B</MaxMessageSize>"
           "<MaxRexmitMessageSize>65000B</MaxRexmitMessageSize><FragmentSize>62000B</"
           "FragmentSize></General>"
           "<Discovery><ParticipantIndex>auto</ParticipantIndex><MaxAutoParticipantIndex>63</"
           "MaxAutoParticipantIndex>"
           "<SPDPInterval>2s</SPDPInterval><Peers><Peer address='127.0.0.1'/></Peers></Discovery>";
  }
  const char* users = ::secure_getenv("CYCLONEDDS_URI");
  return common +
         (network->empty() ? ""
                           : "<General><Interfaces><NetworkInterface name='" + *network +
                                 "'/></Interfaces></General>") +
         (users ? std::string(",") + users : "");
}

using Qos = std::unique_ptr<dds_qos_t, void (*)(dds_qos_t*)>;

Qos with_user_data(std::string_view text) {
  Qos qos(::dds_create_qos(), ::dds_delete_qos);
  ::dds_qset_userdata(qos.get(), text.data(), text.size());
  return qos;
}

std::string user_data_in(const dds_qos_t* qos) {
  void* bytes = nullptr;
  std::size_t size = 0;
  ::dds_qget_userdata(qos, &bytes, &size);
  const std::unique_ptr<void, void (*)(void*)> owner(bytes, ::dds_free);
  return std::string(std::string_view(static_cast<const char*>(bytes), size));
}

Guid guid_of(dds_entity_t entity) {
  dds_guid_t guid{};
  checked(::dds_get_guid(entity, &guid), "start DDS");
  return std::to_array(guid.v);
}

/// From one such as "sensor_msgs/Imu".
std::string dds_type_name(std::string_view type) {
  const std::size_t slash = type.find('/');
  return fmt::format("{}::msg::dds_::{}_", type.substr(0, slash), type.substr(slash + 1));
}

dds_entity_t create_domain(const Node::Options& options) {
  if (!options.network) {
    reach_own_addresses_by_loopback();
  }
  return checked(::dds_create_domain(options.domain, cyclone_config(options.network).c_str()),
                 "start DDS");
}

dds_entity_t create_writer(dds_entity_t participant, const std::string& topic_name,
                           std::string_view type_name, int depth, bool is_latched) {
  const Qos qos = with_user_data(announce_type_hash(type_name));
  ::dds_qset_reliability(qos.get(), DDS_RELIABILITY_RELIABLE, DDS_SECS(1));
  ::dds_qset_history(qos.get(), DDS_HISTORY_KEEP_LAST, depth);
  ::dds_qset_durability(qos.get(),
                        is_latched ? DDS_DURABILITY_TRANSIENT_LOCAL : DDS_DURABILITY_VOLATILE);
  ::dds_qset_writer_data_lifecycle(qos.get(), false);
  ddsi_sertype* type = make_cdr_type(dds_type_name(type_name));
  const std::string what = "publish " + topic_name;
  const dds_entity_t topic = checked(
      ::dds_create_topic_sertype(participant, topic_name.c_str(), &type, nullptr, nullptr, nullptr),
      what);
  return checked(::dds_create_writer(participant, topic, qos.get(), nullptr), what);
}

}  // namespace

bool Publisher::has_subscribers() const {
  dds_publication_matched_status_t status{};
  return writer_ > 0 && ::dds_get_publication_matched_status(writer_, &status) == 0 &&
         status.current_count > 0;
}

void Publisher::publish(const Message& message) const {
  checked(::dds_write(writer_, &message), "publish");
}

Node::Node(Options options)
    : options_(std::move(options)),
      domain_(create_domain(options_)),
      participant_(checked(
          ::dds_create_participant(options_.domain, with_user_data("enclave=/;").get(), nullptr),
          "join the domain")),
      subscriptions_(checked(
          ::dds_create_reader(participant_, DDS_BUILTIN_TOPIC_DCPSSUBSCRIPTION, nullptr, nullptr),
          "watch for subscribers")),
      waitset_(::dds_create_waitset(participant_)) {
  checked(
      ::dds_waitset_attach(waitset_, ::dds_create_readcondition(subscriptions_, DDS_ANY_STATE), 0),
      "watch for subscribers");
  checked(::dds_waitset_attach(waitset_, waitset_, 0), "start DDS");
}

Node::~Node() { ::dds_delete(domain_); }

const Publisher& Node::publisher(const std::string& topic, const std::string& type, Offer offer,
                                 int depth) {
  const auto remapped = options_.remappings.find(topic);
  const Names names{"rt" + (remapped == options_.remappings.end() ? topic : remapped->second),
                    dds_type_name(type)};
  Publisher& publisher = publishers_[names];
  publisher.type_ = type;
  publisher.depth_ = depth;
  if (offer != Offer::on_demand || demand_.contains(names)) {
    start(names, publisher, offer);
  }
  return publisher;
}

void Node::start(const Names& names, Publisher& publisher, Offer offer) {
  if (publisher.writer_ == 0) {
    publisher.writer_ = create_writer(participant_, names.first, publisher.type_, publisher.depth_,
                                      offer == Offer::latched);
    writers_.push_back(guid_of(publisher.writer_));
  }
}

/// A node cannot read the graph's messages of another era, and may even end at one.
void Node::update_graph(std::optional<Era> newcomer) {
  if (newcomer && graph_.writer_ == 0) {
    graph_.writer_ = create_writer(participant_, std::string(graph_topic), graph_type, 1, true);
  } else if (!newcomer && graph_.writer_ > 0 && !graph_.has_subscribers()) {
    const dds_entity_t topic = ::dds_get_topic(graph_.writer_);
    ::dds_delete(graph_.writer_.exchange(0));
    ::dds_delete(topic);
  }
  era_ = newcomer.value_or(era_);
  if (graph_.writer_ > 0 && (newcomer || announced_writers_ != writers_.size())) {
    graph_.publish(describe_node(guid_of(participant_), options_.name, writers_, era_));
    announced_writers_ = writers_.size();
  }
}

void Node::interrupt() const { ::dds_waitset_set_trigger(waitset_, true); }

void Node::spin_for(Nanos time) {
  update_graph(std::nullopt);
  ::dds_waitset_wait(waitset_, nullptr, 0, time.count());
  std::optional<Era> newcomer;
  void* sample = nullptr;
  dds_sample_info_t info{};
  for (; ::dds_take(subscriptions_, &sample, &info, 1, 1) == 1; sample = nullptr) {
    const auto& subscriber = *static_cast<dds_builtintopic_endpoint_t*>(sample);
    const Names names =
        info.valid_data ? Names{subscriber.topic_name, subscriber.type_name} : Names{};
    if (names.first == graph_topic && info.instance_state == DDS_IST_ALIVE) {
      newcomer = era_of(user_data_in(subscriber.qos));
    }
    ::dds_return_loan(subscriptions_, &sample, 1);
    if (names.second.ends_with("::CustomMsg_") && demand_.size() < 4096) {
      demand_.insert(names);
    }
    if (const auto found = publishers_.find(names); found != publishers_.end()) {
      start(names, found->second, Offer::on_demand);
    }
  }
  if (newcomer) {
    update_graph(newcomer);
  }
}

}  // namespace lidard::ros2
