// What anyshmem.deep_ep calls. It has checked its tensors, and passes their addresses.
#include <anyshmem/experts.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "team.hpp"

namespace anyshmem::python {
namespace {

struct Address {
  template <class T>
  operator T*() const {  // NOLINT(google-explicit-constructor)
    return reinterpret_cast<T*>(value);
  }
  std::uintptr_t value;
};

}  // namespace
}  // namespace anyshmem::python

/// An address is an int in Python.
template <>
struct nanobind::detail::type_caster<anyshmem::python::Address> {
  NB_TYPE_CASTER(anyshmem::python::Address, const_name("int"))
  bool from_python(handle source, std::uint8_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    return try_cast(source, value.value);
  }
};

namespace anyshmem::python {
namespace {

/// An address, and the strides of a row, a word and an expert.
using Scales = std::tuple<Address, std::size_t, std::size_t, std::size_t>;
using Traffic = std::vector<std::array<std::uint64_t, 3>>;

anyshmem_scales scales_of(const Scales& scales) {
  const auto& [data, row, word, expert] = scales;
  return {data, row, word, expert};
}

bool is_low_latency(const anyshmem_routing& routing) {
  return routing.grouping == ANYSHMEM_BY_EXPERT;
}

anyshmem_experts_options options_of(std::size_t round_tokens, std::size_t hidden, int top_k,
                                    bool whole_calls, int movement, double mask_after_s = 0,
                                    bool counts_traffic = false) {
  return {round_tokens, hidden,       top_k,          ANYSHMEM_MAX_EXPERTS,
          movement,     mask_after_s, counts_traffic, whole_calls};
}

std::size_t exchange_bytes(const Team& team, std::size_t round_tokens, std::size_t hidden,
                           int top_k, bool whole_calls, int movement) {
  const auto options = options_of(round_tokens, hidden, top_k, whole_calls, movement);
  std::size_t bytes = 0;
  run(anyshmem_experts_bytes, "Buffer", team.handle("Buffer"), &options, &bytes);
  return bytes;
}

/// Destroying an exchange is collective, so it does not happen when the object is dropped.
class ExpertExchange {
 public:
  ExpertExchange(const Team& team, std::size_t round_tokens, std::size_t hidden, int top_k,
                 bool whole_calls, int movement, double mask_after_s, bool counts_traffic)
      : ranks_(team.n_pes("Buffer")) {
    const auto options = options_of(round_tokens, hidden, top_k, whole_calls, movement,
                                    mask_after_s, counts_traffic);
    run(anyshmem_experts_create, "Buffer", team.handle("Buffer"), &options, &handle_);
  }

  void destroy() { run(anyshmem_experts_destroy, "Buffer.destroy", std::exchange(handle_, 0)); }

  [[nodiscard]] std::tuple<std::size_t, int, int> describe() const {
    anyshmem_experts_facts facts{};
    run(anyshmem_experts_describe, "Buffer", handle_, &facts);
    return {facts.bytes, facts.movement, facts.nodes};
  }

  void layout(anyshmem_stream stream, int experts, int top_k, std::size_t tokens, Address choices,
              Address per_expert, Address per_rank, Address per_node, Address in_rank) const {
    const anyshmem_layout_args args{experts,    top_k,    tokens,   choices,
                                    per_expert, per_rank, per_node, in_rank};
    run(anyshmem_experts_layout, "get_dispatch_layout", handle_, &args, stream);
  }

  [[nodiscard]] std::tuple<std::vector<std::int32_t>, std::size_t, std::size_t> count(
      anyshmem_stream stream, int experts, std::size_t tokens, Address per_expert,
      Address per_rank) const {
    std::vector<std::int32_t> counts((experts + ranks_ - 1) / ranks_);
    anyshmem_count_args args{experts, tokens, per_expert, per_rank, counts.data(), 0, 0};
    run(anyshmem_experts_count, "dispatch", handle_, &args, stream);
    return {std::move(counts), args.out_rows, args.out_max_tokens};
  }

  /// These two return what `receive` takes, if they only send.
  std::uint64_t dispatch(anyshmem_stream stream, anyshmem_routing& routing, int format,
                         std::size_t hidden, Address values, std::size_t capacity,
                         Address out_values, const Scales& scales, std::size_t scale_words,
                         Address choices, Address weights, bool repeats, std::size_t expert_rows,
                         const Scales& out_scales, Address out_counts, Address total_counts,
                         Address out_ranges, Address out_tokens, Address out_choices,
                         Address out_weights, bool sends_weights, Address waited_ns,
                         int multiprocessors, bool only_sends) const {
    const anyshmem_dispatch_args args{
        format,         hidden,       values,        scales_of(scales),
        scale_words,    choices,      weights,       repeats,
        capacity,       expert_rows,  out_values,    scales_of(out_scales),
        out_counts,     total_counts, out_ranges,    out_tokens,
        out_choices,    out_weights,  sends_weights, waited_ns,
        multiprocessors};
    std::uint64_t pending = 0;
    run(anyshmem_experts_dispatch, is_low_latency(routing) ? "low_latency_dispatch" : "dispatch",
        handle_, &routing, &args, only_sends ? &pending : nullptr, stream);
    return pending;
  }

