#include "stream.hpp"

#include "gpu.hpp"

namespace anyshmem::python {
namespace {

anyshmem_stream handle_of(nb::handle argument, int gpu) {
  // It is never released, since it outlives the interpreter. It has no initializer, because the
  // import lets other threads run, and they would deadlock on the initializer's guard.
  static nb::handle resolve;
  if (!resolve.is_valid()) {
    resolve = nb::object(nb::module_::import_("anyshmem._streams").attr("handle_of")).release();
  }
  return nb::cast<anyshmem_stream>(resolve(argument, gpu));
}

}  // namespace

Stream::Stream(Call call, nb::handle argument) : call_(call) {
  const int gpu = Session::current(call).gpu();
  // A literal "host" is this very object, which saves comparing the text.
  static const nb::handle host = PyUnicode_InternFromString("host");
  if (argument.is_none() ? gpu < 0 : argument.is(host)) return;
  if (nb::isinstance<nb::str>(argument) && PyUnicode_Compare(argument.ptr(), host.ptr()) == 0)
    return;
  handle_ = handle_of(argument, gpu);
  Session::current(call);  // Python code has run, so another thread may have finalized.
}

Stream Stream::of_this_thread() const {
  Stream own = *this;
  own.handle_ = reinterpret_cast<anyshmem_stream>(hipStreamPerThread);
  return own;
}

void Stream::refuse_capture() const {
  const GpuScope on_gpu(call_);
  if (is_capturing(call_, reinterpret_cast<hipStream_t>(handle_))) {
    raise(error_type, call_, "this call runs on the host, so a graph cannot capture it");
  }
}

void Stream::synchronize() const {
  if (handle_ == ANYSHMEM_NO_STREAM) return;
  refuse_capture();
  const GpuScope on_gpu(call_);
  wait_for(call_, [&] { return hipStreamQuery(reinterpret_cast<hipStream_t>(handle_)); });
}

void Stream::note_result(const Operand& result) const {
  if (handle_ == ANYSHMEM_NO_STREAM || result.block() == nullptr) return;
  Session::current(call_).results().add(call_, result.block()->data,
                                        reinterpret_cast<hipStream_t>(handle_));
}

void order_before(Call call, const Block& block, std::optional<std::uintptr_t> consumer) {
  if (!Session::is_open()) return;  // Finalize has waited for all work.
  if (!consumer) {
    Session::current(call).results().wait(call, block.data);
    return;
  }
  auto* const current = reinterpret_cast<hipStream_t>(handle_of(nb::none(), block.heap->gpu));
  Session::current(call).results().order(call, block.data, current,
                                         reinterpret_cast<hipStream_t>(*consumer));
}

void synchronize_device(Call call) {
  const GpuScope on_gpu(call);
  require_success(call, run([] { return hipDeviceSynchronize(); }));
}

}  // namespace anyshmem::python
