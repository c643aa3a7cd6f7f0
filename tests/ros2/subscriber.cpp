// Subscribes with Fast DDS, ROS 2's default middleware, as it comes. Each message goes to stdout as
// the index of its subscription, its size and its bytes, until SIGTERM.
// Usage: dds-subscriber DOMAIN TOPIC TYPE [TOPIC TYPE]...
#include <unistd.h>

#include <cstdint>
#include <fastdds/dds/domain/DomainParticipant.hpp>
#include <fastdds/dds/domain/DomainParticipantFactory.hpp>
#include <fastdds/dds/subscriber/DataReader.hpp>
#include <fastdds/dds/subscriber/Subscriber.hpp>
#include <list>

namespace {

namespace fast = eprosima::fastdds::dds;
namespace rtps = eprosima::fastrtps::rtps;

class RawType final : public fast::TopicDataType {
 public:
  explicit RawType(const char* name) {
    setName(name);
    m_typeSize = 1024;
    auto_fill_type_object(false);
    auto_fill_type_information(false);
  }

  bool deserialize(rtps::SerializedPayload_t* payload, void* data) override {
    static_cast<std::string*>(data)->assign(reinterpret_cast<char*>(payload->data),
                                            payload->length);
    return true;
  }
  bool serialize(void* /*data*/, rtps::SerializedPayload_t* /*payload*/) override { return false; }
  std::function<std::uint32_t()> getSerializedSizeProvider(void* /*data*/) override { return {}; }
  void* createData() override { return new std::string; }
  void deleteData(void* data) override { delete static_cast<std::string*>(data); }
  bool getKey(void* /*data*/, rtps::InstanceHandle_t* /*handle*/, bool /*md5*/) override {
    return false;
  }
};

struct Printer final : fast::DataReaderListener {
  explicit Printer(std::uint32_t place) : index(place) {}

  void on_data_available(fast::DataReader* reader) override {
    fast::SampleInfo info;
    while (reader->take_next_sample(&bytes, &info) == ReturnCode_t::RETCODE_OK) {
      if (info.valid_data) {
        const std::array head{index, static_cast<std::uint32_t>(bytes.size())};
        ::flockfile(stdout);
        std::fwrite(head.data(), sizeof(head), 1, stdout);
        std::fwrite(bytes.data(), bytes.size(), 1, stdout);
        std::fflush(stdout);
        ::funlockfile(stdout);
      }
    }
  }

  std::uint32_t index;
  std::string bytes;
};

}  // namespace

int main(int argc, char** argv) try {
  std::list<Printer> printers;
  for (int i = 2; i + 1 < argc; i += 2) {
    // A participant each, since Fast DDS gives a topic one type in each.
    fast::DomainParticipant* participant =
        fast::DomainParticipantFactory::get_instance()->create_participant(
            std::stoi(argv[1]), fast::PARTICIPANT_QOS_DEFAULT);
    fast::TypeSupport(new RawType(argv[i + 1])).register_type(participant);
    fast::DataReaderQos qos;
    qos.reliability().kind = fast::RELIABLE_RELIABILITY_QOS;
    qos.history().depth = 200;
    qos.endpoint().history_memory_policy = rtps::PREALLOCATED_WITH_REALLOC_MEMORY_MODE;
    if (const std::string_view topic = argv[i];
        topic == "rt/tf_static" || topic == "ros_discovery_info") {
      qos.durability().kind = fast::TRANSIENT_LOCAL_DURABILITY_QOS;
    }
    participant->create_subscriber(fast::SUBSCRIBER_QOS_DEFAULT)
        ->create_datareader(
            participant->create_topic(argv[i], argv[i + 1], fast::TOPIC_QOS_DEFAULT), qos,
            &printers.emplace_back(i / 2 - 1));
  }
  ::pause();
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
