// Atomic operations on one element of a PE.
#include "bindings.hpp"
#include "operand.hpp"
#include "stream.hpp"

namespace anyshmem::python {
namespace {

using detail::AtomicOp;
using detail::bit_cast;
using detail::Bits;

struct Request {
  Call call;
  AtomicOp op;
  bool fetches;
  nb::handle target;
  nb::handle expected;  ///< These two are invalid where the operation has none.
  nb::handle value;
  int pe;
  nb::handle out;
  nb::handle stream;
};

template <class T>
nb::object perform_as(const Request& request, const Operand& target) {
  const Call call = request.call;
  const auto bits = [&](const char* name, nb::handle number) {
    return number.is_valid() ? bit_cast<Bits<T>>(element_from<T>(call, name, number)) : 0;
  };
  const detail::Atomic atomic{request.op, sizeof(T), request.fetches, bits("value", request.value),
                              bits("expected", request.expected)};
  const auto act = [&] {
    return bit_cast<T>(Bits<T>(detail::atomic(Library{}, call, target.data(), atomic, request.pe)));
  };
  const auto queue_into = [&](void* result) {
    return [&, result](void* queue) {
      host::atomic_on_stream(call, target.data(), atomic, result, request.pe, queue);
    };
  };

  const Stream stream(call, request.stream);
  if (!request.fetches) {
    stream.submit(queue_into(nullptr), act);
  } else if (request.out.is_none()) {
    return nb::cast(stream.on_host(act));
  } else {
    const Operand out(call, "out", request.out, Operand::kWritten | Operand::kSingle);
    out.require_dtype_of(target);
    const auto act_and_store = [&] {
      const T old = act();
      host::copy_local(call, out.data(), &old, sizeof old);
    };
    stream.submit_into(out, queue_into(out.data()), act_and_store);
  }
  return nb::none();
}

nb::object perform(const Request& request) {
  const Operand target(request.call, "target", request.target,
                       Operand::kSymmetric | Operand::kSingle);
  const auto visit = [&]<class T>(T) { return perform_as<T>(request, target); };
  using std::int32_t, std::int64_t, std::uint32_t, std::uint64_t;
  if (request.op <= AtomicOp::kSwap) {
    return with_type<int32_t, int64_t, uint32_t, uint64_t, float, double>(request.call, "target",
                                                                          target.dtype(), visit);
  }
  return with_type<int32_t, int64_t, uint32_t, uint64_t>(request.call, "target", target.dtype(),
                                                         visit);
}

struct Update {
  AtomicOp op;
  const char* name;
  const char* fetching_name;
};

constexpr Update kUpdates[] = {
    {AtomicOp::kSet, "atomic_set", "atomic_swap"},
    {AtomicOp::kAdd, "atomic_add", "atomic_fetch_add"},
    {AtomicOp::kAnd, "atomic_and", "atomic_fetch_and"},
    {AtomicOp::kOr, "atomic_or", "atomic_fetch_or"},
    {AtomicOp::kXor, "atomic_xor", "atomic_fetch_xor"},
};

}  // namespace

void bind_atomics(nb::module_& module) {
  const auto out_argument = "out"_a = nb::none();
  const char* fetching_doc = "An atomic operation. Returns the old value, or stores it in out.";
  for (const Update& update : kUpdates) {
    module.def(
        update.name,
        [&update](nb::handle target, nb::handle value, int pe, nb::handle stream) {
          perform({{update.name}, update.op, false, target, {}, value, pe, {}, stream});
        },
        "target"_a, "value"_a, "pe"_a, nb::kw_only(), stream_argument(),
        "Updates the PE's copy of one element atomically.");
    const AtomicOp op = update.op == AtomicOp::kSet ? AtomicOp::kSwap : update.op;
    module.def(
        update.fetching_name,
        [&update, op](nb::handle target, nb::handle value, int pe, nb::handle out,
                      nb::handle stream) {
          return perform({{update.fetching_name}, op, true, target, {}, value, pe, out, stream});
        },
        "target"_a, "value"_a, "pe"_a, nb::kw_only(), out_argument, stream_argument(),
        fetching_doc);
  }
  module.def(
      "atomic_fetch",
      [](nb::handle target, int pe, nb::handle out, nb::handle stream) {
        return perform({{"atomic_fetch"}, AtomicOp::kFetch, true, target, {}, {}, pe, out, stream});
      },
      "target"_a, "pe"_a, nb::kw_only(), out_argument, stream_argument(), fetching_doc);
  module.def(
      "atomic_compare_swap",
      [](nb::handle target, nb::handle expected, nb::handle value, int pe, nb::handle out,
         nb::handle stream) {
        return perform({{"atomic_compare_swap"},
                        AtomicOp::kCompareSwap,
                        true,
                        target,
                        expected,
                        value,
                        pe,
                        out,
                        stream});
      },
      "target"_a, "expected"_a, "value"_a, "pe"_a, nb::kw_only(), out_argument, stream_argument(),
      fetching_doc);
}

}  // namespace anyshmem::python
