// Waits and tests by the calling thread, on this PE's symmetric memory.
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "operand.hpp"
#include "stream.hpp"

namespace anyshmem::python {
namespace {

using detail::Quorum;
using detail::WaitMode;

template <class Visit>
nb::object with_wait_type(Call call, const Operand& operand, Visit visit) {
  return with_type<std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                   std::uint16_t, std::uint32_t, std::uint64_t, float, double>(
      call, operand.name(), operand.dtype(), visit);
}

nb::object look_at_one(Call call, WaitMode mode, nb::handle object, std::string_view cmp,
                       nb::handle value, nb::handle stream_object) {
  const Operand variable(call, "variable", object, Operand::kSymmetric | Operand::kSingle);
  const int comparison = choose(call, "cmp", kComparisons, cmp);
  const Stream stream(call, stream_object);
  return with_wait_type(call, variable, [&]<class T>(T) {
    const T wanted = element_from<T>(call, "value", value);
    const T* data = variable.data<T>();
    if (mode == WaitMode::kWait) {
      return nb::cast(stream.on_host(
          [&] { return detail::wait_until(Library{}, call, data, comparison, wanted); }));
    }
    return nb::cast(stream.on_host(
        [&] { return detail::test(Library{}, call, data, comparison, wanted) != 0; }));
  });
}

struct Poll {
  const char* name;
  WaitMode mode;
  Quorum quorum;
  const char* doc;
};

constexpr Poll kPolls[] = {
    {"wait_all", WaitMode::kWait, Quorum::kAll, "Waits until every element compares as asked."},
    {"wait_any", WaitMode::kWait, Quorum::kAny, "Waits for one element, and returns its index."},
    {"wait_some", WaitMode::kWait, Quorum::kSome,
     "Waits for one or more, and returns their indices."},
    {"test_all", WaitMode::kTest, Quorum::kAll, "Whether every element compares as asked."},
    {"test_any", WaitMode::kTest, Quorum::kAny,
     "The index of one that compares as asked, or None."},
    {"test_some", WaitMode::kTest, Quorum::kSome, "The indices of those that compare as asked."},
};

std::vector<int> mask_of(Call call, nb::handle ignore, std::size_t size) {
  std::vector<int> mask;
  for (const nb::handle item : ignore) {
    if (PyBool_Check(item.ptr())) {
      raise(PyExc_TypeError, call, "ignore holds a bool, but must hold indices; it is no mask");
    }
    const auto index = element_from<std::uint64_t>(call, "an index in ignore", item);
    if (index >= size) {
      raise(PyExc_IndexError, call, "ignore holds ", index, ", but there are ", size, " variables");
    }
    mask.resize(size);
    mask[index] = 1;
  }
  return mask;
}

nb::object look_at_many(const Poll& poll, nb::handle object, std::string_view cmp, nb::handle value,
                        nb::handle ignore, nb::handle stream_object) {
  const Call call{poll.name};
  const Operand variables(call, "variables", object, Operand::kSymmetric);
  const int comparison = choose(call, "cmp", kComparisons, cmp);
  const std::vector<int> mask = mask_of(call, ignore, variables.size());
  const Stream stream(call, stream_object);
  std::vector<std::size_t> indices(poll.quorum == Quorum::kSome ? variables.size() : 0);
  return with_wait_type(call, variables, [&]<class T>(T) -> nb::object {
    const detail::Condition<T> condition{variables.data<T>(),
                                         variables.size(),
                                         mask.empty() ? nullptr : mask.data(),
                                         comparison,
                                         element_from<T>(call, "value", value),
                                         nullptr,
                                         indices.data()};
    const std::size_t result = stream.on_host(
        [&] { return detail::await(Library{}, call, poll.mode, poll.quorum, condition); });
    switch (poll.quorum) {
      case Quorum::kAll: return poll.mode == WaitMode::kWait ? nb::none() : nb::cast(result != 0);
      case Quorum::kAny: return result == detail::kNoIndex ? nb::none() : nb::cast(result);
      default: indices.resize(result); return nb::cast(indices);
    }
  });
}

}  // namespace

void bind_waits(nb::module_& module) {
  const auto bind_one = [&](const char* name, WaitMode mode, const char* doc) {
    module.def(
        name,
        [=](nb::handle variable, std::string_view cmp, nb::handle value, nb::handle stream) {
          return look_at_one({name}, mode, variable, cmp, value, stream);
        },
        "variable"_a, "cmp"_a, "value"_a, nb::kw_only(), stream_argument(), doc);
  };
  bind_one("wait_until", WaitMode::kWait,
           "Waits until an element compares as asked, and returns it.");
  bind_one("test", WaitMode::kTest, "Whether an element compares as asked.");

  for (const Poll& poll : kPolls) {
    module.def(
        poll.name,
        [&poll](nb::handle variables, std::string_view cmp, nb::handle value, nb::handle ignore,
                nb::handle stream) {
          return look_at_many(poll, variables, cmp, value, ignore, stream);
        },
        "variables"_a, "cmp"_a, "value"_a, nb::kw_only(), "ignore"_a = nb::tuple(),
        stream_argument(), poll.doc);
  }
}

}  // namespace anyshmem::python
