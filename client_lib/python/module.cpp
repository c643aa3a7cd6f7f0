// lidard._core. src/lidard has the types and the rest of the package.
#include <cxxabi.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <unistd.h>

#include <lidard/client.hpp>

#include <utility>

#include "shm_protocol/clock.hpp"
#include "shm_protocol/frame_layout.hpp"

namespace py = pybind11;

namespace lidard {
namespace {

/// As it exits, Python before 3.14 unwinds a daemon thread that wants the GIL, and destructors
/// would then run without it. Such a thread waits for the end instead.
template <class Call>
auto or_wait_for_exit(const Call& call) {
  try {
    return call();
  } catch (const abi::__forced_unwind&) {
    for (;;) {
      ::pause();
    }
  }
}

void take_gil(PyThreadState* thread) {
  or_wait_for_exit([=] { PyEval_RestoreThread(thread); });
}

py::dtype dtype_of(std::uint32_t type) {
  if (type == LIDARD_FLOAT32) {
    return py::dtype::of<float>();
  }
  return type == LIDARD_UINT32 ? py::dtype::of<std::uint32_t>() : py::dtype::of<std::uint8_t>();
}

struct PythonFrame {
  PythonFrame(const FrameView& frame, std::shared_ptr<void> data_owner)
      : header(frame.header()),
        sections(frame.sections().begin(), frame.sections().end()),
        data(frame.raw().data),
        missed(frame.missed()),
        restarted(frame.restarted()),
        owner(std::move(data_owner)) {
    std::erase_if(sections,
                  [](const lidard_section& each) { return element_bytes(each.type) == 0; });
  }

  py::array array(const std::string& name) const {
    const auto found = std::ranges::find_if(
        sections, [&](const lidard_section& each) { return name == each.name; });
    if (found == sections.end()) {
      throw py::key_error("the frame has no section '" + name + "'");
    }
    if (!owner) {
      throw std::runtime_error("a view's frame has data only during the call");
    }
    const py::capsule base(new std::shared_ptr<void>(owner),
                           [](void* held) { delete static_cast<std::shared_ptr<void>*>(held); });
    py::array result(dtype_of(found->type),
                     std::vector<py::ssize_t>(found->shape, found->shape + found->rank),
                     data + found->offset, base);
    if (is_in_ring) {
      result.attr("setflags")(false);
    }
    return result;
  }

  std::vector<std::string> names() const {
    std::vector<std::string> all(sections.size());
    std::ranges::transform(sections, all.begin(),
                           [](const lidard_section& each) { return each.name; });
    return all;
  }

  lidard_frame_header header;
  std::vector<lidard_section> sections;
  const unsigned char* data;
  std::uint64_t missed;
  bool restarted;
  std::shared_ptr<void> owner;  ///< Each array shares it.
  bool is_in_ring = false;
};

/// Its members are used only under the GIL.
class PythonReader {
 public:
  PythonReader(const std::string& stream, const std::string& instance, std::uint32_t trusted_uid)
      : reader_(std::make_shared<Reader>(stream, instance, trusted_uid)) {}

  std::string stream() const { return usable()->stream(); }
  int fd() const { return usable()->fd(); }
  void close() { reader_.reset(); }
  bool is_closed() const { return !reader_; }

  std::pair<int, py::object> read(std::optional<double> timeout_s, bool latest) {
    const std::shared_ptr<Frame> frame = take_frame();
    const Status status = wait(timeout_s, [&](Reader& reader, std::chrono::milliseconds time) {
      return reader.read(*frame, time, latest ? Which::latest : Which::next);
    });
    return {std::to_underlying(status),
            status == Status::ok ? py::cast(PythonFrame(*frame, frame)) : py::none()};
  }

  std::pair<int, py::object> view(const py::function& visit, std::optional<double> timeout_s,
                                  bool latest) {
    const auto lease = std::make_shared<std::shared_ptr<Reader>>();
    py::object result = py::none();
    PyThreadState* thread = PyThreadState_Get();
    const auto lend = [&](const FrameView& in_ring) {
      take_gil(thread);
      const auto release = [](PyThreadState*) { PyEval_SaveThread(); };
      const std::unique_ptr<PyThreadState, decltype(release)> held(thread);
      *lease = in_use_.lock();
      lease_ = lease;
      const py::object lent = py::cast(PythonFrame(in_ring, lease));
      const auto end_loan = [](PythonFrame* frame) { frame->owner.reset(); };
      const std::unique_ptr<PythonFrame, decltype(end_loan)> frame(lent.cast<PythonFrame*>());
      frame->is_in_ring = true;
      result = py::reinterpret_steal<py::object>(
          or_wait_for_exit([&] { return PyObject_CallOneArg(visit.ptr(), lent.ptr()); }));
      if (!result) {
        throw py::error_already_set();
      }
    };

    const Status status = wait(timeout_s, [&](Reader& reader, std::chrono::milliseconds time) {
      return reader.view(lend, time, latest ? Which::latest : Which::next);
    });
    if (lease.use_count() > 1) {
      throw std::runtime_error(
          "an array of a view was kept, and the daemon will overwrite it: return a copy, or use "
          "read()");
    }
    return {std::to_underlying(status), result};
  }

 private:
  Reader* usable() const {
    if (!reader_) {
      throw py::value_error("the reader is closed");
    }
    if (is_busy_) {
      throw std::runtime_error("the reader is in use; each thread needs its own");
    }
    return reader_.get();
  }

