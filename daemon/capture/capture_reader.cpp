#include "daemon/capture/capture_reader.hpp"

#include <fmt/format.h>
#include <pcap/pcap.h>
#include <stdio_ext.h>

#include <algorithm>
#include <filesystem>

#include "daemon/livox/gen1_control.hpp"
#include "daemon/livox/gen1_data.hpp"
#include "shm_protocol/descriptor.hpp"

namespace lidard {
namespace {

LinkLayer link_layer(int type, const std::string& path) {
  switch (type) {
    case DLT_EN10MB:
      return LinkLayer::ethernet;
    case DLT_LINUX_SLL:
      return LinkLayer::cooked_v1;
    case DLT_LINUX_SLL2:
      return LinkLayer::cooked_v2;
    case DLT_RAW:
    case DLT_IPV4:
      return LinkLayer::raw_ip;
    default:
      throw std::runtime_error(
          fmt::format("{} has the link type {}; only Ethernet, Linux cooked and raw IP are read",
                      path, ::pcap_datalink_val_to_description_or_dlt(type)));
  }
}

/// Clamped, so that a corrupt time cannot overflow later sums.
Nanos time_of(const pcap_pkthdr& header) {
  return std::chrono::seconds(std::clamp<std::int64_t>(header.ts.tv_sec, 0, UINT32_MAX)) +
         Nanos(std::clamp<std::int64_t>(header.ts.tv_usec, 0, 999'999'999));
}

}  // namespace

CaptureReader::CaptureReader(std::string path)
    : path_(std::move(path)), buffer_(std::size_t{1} << 17U), file_(nullptr, ::pcap_close) {
  std::FILE* stream = std::fopen(path_.c_str(), "rbe");
  if (stream == nullptr) {
    throw_errno("cannot read " + path_);
  }
  std::setvbuf(stream, buffer_.data(), _IOFBF, buffer_.size());
  ::__fsetlocking(stream, FSETLOCKING_BYCALLER);
  std::array<char, PCAP_ERRBUF_SIZE> error{};
  file_.reset(
      ::pcap_fopen_offline_with_tstamp_precision(stream, PCAP_TSTAMP_PRECISION_NANO, error.data()));
  if (!file_) {
    std::fclose(stream);
    throw std::runtime_error(
        fmt::format("{} is not a pcap or pcapng capture: {}", path_, error.data()));
  }
  link_ = link_layer(::pcap_datalink(file_.get()), path_);
  size_ = std::filesystem::is_regular_file(path_) ? std::filesystem::file_size(path_) : 0;
}

std::optional<CaptureReader::Record> CaptureReader::next() {
  pcap_pkthdr* header = nullptr;
  const u_char* bytes = nullptr;
  int result = 0;
  while ((result = ::pcap_next_ex(file_.get(), &header, &bytes)) == 1) {
    ++packets_;
    const std::optional<UdpPacket> udp = find_udp(link_, {bytes, header->caplen});
    if (!udp || udp->payload.empty() || udp->payload[0] == gen1::start_of_frame) {
      continue;
    }
    if (!udp->is_cut) {
      return Record{time_of(*header), udp->from.address, udp->payload};
    }
    cut_packets_ += udp->payload[0] == gen1::data_version ? 1 : 0;
  }
  if (result == PCAP_ERROR) {
    if (std::feof(::pcap_file(file_.get())) == 0) {
      throw std::runtime_error(fmt::format("cannot read {} after packet {}: {}", path_, packets_,
                                           ::pcap_geterr(file_.get())));
    }
    is_cut_off_ = true;
  }
  return std::nullopt;
}

double CaptureReader::progress() const {
  return size_ == 0 ? 0
                    : static_cast<double>(std::ftell(::pcap_file(file_.get()))) /
                          static_cast<double>(size_);
}

std::vector<std::string> CaptureReader::warnings(const Counters& unowned) const {
  std::vector<std::string> warnings;
  if (is_cut_off_) {
    warnings.push_back(
        fmt::format("{} is cut off (truncated); read its {} whole packets", path_, packets_));
  }
  if (cut_packets_ > 0) {
    warnings.push_back(fmt::format(
        "{} datagrams in {} were captured only in part; capture with a snap length of 1500 or more",
        cut_packets_, path_));
  }
  // What is too short or of another version is other traffic.
  if (const std::string rejects = describe_growth(unowned.snapshot(), {}, Count::unknown_type);
      !rejects.empty()) {
    warnings.push_back("dropped malformed Livox datagrams: " + rejects);
  }
  return warnings;
}

std::runtime_error CaptureReader::no_data_error(const Counters& unowned) const {
  std::vector<std::string> causes = warnings(unowned);
  causes.insert(
      causes.begin(),
      unowned[Count::stranger] > 0
          ? fmt::format("{} has Livox data, but none of a chosen sensor", path_)
          : fmt::format("{} has no Livox Gen1 point data in its {} packets", path_, packets_));
  return std::runtime_error(fmt::format("{}", fmt::join(causes, "; ")));
}

}  // namespace lidard
