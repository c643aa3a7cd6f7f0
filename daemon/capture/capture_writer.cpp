#include "daemon/capture/capture_writer.hpp"

#include <pcap/pcap.h>

#include "shm_protocol/descriptor.hpp"

namespace lidard {

CaptureWriter::CaptureWriter(const std::string& path)
    : CaptureWriter(path, std::fopen(path.c_str(), "wbe")) {}

CaptureWriter::CaptureWriter(std::string path, std::FILE* file)
    : path_(std::move(path)), file_(nullptr, ::pcap_dump_close) {
  if (file == nullptr) {
    throw_errno("cannot write " + path_);
  }
  const std::unique_ptr<pcap_t, void (*)(pcap_t*)> format(
      ::pcap_open_dead_with_tstamp_precision(DLT_RAW, 65535, PCAP_TSTAMP_PRECISION_NANO),
      ::pcap_close);
  if (!format) {
    std::ignore = std::fclose(file);
    throw std::bad_alloc();
  }
  file_.reset(::pcap_dump_fopen(format.get(), file));
  if (!file_) {
    throw std::runtime_error(std::string("cannot write ") + ::pcap_geterr(format.get()));
  }
}

void CaptureWriter::write(Nanos utc, const UdpPacket& packet) {
  const Bytes bytes = wrap_udp(packet);
  const auto size = static_cast<bpf_u_int32>(bytes.size());
  const timespec time = to_timespec(utc);
  const pcap_pkthdr header{{time.tv_sec, time.tv_nsec}, size, size};
  ::pcap_dump(reinterpret_cast<u_char*>(file_.get()), &header, bytes.data());
}

void CaptureWriter::flush() {
  if (::pcap_dump_flush(file_.get()) != 0 || std::ferror(::pcap_dump_file(file_.get())) != 0) {
    throw_errno("cannot write " + path_);
  }
}

}  // namespace lidard
