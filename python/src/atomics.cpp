// Atomic operations on one element of a PE.
#include "bindings.hpp"
#include "operand.hpp"
#include "stream.hpp"

namespace anyshmem::python {
namespace {

constexpr Dtype kAtomicDtypes[] = {ANYSHMEM_I32, ANYSHMEM_I64, ANYSHMEM_U32,
                                   ANYSHMEM_U64, ANYSHMEM_F32, ANYSHMEM_F64};

/// `expected`, `value` and `out` are invalid handles where the operation has no such argument.
nb::object perform(Call call, int op, nb::handle target_object, nb::handle expected,
                   nb::handle value, int pe, nb::handle out_object, nb::handle stream_object) {
  const Operand target(call, "target", target_object, Operand::kSymmetric | Operand::kSingle);
  const Dtype dtype = target.dtype();
  const bool takes_floats = op == ANYSHMEM_SET || op == ANYSHMEM_ADD || op == ANYSHMEM_FETCH;
  target.require_dtype({kAtomicDtypes, takes_floats ? 6U : 4U});
  const std::uint64_t operand = value ? element_from(call, "value", value, dtype) : 0;
  const std::uint64_t compared = expected ? element_from(call, "expected", expected, dtype) : 0;
  const auto act = [&](Call /*same*/, void* old, anyshmem_stream on) {
    return anyshmem_atomic(call, op, dtype, target.data(), operand, compared, old, pe, on);
  };

  const Stream stream(call, stream_object);
  std::uint64_t old = 0;
  if (!out_object.is_valid()) {
    stream.submit(true, act, nullptr);
  } else if (out_object.is_none()) {
    stream.submit(false, act, &old);
    return number_from(old, dtype);
  } else {
    const Operand out(call, "out", out_object, Operand::kWritten | Operand::kSingle);
    out.require_dtype_of(target);
    stream.submit_into(out, [&](Call /*same*/, anyshmem_stream on) {
      if (on != ANYSHMEM_NO_STREAM) return act(call, out.data(), on);
      const int status = act(call, &old, on);
      return status != ANYSHMEM_OK ? status : anyshmem_copy(call, out.data(), &old, out.bytes());
    });
  }
  return nb::none();
}

struct Update {
  int op;
  Call call;
  Call fetching_call;
};

constexpr Update kUpdates[] = {
    {ANYSHMEM_SET, "atomic_set", "atomic_swap"},
    {ANYSHMEM_ADD, "atomic_add", "atomic_fetch_add"},
    {ANYSHMEM_AND, "atomic_and", "atomic_fetch_and"},
    {ANYSHMEM_OR, "atomic_or", "atomic_fetch_or"},
    {ANYSHMEM_XOR, "atomic_xor", "atomic_fetch_xor"},
};

}  // namespace

void bind_atomics(nb::module_& module) {
  const auto out_argument = "out"_a = nb::none();
  const char* fetching_doc = "An atomic operation. Returns the old value, or stores it in out.";
  for (const Update& update : kUpdates) {
    module.def(
        update.call,
        [&update](nb::handle target, nb::handle value, int pe, nb::handle stream) {
          perform(update.call, update.op, target, {}, value, pe, {}, stream);
        },
        "target"_a, "value"_a, "pe"_a, nb::kw_only(), stream_argument(),
        "Updates the PE's copy of one element atomically.");
    module.def(
        update.fetching_call,
        [&update](nb::handle target, nb::handle value, int pe, nb::handle out, nb::handle stream) {
          return perform(update.fetching_call, update.op, target, {}, value, pe, out, stream);
        },
        "target"_a, "value"_a, "pe"_a, nb::kw_only(), out_argument, stream_argument(),
        fetching_doc);
  }
  module.def(
      "atomic_fetch",
      [](nb::handle target, int pe, nb::handle out, nb::handle stream) {
        return perform("atomic_fetch", ANYSHMEM_FETCH, target, {}, {}, pe, out, stream);
      },
      "target"_a, "pe"_a, nb::kw_only(), out_argument, stream_argument(), fetching_doc);
  module.def(
      "atomic_compare_swap",
      [](nb::handle target, nb::handle expected, nb::handle value, int pe, nb::handle out,
         nb::handle stream) {
        return perform("atomic_compare_swap", ANYSHMEM_COMPARE_SWAP, target, expected, value, pe,
                       out, stream);
      },
      "target"_a, "expected"_a, "value"_a, "pe"_a, nb::kw_only(), out_argument, stream_argument(),
      fetching_doc);
}

}  // namespace anyshmem::python