  std::uint64_t combine(anyshmem_stream stream, const anyshmem_routing& routing, std::size_t hidden,
                        Address values, std::size_t capacity, Address out_values, Address choices,
                        Address weights, Address bias, Address second_bias, bool sums_weights,
                        Address row_weights, Address out_weights, Address waited_ns,
                        int multiprocessors, bool only_sends) const {
    const anyshmem_combine_args args{
        hidden,     values,       capacity,    choices,     weights,   {bias, second_bias},
        out_values, sums_weights, row_weights, out_weights, waited_ns, multiprocessors};
    std::uint64_t pending = 0;
    run(anyshmem_experts_combine, is_low_latency(routing) ? "low_latency_combine" : "combine",
        handle_, &routing, &args, only_sends ? &pending : nullptr, stream);
    return pending;
  }

  void receive(anyshmem_stream stream, std::uint64_t pending) const {
    run(anyshmem_experts_receive, "the receiving hook", handle_, pending, stream);
  }

  void set_mask(anyshmem_stream stream, int rank, bool masked) const {
    run(anyshmem_experts_set_mask, "low_latency_update_mask_buffer", handle_, rank, masked, stream);
  }

  void get_mask(anyshmem_stream stream, Address masked) const {
    std::int32_t* const flags = masked;
    run(anyshmem_experts_get_mask, "low_latency_query_mask_buffer", handle_, flags, stream);
  }

  [[nodiscard]] Traffic traffic() const {
    std::vector<anyshmem_traffic> of_dispatch(ranks_);
    std::vector<anyshmem_traffic> of_combine(ranks_);
    run(anyshmem_experts_traffic, "Buffer.traffic", handle_, of_dispatch.data(), of_combine.data());
    Traffic both;
    for (const auto* calls : {&of_dispatch, &of_combine}) {
      for (const auto& [stored, loaded, sent] : *calls) both.push_back({stored, loaded, sent});
    }
    return both;
  }

 private:
  int ranks_;
  anyshmem_experts handle_ = 0;
};

void bind_routing(nb::module_& module) {
  const auto make = [](anyshmem_routing* routing, int grouping, int experts, int top_k,
                       std::size_t tokens, std::size_t max_tokens) {
    *routing = {grouping, experts, top_k, tokens, max_tokens, nullptr, 0};
  };
  nb::class_<anyshmem_routing>(module, "_Routing")
      .def("__init__", make)
      .def_ro("experts", &anyshmem_routing::experts)
      .def_ro("top_k", &anyshmem_routing::top_k)
      .def_ro("tokens", &anyshmem_routing::tokens)
      .def("bytes", &anyshmem_routing_bytes)
      .def("place", [](anyshmem_routing& routing, Address memory) { routing.memory = memory; });
}

}  // namespace

void bind_experts(nb::module_& module) {
  bind_routing(module);
  const nb::tuple no_scales = nb::make_tuple(0, 0, 0, 0);
  nb::class_<ExpertExchange>(module, "_Exchange")
      .def(nb::init<const Team&, std::size_t, std::size_t, int, bool, int, double, bool>())
      .def_static("bytes", &exchange_bytes)
      .def("destroy", &ExpertExchange::destroy)
      .def("describe", &ExpertExchange::describe)
      .def("layout", &ExpertExchange::layout)
      .def("count", &ExpertExchange::count)
      .def("dispatch", &ExpertExchange::dispatch, "stream"_a, "routing"_a, "format"_a, "hidden"_a,
           "values"_a, "capacity"_a, "out_values"_a, "scales"_a = no_scales, "scale_words"_a = 0,
           "choices"_a = 0, "weights"_a = 0, "repeats"_a = false, "expert_rows"_a = 0,
           "out_scales"_a = no_scales, "out_counts"_a = 0, "total_counts"_a = 0, "out_ranges"_a = 0,
           "out_tokens"_a = 0, "out_choices"_a = 0, "out_weights"_a = 0, "sends_weights"_a = false,
           "waited_ns"_a = 0, "multiprocessors"_a = 0, "only_sends"_a = false)
      .def("combine", &ExpertExchange::combine, "stream"_a, "routing"_a, "hidden"_a, "values"_a,
           "capacity"_a, "out_values"_a, "choices"_a = 0, "weights"_a = 0, "bias"_a = 0,
           "second_bias"_a = 0, "sums_weights"_a = false, "row_weights"_a = 0, "out_weights"_a = 0,
           "waited_ns"_a = 0, "multiprocessors"_a = 0, "only_sends"_a = false)
      .def("receive", &ExpertExchange::receive)
      .def("set_mask", &ExpertExchange::set_mask)
      .def("get_mask", &ExpertExchange::get_mask)
      .def("traffic", &ExpertExchange::traffic);
  module.attr("_NO_STREAM") = ANYSHMEM_NO_STREAM;
}

}  // namespace anyshmem::python
