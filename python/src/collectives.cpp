// Teams, and what their members do together.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "operand.hpp"
#include "stream.hpp"

namespace anyshmem::python {
namespace {

using Counts = std::vector<std::size_t>;

/// Destroying a team is collective, so it does not happen when the object is dropped.
class Team {
 public:
  /// A predefined team has the session 0, and is valid in every session.
  Team(anyshmem_team handle, std::uint64_t session) : handle_(handle), session_(session) {}

  [[nodiscard]] anyshmem_team handle(Call call) const {
    const std::uint64_t session = Session::current(call).serial();
    if (handle_ == ANYSHMEM_NO_TEAM || (session_ != 0 && session_ != session)) {
      raise(PyExc_ValueError, call, "the team has been destroyed");
    }
    return handle_;
  }

  [[nodiscard]] int my_pe(Call call) const { return anyshmem_my_pe(call, handle(call)); }
  [[nodiscard]] int n_pes(Call call) const { return anyshmem_n_pes(call, handle(call)); }

  [[nodiscard]] std::optional<Team> split(int start, int stride, int size) const {
    const Call call{"Team.split"};
    anyshmem_team team = ANYSHMEM_NO_TEAM;
    run(anyshmem_split_team, call, handle(call), start, stride, size, &team);
    if (team == ANYSHMEM_NO_TEAM) return std::nullopt;
    return Team(team, Session::current(call).serial());
  }

  [[nodiscard]] std::optional<int> translate(int pe, const Team& to) const {
    const Call call{"Team.translate"};
    const int there = anyshmem_translate_pe(call, handle(call), pe, to.handle(call));
    return there >= 0 ? std::optional(there) : std::nullopt;
  }

  void destroy() {
    const Call call{"Team.destroy"};
    const anyshmem_team team = handle(call);
    if (session_ == 0) raise(PyExc_ValueError, call, "WORLD and SHARED cannot be destroyed");
    synchronize_device(call);
    handle_ = ANYSHMEM_NO_TEAM;
    run(anyshmem_destroy_team, call, team);
  }

 private:
  anyshmem_team handle_;
  std::uint64_t session_;
};

/// The arguments that all collectives on data have.
struct Exchange {
  Exchange(Call named, nb::handle dest_object, nb::handle source_object, const Team& members,
           nb::handle stream_object)
      : call(named),
        dest(call, "dest", dest_object, Operand::kSymmetric | Operand::kWritten),
        source(call, "source", source_object, Operand::kSymmetric),
        team(members.handle(call)),
        size(static_cast<std::size_t>(members.n_pes(call))),
        stream(call, stream_object) {}

  void copy_collective(int kind, std::size_t bytes, int root = 0) const {
    dest.require_apart(source, kind == ANYSHMEM_BROADCAST);
    stream.submit_into(dest, anyshmem_exchange, team, kind, dest.data(), source.data(), bytes,
                       root);
  }