  /// Fresh pages would cost more than the copy, so the memory of frames that have gone is used
  /// again.
  std::shared_ptr<Frame> take_frame() {
    auto frame = std::make_unique<Frame>();
    if (!spare_->empty()) {
      *frame = std::move(spare_->back());
      spare_->pop_back();
    }
    return {frame.release(), [spare = spare_](Frame* gone) {
              const std::unique_ptr<Frame> owned(gone);
              if (spare->size() < 2) {
                spare->push_back(std::move(*gone));
              }
            }};
  }

  /// In short turns, since a signal may go to another thread.
  template <class Step>
  Status wait(std::optional<double> timeout_s, const Step& step) {
    const Nanos deadline = timeout_s && *timeout_s < 1e9
                               ? steady_now() + from_seconds(std::max(*timeout_s, 0.0))
                               : never;
    for (;;) {
      usable();
      // Reading on could unmap the ring under an array that a view has let out.
      if (!lease_.expired()) {
        PyGC_Collect();
      }
      if (!lease_.expired()) {
        throw std::runtime_error(
            "an array of an earlier view is still alive: delete it before reading on");
      }
      const std::shared_ptr<Reader> reader = reader_;
      in_use_ = reader;
      const auto finish = [](bool* busy) { *busy = false; };
      const std::unique_ptr<bool, decltype(finish)> busy(&(is_busy_ = true));
      const Status status = [&] {
        const std::unique_ptr<PyThreadState, void (*)(PyThreadState*)> released(PyEval_SaveThread(),
                                                                                take_gil);
        return step(*reader, std::chrono::ceil<std::chrono::milliseconds>(
                                 std::clamp<Nanos>(deadline - steady_now(), 0ms, 200ms)));
      }();
      if (status == Status::ok || status == Status::torn ||
          (status != Status::interrupted && steady_now() >= deadline)) {
        return status;
      }
      if (PyErr_CheckSignals() != 0) {
        throw py::error_already_set();
      }
    }
  }

  std::shared_ptr<Reader> reader_;
  std::weak_ptr<Reader> in_use_;  ///< Even if it is closed meanwhile.
  std::weak_ptr<void> lease_;
  std::shared_ptr<std::vector<Frame>> spare_ = std::make_shared<std::vector<Frame>>();
  bool is_busy_ = false;
};

void define_frame(py::module_& module) {
  py::class_<PythonFrame> frame(module, "Frame",
                                "A frame: its header's fields, and its sections as arrays.");
  for_each_header_field([&](const char* name, auto member) {
    frame.def_property_readonly(name,
                                [member](const PythonFrame& self) { return self.header.*member; });
  });
  for (const auto& [name, flag] : {std::pair("new_epoch", LIDARD_FRAME_NEW_EPOCH),
                                   {"partial", LIDARD_FRAME_PARTIAL},
                                   {"deskewed", LIDARD_FRAME_DESKEWED},
                                   {"has_image", LIDARD_FRAME_HAS_IMAGE}}) {
    frame.def_property_readonly(
        name, [bit = flag](const PythonFrame& self) { return (self.header.flags & bit) != 0; });
  }
  for (const char* name : {"xyzi", "time_offset_ns", "angular_velocity", "linear_acceleration"}) {
    frame.def_property_readonly(name, [name](const PythonFrame& self) {
      try {
        return self.array(name);
      } catch (const py::key_error& error) {
        throw py::attribute_error(error.what());
      }
    });
  }
  frame.def_readonly("missed", &PythonFrame::missed)
      .def_readonly("restarted", &PythonFrame::restarted)
      .def("__getitem__", &PythonFrame::array)
      .def("keys", &PythonFrame::names)
      .def("__iter__", [](const PythonFrame& self) { return py::iter(py::cast(self.names())); })
      .def("__repr__", [](const PythonFrame& self) {
        return py::str("<lidard.Frame {}: {} points, sections {}>")
            .format(self.header.sequence, self.header.points, self.names());
      });
}

py::list stream_rows(const std::string& instance, std::uint32_t trusted_uid) {
  py::list rows;
  for (const lidard_stream_info& info : list_streams(instance, trusted_uid)) {
    rows.append(py::make_tuple(std::string(info.name),
                               info.kind == LIDARD_STREAM_IMU ? "imu" : "points",
                               1e9 / static_cast<double>(info.period_ns), info.frames));
  }
  return rows;
}

}  // namespace
}  // namespace lidard

// NOLINTNEXTLINE: pybind11's own code
PYBIND11_MODULE(_core, module) {
  using namespace lidard;
  py::register_exception<Error>(module, "Error", PyExc_RuntimeError);
  module.attr("NO_DAEMON") = std::to_underlying(Status::no_daemon);
  module.attr("TIMEOUT") = std::to_underlying(Status::timeout);
  module.attr("TORN") = std::to_underlying(Status::torn);
  define_frame(module);
  py::class_<PythonReader>(module, "Reader")
      .def(py::init<const std::string&, const std::string&, std::uint32_t>())
      .def("stream", &PythonReader::stream)
      .def("fd", &PythonReader::fd)
      .def("close", &PythonReader::close)
      .def("is_closed", &PythonReader::is_closed)
      .def("read", &PythonReader::read)
      .def("view", &PythonReader::view);
  module.def("streams", stream_rows);
  module.def("health", [](const std::string& instance, std::uint32_t trusted_uid) {
    const std::optional<HealthReport> report = read_health(instance, trusted_uid);
    return report ? std::optional(std::pair(report->json, report->is_stale())) : std::nullopt;
  });
}
