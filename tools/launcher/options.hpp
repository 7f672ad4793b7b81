#pragma once

#include "common/process.hpp"

namespace anyshmem::tools {

extern const char* const kRunHelp;

struct RunOptions {
  explicit RunOptions(const Words& words);

  int pes = 0;
  bool mps = true;
  bool mpi = false;  ///< Whether the program itself needs the PEs to share an MPI world.
  bool help = false;
  bool version = false;
  /// The program, which exists, and its arguments.
  Words command;
};

}  // namespace anyshmem::tools
