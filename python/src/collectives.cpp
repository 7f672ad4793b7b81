// What the members of a team do together.
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <numeric>

#include "bindings.hpp"
#include "operand.hpp"
#include "stream.hpp"
#include "team.hpp"

namespace anyshmem::python {
namespace {

using Counts = std::vector<std::size_t>;

/// The arguments that all collectives on data have.
struct Exchange {
  Exchange(Call named, nb::handle dest_object, nb::handle source_object, const Team& members,
           nb::handle stream_object, unsigned needs = Operand::kLocal)
      : call(named),
        dest(call, "dest", dest_object, needs | Operand::kWritten),
        source(call, "source", source_object, needs),
        team(members.handle(call)),
        size(static_cast<std::size_t>(members.n_pes(call))),
        stream(call, stream_object) {}

  /// Queues a call that only a stream can make. `others` are its further arrays.
  template <class Function, class... Arguments>
  void queue(std::initializer_list<const Operand*> others, Function function,
             Arguments... arguments) const {
    const bool can_queue =
        dest.can_queue() && source.can_queue() && std::ranges::all_of(others, &Operand::can_queue);
    stream.queue_into(dest, can_queue, function, team, arguments...);
  }

  void collective(int kind, std::size_t count, int op = 0, int root = 0) const {
    const anyshmem_collective_args args{kind,  dest.dtype(), dest.data(), source.data(),
                                        count, op,           root,        false};
    if (anyshmem_needs_stream(team, &args)) return queue({}, anyshmem_collective, &args);
    stream.submit_into(dest, anyshmem_collective, team, &args);
  }

