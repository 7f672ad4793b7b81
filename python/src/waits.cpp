// Waits and tests on this PE's symmetric memory.
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "operand.hpp"
#include "stream.hpp"

namespace anyshmem::python {
namespace {

constexpr Choice<int> kComparisons[] = {{"==", ANYSHMEM_EQ}, {"!=", ANYSHMEM_NE},
                                        {">", ANYSHMEM_GT},  {">=", ANYSHMEM_GE},
                                        {"<", ANYSHMEM_LT},  {"<=", ANYSHMEM_LE}};
constexpr Dtype kWaitDtypes[] = {ANYSHMEM_I8,  ANYSHMEM_I16, ANYSHMEM_I32, ANYSHMEM_I64,
                                 ANYSHMEM_U8,  ANYSHMEM_U16, ANYSHMEM_U32, ANYSHMEM_U64,
                                 ANYSHMEM_F32, ANYSHMEM_F64};

struct Poll {
  Call call;
  bool blocks;
  int quorum;
  const char* doc;
};

constexpr Poll kPolls[] = {
    {"wait_until", true, ANYSHMEM_ONE, "Waits until an element compares as asked, and returns it."},
    {"test", false, ANYSHMEM_ONE, "Whether an element compares as asked."},
    {"wait_all", true, ANYSHMEM_ALL, "Waits until every element compares as asked."},
    {"wait_any", true, ANYSHMEM_ANY, "Waits for one element, and returns its index."},
    {"wait_some", true, ANYSHMEM_SOME, "Waits for one or more, and returns their indices."},
    {"test_all", false, ANYSHMEM_ALL, "Whether every element compares as asked."},
    {"test_any", false, ANYSHMEM_ANY, "The index of one that compares as asked, or None."},
    {"test_some", false, ANYSHMEM_SOME, "The indices of those that compare as asked."},
};

std::vector<int> mask_of(Call call, nb::handle ignore, std::size_t size) {
  std::vector<int> mask;
  for (const nb::handle item : ignore) {
    if (PyBool_Check(item.ptr())) {
      raise(PyExc_TypeError, call, "ignore holds a bool, but must hold indices; it is no mask");
    }
    const auto index = element_from(call, "an index in ignore", item);
    if (index >= size) {
      raise(PyExc_IndexError, call, "ignore holds ", index, ", but there are ", size, " variables");
    }
    mask.resize(size);
    mask[index] = 1;
  }
  return mask;
}

nb::object wait_or_test(const Poll& poll, nb::handle object, std::string_view cmp, nb::handle value,
                        nb::handle ignore, nb::handle stream_object) {
  const Call call = poll.call;
  const bool is_single = poll.quorum == ANYSHMEM_ONE;
  const Operand variables(call, is_single ? "variable" : "variables", object,
                          Operand::kSymmetric | (is_single ? Operand::kSingle : 0));
  const Dtype dtype = variables.dtype();
  const int comparison = choose(call, "cmp", kComparisons, cmp);
  const auto mask = is_single ? std::vector<int>() : mask_of(call, ignore, variables.size());
  const Stream stream(call, stream_object);
  variables.require_dtype(kWaitDtypes);
  std::vector<std::size_t> indices(poll.quorum == ANYSHMEM_SOME ? variables.size() : 0);
  const anyshmem_condition condition{poll.quorum,
                                     dtype,
                                     variables.data(),
                                     comparison,
                                     element_from(call, "value", value, dtype),
                                     variables.size(),
                                     mask.empty() ? nullptr : mask.data(),
                                     indices.data()};
  std::uint64_t result = 0;
  stream.submit(false, anyshmem_wait, &condition, poll.blocks, &result);
  switch (poll.quorum) {
    case ANYSHMEM_ONE: return poll.blocks ? number_from(result, dtype) : nb::cast(result != 0);
    case ANYSHMEM_ALL: return poll.blocks ? nb::none() : nb::cast(result != 0);
    case ANYSHMEM_ANY: return result == UINT64_MAX ? nb::none() : nb::cast(result);
    default: indices.resize(result); return nb::cast(indices);
  }
}

void signal_wait(nb::handle signal, std::string_view cmp, nb::handle value, nb::handle stream) {
  const Call call{"signal_wait"};
  const SignalOperand flag(call, signal);
  const anyshmem_condition condition{ANYSHMEM_ONE,
                                     ANYSHMEM_U64,
                                     flag.data(),
                                     choose(call, "cmp", kComparisons, cmp),
                                     element_from(call, "value", value),
                                     1,
                                     nullptr,
                                     nullptr};
  Stream(call, stream).submit(true, anyshmem_wait, &condition, true, nullptr);
}

}  // namespace

void bind_waits(nb::module_& module) {
  module.def("signal_wait", &signal_wait, "signal"_a, "cmp"_a, "value"_a, nb::kw_only(),
             stream_argument(), "Holds the stream until this PE's signal compares as asked.");
  for (const Poll& poll : kPolls) {
    const auto of_many = [&poll](nb::handle variables, std::string_view cmp, nb::handle value,
                                 nb::handle ignore, nb::handle stream) {
      return wait_or_test(poll, variables, cmp, value, ignore, stream);
    };
    const auto of_one = [=](nb::handle variable, std::string_view cmp, nb::handle value,
                            nb::handle stream) {
      return of_many(variable, cmp, value, {}, stream);
    };
    if (poll.quorum == ANYSHMEM_ONE) {
      module.def(poll.call, of_one, "variable"_a, "cmp"_a, "value"_a, nb::kw_only(),
                 stream_argument(), poll.doc);
    } else {
      module.def(poll.call, of_many, "variables"_a, "cmp"_a, "value"_a, nb::kw_only(),
                 "ignore"_a = nb::tuple(), stream_argument(), poll.doc);
    }
  }
}

}  // namespace anyshmem::python
