// Teams, and what their members do together.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "operand.hpp"
#include "stream.hpp"

namespace anyshmem::python {
namespace {

using detail::Collective;
using detail::Reduction;
using detail::TeamHandle;
using Counts = std::vector<std::size_t>;

/// Destroying one is collective, so dropping the object does not.
class Team {
 public:
  /// A session of 0 means every one.
  Team(TeamHandle handle, std::uint64_t session) : handle_(handle), session_(session) {}

  [[nodiscard]] TeamHandle handle(Call call) const {
    const std::uint64_t session = Session::current(call).serial();
    if (handle_ == TeamHandle::kInvalid || (session_ != 0 && session_ != session)) {
      raise(PyExc_ValueError, call, "the team has been destroyed");
    }
    return handle_;
  }

  [[nodiscard]] detail::TeamRank seat(Call call) const {
    return detail::rank_in_team(Library{}, call, handle(call));
  }

  [[nodiscard]] std::optional<Team> split(int start, int stride, int size) const {
    const Call call{"Team.split"};
    const TeamHandle parent = handle(call);
    TeamHandle team = TeamHandle::kInvalid;
    run([&] { host::split_team(call, parent, start, stride, size, &team); });
    if (team == TeamHandle::kInvalid) return std::nullopt;
    return Team(team, Session::current(call).serial());
  }

  [[nodiscard]] std::optional<int> translate(int pe, const Team& to) const {
    const Call call{"Team.translate"};
    const int there = detail::translate_pe(Library{}, call, handle(call), pe, to.handle(call));
    return there >= 0 ? std::optional(there) : std::nullopt;
  }

  void destroy() {
    const Call call{"Team.destroy"};
    const TeamHandle team = handle(call);
    if (session_ == 0) raise(PyExc_ValueError, call, "WORLD and SHARED cannot be destroyed");
    synchronize_device(call);
    handle_ = TeamHandle::kInvalid;
    run([&] { host::destroy_team(call, team); });
  }

 private:
  TeamHandle handle_;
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
        size(static_cast<std::size_t>(members.seat(call).size)),
        stream(call, stream_object) {}

  void copy_collective(Collective kind, std::size_t bytes, int root = 0) const {
    dest.require_apart(source, kind == Collective::kBroadcast);
    const detail::CopyCollective work{kind, dest.data(), source.data(), bytes, root};
    stream.submit_into(
        dest, [&](void* queue) { host::copy_collective_on_stream(call, team, work, queue); },
        [&] { detail::copy_collective(Library{}, call, team, work); });
  }

