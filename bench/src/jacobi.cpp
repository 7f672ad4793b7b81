// The Jacobi example's solver, with a kernel that calls NVSHMEM. A size is that of the plate.

#include <algorithm>
#include <cmath>
#include <memory>

#include "../../examples/jacobi/solver.hpp"
#include "case.hpp"
#include "workspace.hpp"

namespace bench {
namespace {

__global__ void __launch_bounds__(jacobi::kMaxThreads, 2)
    solve(jacobi::Layout layout, float* cells, std::uint64_t* signals, int iterations) {
  const auto send = [](float* halo, const float* edge, std::size_t count, std::uint64_t* signal,
                       int step, int pe) {
    nvshmemx_float_put_signal_warp(halo, edge, count, signal, step, NVSHMEM_SIGNAL_SET, pe);
  };
  const auto await = [](std::uint64_t* signal, int step) { await_signal(signal, step); };
  jacobi::iterate(layout, nvshmem_my_pe(), cells, signals, iterations, send, await);
}

Trial time_jacobi(Workspace& space, std::size_t bytes) {
  struct State {
    explicit State(int size) : field(jacobi::initial_field(size)), solver(solve, field) {}
    jacobi::Field field;
    jacobi::Solver<Job> solver;
    int iterations = 0;
  };
  const auto side = static_cast<int>(std::sqrt(static_cast<double>(bytes) / sizeof(float)));
  const auto state = std::make_shared<State>(std::max(side, space.pes + 2));
  const auto run = [state](int iterations) {
    state->iterations = iterations;
    return state->solver.run(iterations);
  };
  const auto verify = [state, pe = space.pe] {
    jacobi::Field result = state->field;
    state->solver.gather(result);
    return pe != 0 || result.cells == jacobi::solve_serially(state->field, state->iterations).cells;
  };
  return {{state->solver.groups(), state->solver.threads()}, 2 * bytes, run, verify};
}

}  // namespace

std::vector<Case> jacobi_cases() {
  const char* description = "a Jacobi iteration, 512 and 4096 cells square";
  return {{"jacobi",
           description,
           Unit::kMicroseconds,
           Sizes::kHeadlineOnly,
           {kMiB, 64 * kMiB},
           time_jacobi}};
}

}  // namespace bench
