#pragma once

#include <optional>

#include "stream.hpp"

namespace anyshmem::python {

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

  void prepare(std::optional<int> multiprocessors, std::optional<double> timeout) const {
    const Call call{"Team.prepare"};
    if (multiprocessors.value_or(1) <= 0 || !(timeout.value_or(1) > 0)) {
      raise(PyExc_ValueError, call, "multiprocessors and timeout must be above 0, or None");
    }
    run(anyshmem_prepare_team, call, handle(call), multiprocessors.value_or(0),
        timeout.value_or(0));
  }

  void destroy() {
    const Call call{"Team.destroy"};
    const anyshmem_team team = handle(call);
    if (session_ == 0) raise(PyExc_ValueError, call, "a predefined team cannot be destroyed");
    synchronize_device(call);
    handle_ = ANYSHMEM_NO_TEAM;
    run(anyshmem_destroy_team, call, team);
  }

 private:
  anyshmem_team handle_;
  std::uint64_t session_;
};

}  // namespace anyshmem::python