  Call call;
  Operand dest;
  Operand source;
  TeamHandle team;
  std::size_t size;
  Stream stream;
};

void barrier(const Team& members, nb::handle stream) {
  const Call call{"barrier"};
  const TeamHandle team = members.handle(call);
  Stream(call, stream)
      .submit([&](void* queue) { host::barrier_on_stream(call, team, queue); },
              [&] { detail::synchronize(Library{}, call, team, Collective::kBarrier); });
}

void broadcast(nb::handle dest, nb::handle source, int root, const Team& team, nb::handle stream) {
  const Exchange exchange({"broadcast"}, dest, source, team, stream);
  exchange.dest.require_like(exchange.source);
  exchange.copy_collective(Collective::kBroadcast, exchange.source.bytes(), root);
}

void fcollect(nb::handle dest, nb::handle source, const Team& team, nb::handle stream) {
  const Exchange exchange({"fcollect"}, dest, source, team, stream);
  exchange.dest.require_like(exchange.source, exchange.size);
  exchange.copy_collective(Collective::kFcollect, exchange.source.bytes());
}

void alltoall(nb::handle dest, nb::handle source, const Team& team, nb::handle stream) {
  const Exchange exchange({"alltoall"}, dest, source, team, stream);
  exchange.dest.require_like(exchange.source);
  if (exchange.source.size() % exchange.size != 0) {
    raise(PyExc_ValueError, exchange.call, "source has ", exchange.source.size(),
          " elements, which do not divide among ", exchange.size, " PEs");
  }
  exchange.copy_collective(Collective::kAlltoall, exchange.source.bytes() / exchange.size);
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
  const Exchange exchange({"alltoallv"}, dest, source, team, stream);
  exchange.dest.require_dtype_of(exchange.source);
  exchange.dest.require_apart(exchange.source, false);
  const Counts dest_offsets = offsets_in(exchange, exchange.dest, dest_counts);
  const Counts source_offsets = offsets_in(exchange, exchange.source, source_counts);
  exchange.stream.on_host([&] {
    detail::alltoallv(Library{}, exchange.call, exchange.team,
                      {exchange.dest.data(), dest_counts.data(), dest_offsets.data()},
                      {exchange.source.data(), source_counts.data(), source_offsets.data()},
                      bytes_of(exchange.dest.dtype()));
  });
}

constexpr Choice<Reduction> kReductions[] = {
    {"sum", Reduction::kSum},   {"max", Reduction::kMax}, {"min", Reduction::kMin},
    {"prod", Reduction::kProd}, {"and", Reduction::kAnd}, {"or", Reduction::kOr},
    {"xor", Reduction::kXor},
};

void reduce(const Exchange& exchange, Collective kind, std::string_view op_name) {
  const Call call = exchange.call;
  const Operand& dest = exchange.dest;
  const Reduction op = choose(call, "op", kReductions, op_name);
  exchange.source.require_like(dest, kind == Collective::kReduce ? 1 : exchange.size);
  dest.require_apart(exchange.source, kind == Collective::kReduce);
  const auto visit = [&]<class T>(T) {
    const detail::Reduce<T> work{kind, op, dest.data<T>(), exchange.source.data<T>(), dest.size()};
    exchange.stream.submit_into(
        dest, [&](void* queue) { host::reduce_on_stream(call, exchange.team, work, queue); },
        [&] { detail::reduce(Library{}, call, exchange.team, work); });
    return true;
  };
  using std::int16_t, std::int32_t, std::int64_t;
  if (op >= Reduction::kAnd) {
    with_type<int16_t, int32_t, int64_t>(call, "dest", dest.dtype(), visit);
  } else {
    with_type<int16_t, int32_t, int64_t, detail::Half, detail::Bfloat16, float, double>(
        call, "dest", dest.dtype(), visit);
  }
}

void bind_teams(nb::module_& module) {
  nb::class_<Team>(module, "Team", "PEs that do collectives together.")
      .def_prop_ro("my_pe", [](const Team& team) { return team.seat({"Team.my_pe"}).rank; })
      .def_prop_ro("n_pes", [](const Team& team) { return team.seat({"Team.n_pes"}).size; })
      .def_prop_ro(
          "handle",
          [](const Team& team) { return static_cast<std::uint64_t>(team.handle({"Team.handle"})); })
      .def("split", &Team::split, "start"_a, "stride"_a, "size"_a,
           "The team of every stride-th member, or None on the others. Collective.")
      .def("translate", &Team::translate, "pe"_a, "to"_a,
           "The number of a member in another team, or None.")
      .def("destroy", &Team::destroy, "Collective.");
  module.attr("WORLD") = Team(TeamHandle::kWorld, 0);
  module.attr("SHARED") = Team(TeamHandle::kShared, 0);
  module.attr("NODE") = Team(TeamHandle::kMachine, 0);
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

  const auto bind_reduction = [&](const char* name, Collective kind, const char* doc) {
    const auto function = [=](nb::handle dest, nb::handle source, std::string_view op,
                              const Team& team, nb::handle stream) {
      reduce({{name}, dest, source, team, stream}, kind, op);
    };
    bind(name, function, doc, "dest"_a, "source"_a, "op"_a = "sum");
  };
  bind_reduction("reduce", Collective::kReduce,
                 "Combines the members' sources in every dest: an all-reduce.");
  bind_reduction("reduce_scatter", Collective::kReduceScatter,
                 "Combines part i of the members' sources in member i's dest.");
}

}  // namespace anyshmem::python
