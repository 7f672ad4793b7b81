#include "team.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "bindings.hpp"

namespace anyshmem::python {
namespace {

/// How the members of a new team reach each other.
struct Meeting {
  Call call;
  nb::callable allgather;
  std::size_t members;

  void gather(const void* ours, std::byte* all, std::size_t bytes) const {
    const auto parts = nb::cast<std::vector<nb::bytes>>(allgather(nb::bytes(ours, bytes)));
    for (std::size_t rank = 0; rank < members; ++rank) {
      if (parts.size() != members || parts[rank].size() != bytes) {
        raise(PyExc_ValueError, call, "allgather must return ", bytes, " bytes for each member");
      }
      std::memcpy(all + rank * bytes, parts[rank].data(), bytes);
    }
  }

  /// An exception stays set for check().
  static bool from_library(void* meeting, const void* ours, void* all, std::size_t bytes) {
    return GilRelease::with_gil([&] {
      try {
        static_cast<Meeting*>(meeting)->gather(ours, static_cast<std::byte*>(all), bytes);
        return true;
      } catch (nb::python_error& error) {
        error.restore();
      } catch (const nb::cast_error&) {
        PyErr_SetString(PyExc_TypeError, "allgather must return a sequence of bytes");
      }
      return false;
    });
  }
};

Team join_team(const std::vector<int>& pes, nb::callable allgather) {
  Meeting meeting{"_join_team", std::move(allgather), pes.size()};
  const std::uint64_t session = Session::current(meeting.call).serial();
  anyshmem_team team = ANYSHMEM_NO_TEAM;
  run(anyshmem_join_team, meeting.call, pes.data(), pes.size(), &Meeting::from_library, &meeting,
      &team);
  return {team, session};
}

}  // namespace

void bind_teams(nb::module_& module) {
  nb::class_<Team>(module, "Team", "PEs that do collectives together.")
      .def_prop_ro("my_pe", [](const Team& team) { return team.my_pe("Team.my_pe"); })
      .def_prop_ro("n_pes", [](const Team& team) { return team.n_pes("Team.n_pes"); })
      .def_prop_ro("handle", [](const Team& team) { return team.handle("Team.handle"); })
      .def("split", &Team::split, "start"_a, "stride"_a, "size"_a,
           "The team of every stride-th member, or None on the others. Collective.")
      .def("translate", &Team::translate, "pe"_a, "to"_a,
           "The number of a member in another team, or None.")
      .def("prepare", &Team::prepare, nb::kw_only(), "multiprocessors"_a = nb::none(),
           "timeout"_a = nb::none(),
           "Gives the team the scratch space of the quickest collectives, and their limits. "
           "Collective.")
      .def("destroy", &Team::destroy, "Collective.");
  module.def("_join_team", &join_team, "pes"_a, "allgather"_a);
  module.attr("WORLD") = Team(ANYSHMEM_WORLD, 0);
  module.attr("SHARED") = Team(ANYSHMEM_SHARED, 0);
  module.attr("NODE") = Team(ANYSHMEM_NODE, 0);
  module.attr("SAME_LOCAL_RANK") = Team(ANYSHMEM_SAME_LOCAL_RANK, 0);
}

}  // namespace anyshmem::python
