// Put, get, signals and their order.
#include "bindings.hpp"
#include "operand.hpp"
#include "stream.hpp"

namespace anyshmem::python {
namespace {

constexpr Choice<int> kSignalOps[] = {{"set", ANYSHMEM_SET}, {"add", ANYSHMEM_ADD}};

anyshmem_signal update_of(Call call, const SignalOperand& signal, nb::handle value,
                          std::string_view op) {
  return {static_cast<std::uint64_t*>(signal.data()), element_from(call, "value", value),
          choose(call, "op", kSignalOps, op)};
}

void check_transfer(Call call, const Operand& to, const Operand& from, int pe) {
  to.require_like(from);
  // A GPU copies the parts in any order.
  if (pe == Session::current(call).my_pe()) to.require_apart(from, true);
}

void send_array(Call call, nb::handle dest, nb::handle source, const anyshmem_signal* signal,
                int pe, nb::handle stream) {
  const Operand to(call, "dest", dest, Operand::kSymmetric);
  const Operand from(call, "source", source, Operand::kLocal);
  check_transfer(call, to, from, pe);
  Stream(call, stream)
      .submit(from.can_queue(), anyshmem_put, to.data(), from.data(), to.bytes(), signal, pe);
}

void put(nb::handle dest, nb::handle source, int pe, nb::handle stream) {
  send_array("put", dest, source, nullptr, pe, stream);
}

void put_signal(nb::handle dest, nb::handle source, nb::handle signal, nb::handle value, int pe,
                std::string_view op, nb::handle stream) {
  const Call call{"put_signal"};
  const SignalOperand flag(call, signal);
  const anyshmem_signal update = update_of(call, flag, value, op);
  send_array(call, dest, source, &update, pe, stream);
}

void send_signal(nb::handle signal, nb::handle value, int pe, std::string_view op,
                 nb::handle stream) {
  const Call call{"signal"};
  const SignalOperand flag(call, signal);
  const anyshmem_signal update = update_of(call, flag, value, op);
  Stream(call, stream).submit(true, anyshmem_put, nullptr, nullptr, 0, &update, pe);
}

void get(nb::handle dest, nb::handle source, int pe, nb::handle stream) {
  const Call call{"get"};
  const Operand to(call, "dest", dest, Operand::kWritten);
  const Operand from(call, "source", source, Operand::kSymmetric);
  check_transfer(call, to, from, pe);
  Stream(call, stream).submit_into(to, anyshmem_get, to.data(), from.data(), to.bytes(), pe);
}

void fence(nb::handle stream) { Stream("fence", stream).submit(true, anyshmem_fence); }
void quiet(nb::handle stream) { Stream("quiet", stream).submit(true, anyshmem_quiet); }

}  // namespace

void bind_transfers(nb::module_& module) {
  module.def("put", &put, "dest"_a, "source"_a, "pe"_a, nb::kw_only(), stream_argument(),
             "Copies source to the PE's copy of dest.");
  module.def("get", &get, "dest"_a, "source"_a, "pe"_a, nb::kw_only(), stream_argument(),
             "Copies the PE's copy of source to dest.");
  module.def("put_signal", &put_signal, "dest"_a, "source"_a, "signal"_a, "value"_a, "pe"_a,
             nb::kw_only(), "op"_a = "set", stream_argument(),
             "A put, then an update of the PE's signal. Whoever sees the update sees the data.");
  module.def("signal", &send_signal, "signal"_a, "value"_a, "pe"_a, nb::kw_only(), "op"_a = "set",
             stream_argument(), "Sets or adds to the PE's signal.");
  module.def("fence", &fence, nb::kw_only(), stream_argument(),
             "Orders earlier puts, atomics and signals before later ones, at each PE.");
  module.def("quiet", &quiet, nb::kw_only(), stream_argument(),
             "Completes earlier puts, atomics and signals.");
}

}  // namespace anyshmem::python
