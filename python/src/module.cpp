// The extension module of one device, and the calls that start and end a job.
#include <nanobind/stl/optional.h>

#include <array>
#include <cstdlib>

#include "bindings.hpp"
#include "session.hpp"
#include "stream.hpp"

namespace anyshmem::python {
namespace {

void init(const std::optional<nb::bytes>& id, int rank, int size, std::uintptr_t mpi_comm,
          bool host_heap) {
  const Call call{"init"};
  if (id && id->size() != ANYSHMEM_UNIQUE_ID_BYTES) {
    raise(PyExc_ValueError, call, "unique_id has ", id->size(), " bytes, but must have ",
          ANYSHMEM_UNIQUE_ID_BYTES);
  }
  Session::open(call, {ANYSHMEM_VERSION, id ? id->data() : nullptr, rank, size,
                       reinterpret_cast<void*>(mpi_comm), host_heap, false});
  // This variable tells a child process that it is no PE, so copies of os.environ need it too.
  if (const char* taken = std::getenv("ANYSHMEM_TAKEN")) {
    const nb::object environment = nb::module_::import_("os").attr("environ");
    environment["ANYSHMEM_TAKEN"] = nb::str(taken);
  }
}

// These two serve the survivors of a failed job too, so only their own failure raises.

nb::bytes unique_id() {
  std::array<std::uint8_t, ANYSHMEM_UNIQUE_ID_BYTES> id{};
  if (anyshmem_unique_id("unique_id", id.data()) != ANYSHMEM_OK) check();
  return nb::bytes(id.data(), id.size());
}

int checked_answer(int answer) {
  if (answer < 0) check();
  return answer;
}

void synchronize(nb::handle stream) {
  Stream("synchronize", stream).synchronize();
  check();
}

/// The library flushes only C's buffers.
void flush_output() {
  for (const char* name : {"stdout", "stderr"}) {
    const nb::object file = nb::borrow(PySys_GetObject(name));
    // A file that is missing or closed must not keep the call from its work.
    if (file.is_valid() && !nb::steal(PyObject_CallMethod(file.ptr(), "flush", nullptr))) {
      PyErr_Clear();
    }
  }
}

void global_exit(int status) {
  flush_output();
  anyshmem_global_exit(status);
}

void on_stats(Call call, int (*act)(Call)) {
  Session::current(call);
  run(act, call);
}

void dump_stats() {
  flush_output();
  on_stats("dump_stats", anyshmem_dump_stats);
}

void module_init(std::uintptr_t handle) {
  const Call call{"module_init"};
  Session::current(call);
  run(anyshmem_module_init, call, reinterpret_cast<void*>(handle));
}

/// Tells the running job from earlier ones. It is 0 if there is none.
std::uint64_t job_serial() { return Session::is_open() ? Session::current("").serial() : 0; }

/// The innermost frame outside this package, as "file:line".
std::string site_of_call() {
  const nb::error_scope kept;
  try {
    nb::object frame = nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
    for (; frame.is_valid() && !frame.is_none(); frame = frame.attr("f_back")) {
      const nb::str package(frame.attr("f_globals").attr("get")("__package__"));
      if (concat(package.c_str(), '.').starts_with("anyshmem.")) continue;
      const std::string path = nb::str(frame.attr("f_code").attr("co_filename")).c_str();
      return concat(path.substr(path.rfind('/') + 1), ':', nb::cast<int>(frame.attr("f_lineno")));
    }
  } catch (const nb::python_error&) {  // NOLINT(bugprone-empty-catch): no place is named.
  }
  return "";
}

void bind_job(nb::module_& module) {
  module.def("_init", &init, "unique_id"_a.none(), "rank"_a, "size"_a, "mpi_comm"_a, "host_heap"_a);
  module.def(
      "finalize", [] { Session::close("finalize"); }, "Leaves the job. Collective.");
  module.def("is_initialized", &Session::is_open);
  module.def("unique_id", &unique_id, "An id that one process makes and all pass to init().");
  module.def("my_pe", [] { return checked_answer(anyshmem_my_pe("my_pe", ANYSHMEM_WORLD)); });
  module.def("n_pes", [] { return checked_answer(anyshmem_n_pes("n_pes", ANYSHMEM_WORLD)); });
  module.def("synchronize", &synchronize, nb::kw_only(), stream_argument(),
             "Waits for the stream, and raises if its work failed. Ctrl-C interrupts it.");
  module.def("global_exit", &global_exit, "status"_a, "Ends every PE with this status.");
  module.def("module_init", &module_init, "module"_a,
             "Lets the kernels of a CUmodule or hipModule_t make calls, until finalize().");
  module.def("_job_serial", &job_serial);
  module.def("_gpu", [] { return Session::current("anyshmem.torch").gpu(); });
  module.def("dump_stats", &dump_stats);
  module.def("reset_stats", [] { on_stats("reset_stats", anyshmem_reset_stats); });
}

}  // namespace
}  // namespace anyshmem::python

// The extra step expands the name before nanobind pastes it.
#define ANYSHMEM_MODULE(name, variable) NB_MODULE(name, variable)

ANYSHMEM_MODULE(ANYSHMEM_MODULE_NAME, module) {
  using namespace anyshmem::python;  // NOLINT(google-build-using-namespace)
  // Programs often end with arrays still in use.
  nb::set_leak_warnings(false);
  error_type = PyErr_NewExceptionWithDoc("anyshmem.Error", "A call or the job has failed.",
                                         PyExc_RuntimeError, nullptr);
  if (error_type == nullptr) throw nb::python_error();
  module.attr("Error") = nb::handle(error_type);
  const auto write_site = [](char* text, std::size_t capacity) {
    std::ignore = std::snprintf(text, capacity, "%s", GilRelease::with_gil(site_of_call).c_str());
  };
  if (anyshmem_set_hooks("import", ANYSHMEM_VERSION, &GilRelease::interrupted, write_site) !=
      ANYSHMEM_OK) {
    check(PyExc_ImportError);
  }

  // Kernels must end before the interpreter frees GPU memory, since that waits for them.
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(&anyshmem_stop_kernels));

  bind_job(module);
  bind_arrays(module);
  bind_transfers(module);
  bind_atomics(module);
  bind_waits(module);
  bind_teams(module);
  bind_collectives(module);
  bind_pool(module);
  bind_experts(module);
}