  Call call;
  Operand dest;
  Operand source;
  anyshmem_team team;
  std::size_t size;
  Stream stream;
};

void barrier(const Team& members, nb::handle stream) {
  const Call call{"barrier"};
  const anyshmem_team team = members.handle(call);
  Stream(call, stream).submit(true, anyshmem_barrier, team);
}

void broadcast(nb::handle dest, nb::handle source, int root, const Team& team, nb::handle stream) {
  const Exchange exchange("broadcast", dest, source, team, stream);
  exchange.dest.require_like(exchange.source);
  exchange.copy_collective(ANYSHMEM_BROADCAST, exchange.source.bytes(), root);
}

void fcollect(nb::handle dest, nb::handle source, const Team& team, nb::handle stream) {
  const Exchange exchange("fcollect", dest, source, team, stream);
  exchange.dest.require_like(exchange.source, exchange.size);
  exchange.copy_collective(ANYSHMEM_FCOLLECT, exchange.source.bytes());
}

void alltoall(nb::handle dest, nb::handle source, const Team& team, nb::handle stream) {
  const Exchange exchange("alltoall", dest, source, team, stream);
  exchange.dest.require_like(exchange.source);
  if (exchange.source.size() % exchange.size != 0) {
    raise(PyExc_ValueError, exchange.call, "source has ", exchange.source.size(),
          " elements, which do not divide among ", exchange.size, " PEs");
  }
  exchange.copy_collective(ANYSHMEM_ALLTOALL, exchange.source.bytes() / exchange.size);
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
  const Exchange exchange("alltoallv", dest, source, team, stream);
  exchange.dest.require_dtype_of(exchange.source);
  exchange.dest.require_apart(exchange.source, false);
  const Counts dest_offsets = offsets_in(exchange, exchange.dest, dest_counts);
  const Counts source_offsets = offsets_in(exchange, exchange.source, source_counts);
  exchange.stream.synchronize();
  run(anyshmem_alltoallv, exchange.call, exchange.team, exchange.dest.data(), dest_counts.data(),
      dest_offsets.data(), exchange.source.data(), source_counts.data(), source_offsets.data(),
      bytes_of(exchange.dest.dtype()));
}

constexpr Choice<int> kReductions[] = {{"sum", ANYSHMEM_ADD}, {"max", ANYSHMEM_MAX},
                                       {"min", ANYSHMEM_MIN}, {"prod", ANYSHMEM_MULTIPLY},
                                       {"and", ANYSHMEM_AND}, {"or", ANYSHMEM_OR},
                                       {"xor", ANYSHMEM_XOR}};
constexpr Dtype kReductionDtypes[] = {ANYSHMEM_I16,  ANYSHMEM_I32, ANYSHMEM_I64, ANYSHMEM_F16,
                                      ANYSHMEM_BF16, ANYSHMEM_F32, ANYSHMEM_F64};

void reduce(const Exchange& exchange, bool scatters, std::string_view op_name) {
  const Operand& dest = exchange.dest;
  const int op = choose(exchange.call, "op", kReductions, op_name);
  exchange.source.require_like(dest, scatters ? exchange.size : 1);
  dest.require_apart(exchange.source, !scatters);
  const bool is_bitwise = op == ANYSHMEM_AND || op == ANYSHMEM_OR || op == ANYSHMEM_XOR;
  dest.require_dtype({kReductionDtypes, is_bitwise ? 3U : 7U});
  exchange.stream.submit_into(dest, anyshmem_reduce, exchange.team, op, dest.dtype(), scatters,
                              dest.data(), exchange.source.data(), dest.size());
}

void bind_teams(nb::module_& module) {
  nb::class_<Team>(module, "Team", "PEs that do collectives together.")
      .def_prop_ro("my_pe", [](const Team& team) { return team.my_pe("Team.my_pe"); })
      .def_prop_ro("n_pes", [](const Team& team) { return team.n_pes("Team.n_pes"); })
      .def_prop_ro("handle", [](const Team& team) { return team.handle("Team.handle"); })
      .def("split", &Team::split, "start"_a, "stride"_a, "size"_a,
           "The team of every stride-th member, or None on the others. Collective.")
      .def("translate", &Team::translate, "pe"_a, "to"_a,
           "The number of a member in another team, or None.")
      .def("destroy", &Team::destroy, "Collective.");
  module.attr("WORLD") = Team(ANYSHMEM_WORLD, 0);
  module.attr("SHARED") = Team(ANYSHMEM_SHARED, 0);
  module.attr("NODE") = Team(ANYSHMEM_NODE, 0);
}

}  // namespace

void bind_collectives(nb::module_& module) {
  bind_teams(module);
  const auto bind = [&](const char* name, auto function, const char* doc,
                        const auto&... arguments) {
    module.def(name, function, arguments..., nb::kw_only(),
               "team"_a.sig("WORLD") = nb::object(module.attr("WORLD")), stream_argument(), doc);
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