  Call call;
  Operand dest;
  Operand source;
  anyshmem_team team;
  std::size_t size;
  Stream stream;
};

bool is_part(const Operand& part, const Operand& whole, int rank) {
  return part.data() == static_cast<std::byte*>(whole.data()) + rank * part.bytes();
}

void barrier(const Team& members, nb::handle stream) {
  const Call call{"barrier"};
  const anyshmem_team team = members.handle(call);
  Stream(call, stream).submit(true, anyshmem_barrier, team);
}

void broadcast(nb::handle dest, nb::handle source, int root, const Team& team, nb::handle stream) {
  const Exchange exchange("broadcast", dest, source, team, stream);
  exchange.dest.require_like(exchange.source);
  exchange.dest.require_apart(exchange.source, true);
  exchange.collective(ANYSHMEM_BROADCAST, exchange.source.size(), 0, root);
}

void fcollect(nb::handle dest, nb::handle source, const Team& team, nb::handle stream) {
  const Exchange exchange("fcollect", dest, source, team, stream);
  exchange.dest.require_like(exchange.source, exchange.size);
  if (!is_part(exchange.source, exchange.dest, team.my_pe(exchange.call))) {
    exchange.dest.require_apart(exchange.source, false);
  }
  exchange.collective(ANYSHMEM_FCOLLECT, exchange.source.size());
}

void alltoall(nb::handle dest, nb::handle source, const Team& team, nb::handle stream) {
  const Exchange exchange("alltoall", dest, source, team, stream);
  exchange.dest.require_like(exchange.source);
  if (exchange.source.size() % exchange.size != 0) {
    raise(PyExc_ValueError, exchange.call, "source has ", exchange.source.size(),
          " elements, which do not divide among ", exchange.size, " PEs");
  }
  exchange.dest.require_apart(exchange.source, false);
  exchange.collective(ANYSHMEM_ALLTOALL, exchange.source.size() / exchange.size);
}

/// Where each member's part starts, when they lie one after another.
Counts offsets_in(const Exchange& exchange, const Operand& array, const Counts& counts) {
  if (counts.size() != exchange.size) {
    raise(PyExc_ValueError, exchange.call, array.name(), "_counts has ", counts.size(),
          " entries, but the team has ", exchange.size, " PEs");
  }
  Counts offsets;
  std::size_t used = 0;
  for (const std::size_t count : counts) {
    if (count > array.size() - used) {
      raise(PyExc_ValueError, exchange.call, array.name(), "_counts adds up to more than the ",
            array.size(), " elements of ", array.name());
    }
    offsets.push_back(std::exchange(used, used + count));
  }
  return offsets;
}

void alltoallv(nb::handle dest, const Counts& dest_counts, nb::handle source,
               const Counts& source_counts, const Team& team, nb::handle stream) {
  const Exchange exchange("alltoallv", dest, source, team, stream, Operand::kSymmetric);
  exchange.dest.require_dtype_of(exchange.source);
  exchange.dest.require_apart(exchange.source, false);
  const Counts dest_offsets = offsets_in(exchange, exchange.dest, dest_counts);
  const Counts source_offsets = offsets_in(exchange, exchange.source, source_counts);
  exchange.stream.synchronize();
  run(anyshmem_alltoallv, exchange.call, exchange.team, exchange.dest.data(), dest_counts.data(),
      dest_offsets.data(), exchange.source.data(), source_counts.data(), source_offsets.data(),
      bytes_of(exchange.dest.dtype()));
}

anyshmem_rows rows_of(const Exchange& exchange, const Operand& array, const Operand& counts) {
  counts.require_dtype({{ANYSHMEM_I64}});
  if (counts.size() != exchange.size) {
    raise(PyExc_ValueError, exchange.call, counts.name(), " has ", counts.size(),
          " elements, but the team has ", exchange.size, " PEs");
  }
  if (array.shape().empty()) raise(PyExc_ValueError, exchange.call, array.name(), " has no axis");
  return {array.data(), std::size_t(array.shape()[0]), static_cast<std::int64_t*>(counts.data())};
}

std::size_t row_elements(const Operand& array) {
  const Shape shape = array.shape();
  return std::accumulate(shape.begin() + 1, shape.end(), std::size_t{1}, std::multiplies());
}

void alltoall_rows(nb::handle dest, nb::handle dest_rows, nb::handle source, nb::handle source_rows,
                   bool checks, const Team& team, nb::handle stream) {
  const Exchange exchange("alltoall_rows", dest, source, team, stream);
  const Operand received(exchange.call, "dest_rows", dest_rows, checks ? 0 : Operand::kWritten);
  const Operand sent(exchange.call, "source_rows", source_rows, Operand::kLocal);
  const anyshmem_rows to = rows_of(exchange, exchange.dest, received);
  const anyshmem_rows from = rows_of(exchange, exchange.source, sent);
  exchange.dest.require_dtype_of(exchange.source);
  exchange.dest.require_apart(exchange.source, false);
  if (!checks) received.require_apart(sent, false);
  const std::size_t elements = row_elements(exchange.source);
  if (row_elements(exchange.dest) != elements) {
    raise(PyExc_ValueError, exchange.call, "a row of dest has ", row_elements(exchange.dest),
          " elements, but one of source has ", elements);
  }
  exchange.queue({&received, &sent}, anyshmem_alltoall_rows, &to, &from, exchange.dest.dtype(),
                 elements, checks);
  exchange.stream.note_result(received);
}

constexpr Choice<int> kReductions[] = {{"sum", ANYSHMEM_ADD},       {"avg", ANYSHMEM_AVERAGE},
                                       {"max", ANYSHMEM_MAX},       {"min", ANYSHMEM_MIN},
                                       {"prod", ANYSHMEM_MULTIPLY}, {"and", ANYSHMEM_AND},
                                       {"or", ANYSHMEM_OR},         {"xor", ANYSHMEM_XOR}};
/// The integers come first.
constexpr Dtype kReductionDtypes[] = {ANYSHMEM_I8,  ANYSHMEM_I16,  ANYSHMEM_I32, ANYSHMEM_I64,
                                      ANYSHMEM_U8,  ANYSHMEM_U16,  ANYSHMEM_U32, ANYSHMEM_U64,
                                      ANYSHMEM_F16, ANYSHMEM_BF16, ANYSHMEM_F32, ANYSHMEM_F64};

void reduce(const Exchange& exchange, bool scatters, std::string_view op_name) {
  const Operand& dest = exchange.dest;
  const int op = choose(exchange.call, "op", kReductions, op_name);
  exchange.source.require_like(dest, scatters ? exchange.size : 1);
  bool in_place = false;
  for (int part = 0; part < (scatters ? int(exchange.size) : 1); ++part) {
    in_place |= is_part(dest, exchange.source, part);
  }
  if (!in_place) dest.require_apart(exchange.source, false);
  const bool is_bitwise = op == ANYSHMEM_AND || op == ANYSHMEM_OR || op == ANYSHMEM_XOR;
  dest.require_dtype({kReductionDtypes, is_bitwise ? 8U : 12U});
  exchange.collective(scatters ? ANYSHMEM_REDUCE_SCATTER : ANYSHMEM_REDUCE, dest.size(), op);
}

void reduce_rms_norm(nb::handle dest, nb::handle source, nb::handle residual_object,
                     nb::handle weight_object, float epsilon, const Team& team, nb::handle stream) {
  const Exchange exchange("reduce_rms_norm", dest, source, team, stream);
  const Operand residual(exchange.call, "residual", residual_object, Operand::kWritten);
  const Operand weight(exchange.call, "weight", weight_object, Operand::kLocal);
  const Operand& input = exchange.source;
  input.require_dtype({{ANYSHMEM_F16, ANYSHMEM_BF16, ANYSHMEM_F32}});
  exchange.dest.require_like(input);
  residual.require_like(input);
  weight.require_dtype_of(input);
  exchange.dest.require_apart(input, true);
  residual.require_apart(input, false);
  residual.require_apart(exchange.dest, false);
  const Shape shape = input.shape();
  const std::size_t columns = shape.empty() ? 1 : shape.back();
  if (weight.size() != columns) {
    raise(PyExc_ValueError, exchange.call, "weight has ", weight.size(),
          " elements, but a row of source has ", columns);
  }
  const anyshmem_norm_args args{input.dtype(), exchange.dest.data(),
                                input.data(),  residual.data(),
                                weight.data(), columns != 0 ? input.size() / columns : 0,
                                columns,       epsilon};
  exchange.queue({&residual, &weight}, anyshmem_reduce_rms_norm, &args);
  exchange.stream.note_result(residual);
}

}  // namespace

void bind_collectives(nb::module_& module) {
  const auto team_argument = "team"_a.sig("WORLD") = nb::object(module.attr("WORLD"));
  const auto bind = [&](const char* name, auto function, const char* doc,
                        const auto&... arguments) {
    module.def(name, function, arguments..., nb::kw_only(), team_argument, stream_argument(), doc);
  };
  bind("barrier", &barrier, "Completes earlier operations, and waits for the team.");
  bind("broadcast", &broadcast, "Copies the root's source to every member's dest.", "dest"_a,
       "source"_a, "root"_a);
  bind("fcollect", &fcollect, "Joins the members' sources in every dest: an all-gather.", "dest"_a,
       "source"_a);
  bind("alltoall", &alltoall, "Part j of member i's source becomes part i of member j's dest.",
       "dest"_a, "source"_a);
  bind("alltoallv", &alltoallv, "An alltoall whose parts have these numbers of elements.", "dest"_a,
       "dest_counts"_a, "source"_a, "source_counts"_a);
  module.def(
      "alltoall_rows", &alltoall_rows, "dest"_a, "dest_rows"_a, "source"_a, "source_rows"_a,
      nb::kw_only(), "check"_a = false, team_argument, stream_argument(),
      "An alltoallv along axis 0, whose counts are arrays that only kernels touch. It writes "
      "dest_rows, or with check compares them with what the members send.");
  bind("reduce_rms_norm", &reduce_rms_norm,
       "Adds the sum of the members' sources to residual, and puts its RMSNorm in dest.", "dest"_a,
       "source"_a, "residual"_a, "weight"_a, "epsilon"_a = 1e-6);

  const auto bind_reduction = [&](const char* name, bool scatters, const char* doc) {
    const auto function = [=](nb::handle dest, nb::handle source, std::string_view op,
                              const Team& team, nb::handle stream) {
      reduce({name, dest, source, team, stream}, scatters, op);
    };
    bind(name, function, doc, "dest"_a, "source"_a, "op"_a = "sum");
  };
  bind_reduction("reduce", false, "Combines the members' sources in every dest: an all-reduce.");
  bind_reduction("reduce_scatter", true,
                 "Combines part i of the members' sources in member i's dest.");
}

}  // namespace anyshmem::python
