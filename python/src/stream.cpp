#include "stream.hpp"

#include "gpu.hpp"

namespace anyshmem::python {
namespace {

void* handle_of(nb::handle argument, int gpu) {
  // Never released, since it outlives the interpreter. No initializer, whose guard would be held
  // while the import lets other threads in.
  static nb::handle resolve;
  if (!resolve.is_valid()) {
    resolve = nb::object(nb::module_::import_("anyshmem._streams").attr("handle_of")).release();
  }
  return detail::pointer_to<void>(nb::cast<std::uintptr_t>(resolve(argument, gpu)));
}

}  // namespace

Stream::Stream(Call call, nb::handle argument) : call_(call), gpu_(Session::current(call).gpu()) {
  is_host_ = argument.is_none() ? gpu_ < 0
                                : nb::isinstance<nb::str>(argument) &&
                                      PyUnicode_CompareWithASCIIString(argument.ptr(), "host") == 0;
  if (is_host_) return;
  handle_ = handle_of(argument, gpu_);
  Session::current(call);  // That ran Python, so another thread may have finalized.
}

void Stream::synchronize() const {
  if (is_host_) return;
  const auto on_gpu = use_gpu(call_);
  auto* const stream = static_cast<hipStream_t>(handle_);
  if (is_capturing(call_, stream)) {
    raise(error_type, call_, "this call runs on the host, so a graph cannot capture it");
  }
  wait_for(call_, [&] { return hipStreamQuery(stream); });
}

void Stream::note_result(const Operand& result) const {
  if (is_host_ || result.block() == nullptr) return;
  Session::current(call_).results().add(call_, result.block()->data,
                                        static_cast<hipStream_t>(handle_));
}

void order_before(Call call, const Block& block, std::optional<std::uintptr_t> consumer) {
  if (!Session::is_open()) return;  // Finalize has waited for all work.
  if (!consumer) {
    Session::current(call).results().wait(call, block.data);
    return;
  }
  auto* const current = static_cast<hipStream_t>(handle_of(nb::none(), block.heap.gpu));
  Session::current(call).results().order(
      call, block.data, current, detail::pointer_to<std::remove_pointer_t<hipStream_t>>(*consumer));
}

void synchronize_device(Call call) {
  const auto on_gpu = use_gpu(call);
  require_success(call, run([] { return hipDeviceSynchronize(); }));
}

}  // namespace anyshmem::python
