// Put, get, signals and their order.
#include "bindings.hpp"
#include "operand.hpp"
#include "stream.hpp"

namespace anyshmem::python {
namespace {

using detail::Signal;

constexpr auto kBlocking = detail::Completion::kBlocking;
constexpr Choice<int> kSignalOps[] = {{"set", Signal::kSet}, {"add", Signal::kAdd}};

/// One word of 64 bits. int64 is allowed since PyTorch can do little with uint64.
class SignalOperand : public Operand {
 public:
  SignalOperand(Call call, nb::handle object)
      : Operand(call, "signal", object, kSymmetric | kSingle) {
    with_type<std::uint64_t, std::int64_t>(call, name(), dtype(), [](auto) { return true; });
  }
  [[nodiscard]] std::uint64_t* word() const { return data<std::uint64_t>(); }
};

Signal update_of(Call call, const SignalOperand& signal, nb::handle value, std::string_view op) {
  return {signal.word(), element_from<std::uint64_t>(call, "value", value),
          choose(call, "op", kSignalOps, op)};
}

void check_transfer(const Operand& to, const Operand& from, int pe) {
  to.require_like(from);
  // A GPU copies the parts in any order.
  if (pe == detail::state().my_pe) to.require_apart(from, true);
}

void send(Call call, void* dest, const void* source, std::size_t bytes, const Signal* signal,
          int pe, nb::handle stream, bool can_queue) {
  Stream(call, stream)
      .submit(
          [&](void* queue) { host::put_on_stream(call, dest, source, bytes, signal, pe, queue); },
          [&] {
            if (signal == nullptr)
              return detail::put(Library{}, call, dest, source, bytes, pe, kBlocking);
            detail::put_signal(Library{}, call, dest, source, bytes, *signal, pe, kBlocking);
          },
          can_queue);
}

void send_array(Call call, nb::handle dest, nb::handle source, const Signal* signal, int pe,
                nb::handle stream) {
  const Operand to(call, "dest", dest, Operand::kSymmetric);
  const Operand from(call, "source", source, Operand::kLocal);
  check_transfer(to, from, pe);
  send(call, to.data(), from.data(), to.bytes(), signal, pe, stream, from.can_queue());
}

void put(nb::handle dest, nb::handle source, int pe, nb::handle stream) {
  send_array({"put"}, dest, source, nullptr, pe, stream);
}

void put_signal(nb::handle dest, nb::handle source, nb::handle signal, nb::handle value, int pe,
                std::string_view op, nb::handle stream) {
  const Call call{"put_signal"};
  const SignalOperand flag(call, signal);
  const Signal update = update_of(call, flag, value, op);
  send_array(call, dest, source, &update, pe, stream);
}

void send_signal(nb::handle signal, nb::handle value, int pe, std::string_view op,
                 nb::handle stream) {
  const Call call{"signal"};
  const SignalOperand flag(call, signal);
  const Signal update = update_of(call, flag, value, op);
  send(call, nullptr, nullptr, 0, &update, pe, stream, true);
}

void get(nb::handle dest, nb::handle source, int pe, nb::handle stream) {
  const Call call{"get"};
  const Operand to(call, "dest", dest, Operand::kWritten);
  const Operand from(call, "source", source, Operand::kSymmetric);
  check_transfer(to, from, pe);
  Stream(call, stream)
      .submit_into(
          to,
          [&](void* queue) {
            host::get_on_stream(call, to.data(), from.data(), to.bytes(), pe, queue);
          },
          [&] { detail::get(Library{}, call, to.data(), from.data(), to.bytes(), pe, kBlocking); });
}

void signal_wait(nb::handle signal, std::string_view cmp, nb::handle value, nb::handle stream) {
  const Call call{"signal_wait"};
  const SignalOperand flag(call, signal);
  const int comparison = choose(call, "cmp", kComparisons, cmp);
  const auto wanted = element_from<std::uint64_t>(call, "value", value);
  Stream(call, stream)
      .submit(
          [&](void* queue) { host::wait_on_stream(call, flag.word(), comparison, wanted, queue); },
          [&] { detail::wait_until(Library{}, call, flag.word(), comparison, wanted); });
}

/// On a stream a fence is a quiet: each costs a kernel.
void order(Call call, void (*on_host)(Library, Call), nb::handle stream) {
  Stream(call, stream)
      .submit([&](void* queue) { host::quiet_on_stream(call, queue); }, [&] { on_host({}, call); });
}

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
  module.def("signal_wait", &signal_wait, "signal"_a, "cmp"_a, "value"_a, nb::kw_only(),
             stream_argument(), "Holds the stream until this PE's signal compares as asked.");
  module.def(
      "fence", [](nb::handle stream) { order({"fence"}, &detail::fence, stream); }, nb::kw_only(),
      stream_argument(), "Orders earlier puts, atomics and signals before later ones, at each PE.");
  module.def(
      "quiet", [](nb::handle stream) { order({"quiet"}, &detail::quiet, stream); }, nb::kw_only(),
      stream_argument(), "Completes earlier puts, atomics and signals.");
}

}  // namespace anyshmem::python
