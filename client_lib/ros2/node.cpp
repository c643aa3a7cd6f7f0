#include "client_lib/ros2/node.hpp"

#include <dds/dds.h>

#include <fmt/format.h>

#include "client_lib/ros2/cdr_type.hpp"

extern "C" void lidard_clear_netmask(ddsi_sertype* type);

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

/// Fast DDS names only this machine's outer addresses, and Cyclone on loopback has no setting to
/// use those. With an empty netmask it tries every address, from 127.0.0.1, and the kernel lets
/// that source reach just this machine's, also those that come later.
void reach_own_addresses(dds_entity_t participant) {
  ddsi_sertype* type = make_cdr_type("lidard");
  const dds_entity_t topic =
      checked(::dds_create_topic_sertype(participant, "lidard", &type, nullptr, nullptr, nullptr),
              "start DDS");
  ::lidard_clear_netmask(type);
  ::dds_delete(topic);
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
      domain_(
          checked(::dds_create_domain(options_.domain, cyclone_config(options_.network).c_str()),
                  "start DDS")),
      participant_(
          checked(::dds_create_participant(options_.domain, nullptr, nullptr), "join the domain")),
      subscriptions_(checked(
          ::dds_create_reader(participant_, DDS_BUILTIN_TOPIC_DCPSSUBSCRIPTION, nullptr, nullptr),
          "watch for subscribers")),
      waitset_(::dds_create_waitset(participant_)) {
  checked(
      ::dds_waitset_attach(waitset_, ::dds_create_readcondition(subscriptions_, DDS_ANY_STATE), 0),
      "watch for subscribers");
  checked(::dds_waitset_attach(waitset_, waitset_, 0), "start DDS");
  if (!options_.network) {
    reach_own_addresses(participant_);
  }
}

Node::~Node() { ::dds_delete(domain_); }

const Publisher& Node::publisher(const std::string& topic, const std::string& type, Offer offer,
                                 int depth) {
  const auto remapped = options_.remappings.find(topic);
  const std::size_t slash = type.find('/');
  const Names names{
      "rt" + (remapped == options_.remappings.end() ? topic : remapped->second),
      fmt::format("{}::msg::dds_::{}_", type.substr(0, slash), type.substr(slash + 1))};
  Publisher& publisher = publishers_[names];
  publisher.depth_ = depth;
  if (offer != Offer::on_demand || demand_.contains(names)) {
    start(names, publisher, offer);
  }
  return publisher;
}

void Node::start(const Names& names, Publisher& publisher, Offer offer) const {
  if (publisher.writer_ > 0) {
    return;
  }
  const std::unique_ptr<dds_qos_t, void (*)(dds_qos_t*)> qos(::dds_create_qos(), ::dds_delete_qos);
  ::dds_qset_reliability(qos.get(), DDS_RELIABILITY_RELIABLE, DDS_SECS(1));
  ::dds_qset_history(qos.get(), DDS_HISTORY_KEEP_LAST, publisher.depth_);
  ::dds_qset_durability(qos.get(), offer == Offer::latched ? DDS_DURABILITY_TRANSIENT_LOCAL
                                                           : DDS_DURABILITY_VOLATILE);
  ::dds_qset_writer_data_lifecycle(qos.get(), false);
  ddsi_sertype* type = make_cdr_type(names.second);
  const std::string what = "publish " + names.first.substr(2);
  const dds_entity_t topic = checked(::dds_create_topic_sertype(participant_, names.first.c_str(),
                                                                &type, nullptr, nullptr, nullptr),
                                     what);
  publisher.writer_ = checked(::dds_create_writer(participant_, topic, qos.get(), nullptr), what);
}

void Node::interrupt() const { ::dds_waitset_set_trigger(waitset_, true); }

void Node::spin_for(Nanos time) {
  ::dds_waitset_wait(waitset_, nullptr, 0, time.count());
  void* sample = nullptr;
  dds_sample_info_t info{};
  for (; ::dds_take(subscriptions_, &sample, &info, 1, 1) == 1; sample = nullptr) {
    const auto& subscriber = *static_cast<dds_builtintopic_endpoint_t*>(sample);
    const Names names =
        info.valid_data ? Names{subscriber.topic_name, subscriber.type_name} : Names{};
    ::dds_return_loan(subscriptions_, &sample, 1);
    if (names.second.ends_with("::CustomMsg_") && demand_.size() < 4096) {
      demand_.insert(names);
    }
    if (const auto found = publishers_.find(names); found != publishers_.end()) {
      start(names, found->second, Offer::on_demand);
    }
  }
}

}  // namespace lidard::ros2
