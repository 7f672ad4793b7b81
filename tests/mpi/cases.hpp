// What the programs here share. Each runs the case that its argument names.
#pragma once

#include <rocshmem/rocshmem.hpp>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

#include "../support/require.h"

namespace test {

/// Passes numbers round the PEs, and says which of them this one reaches directly.
inline void exchange() {
  using namespace rocshmem;
  const int me = rocshmem_my_pe();
  const int n = rocshmem_n_pes();
  auto* word = static_cast<int*>(rocshmem_calloc(1, sizeof(int)));
  rocshmem_int_p(word, 100 + me, (me + 1) % n);
  rocshmem_barrier_all();
  std::string paths;
  for (int pe = 0; pe < n; ++pe) {
    require(rocshmem_int_g(word, pe) == 100 + (pe + n - 1) % n, "each PE has its neighbour's word");
    paths += rocshmem_ptr(word, pe) != nullptr ? 'd' : 'p';
  }
  rocshmem_free(word);
  std::printf("PE %d of %d: %s\n", me, n, paths.c_str());
  std::fflush(stdout);
}

inline int run_case(int argc, char** argv, const std::map<std::string, void (*)()>& cases) {
  require(argc == 2 && cases.count(argv[1]) != 0, "the argument names a case");
  cases.at(argv[1])();
  return 0;
}

}  // namespace test
