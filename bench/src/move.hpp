// What the cases share in which a kernel of PE 0 moves data to or from PE 1.
#pragma once

#include "case.hpp"
#include "workspace.hpp"

namespace bench {

enum class Move { kPutWave, kGetWave, kPutGroup, kGetGroup };

constexpr int kMostThreadsOfAMove = 1024;

/// Only PE 0 calls `launch`, with the number of iterations. The receiver checks the data.
template <class Launch>
Trial trial_of(Move move, Workspace& space, std::size_t bytes, Grid grid, std::size_t dest_offset,
               const Launch& launch) {
  space.prepare(bytes);
  const auto run = [=, &space](int iterations) {
    return space.time_stream([&] {
      if (space.pe == 0) launch(iterations);
    });
  };
  const int sender = move == Move::kPutWave || move == Move::kPutGroup ? 0 : 1;
  return {grid, 2 * bytes, run, [=, &space] {
            return space.pe != 1 - sender || space.dest_holds({bytes, sender, 1, dest_offset});
          }};
}

}  // namespace bench
