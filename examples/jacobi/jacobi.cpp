// Heat spreading in a square plate, by Jacobi iteration on any number of PEs. kernel.hpp has the
// part that communicates.
//
//   anyshmem-c++ -O3 jacobi.cpp -o jacobi && anyshmem-run -n 4 ./jacobi --picture jacobi.png

#include <algorithm>
#include <cstdio>
#include <string>

#include "../common/options.hpp"
#include "../common/resources.hpp"
#include "field.hpp"
#include "kernel.hpp"
#include "picture.hpp"
#include "solver.hpp"

namespace {

bool report_match(const jacobi::Field& found, const jacobi::Field& expected) {
  const auto [ours, serial] =
      std::mismatch(found.cells.begin(), found.cells.end(), expected.cells.begin());
  if (ours == found.cells.end()) {
    std::printf("the result equals the serial solve, bit for bit\n");
    return true;
  }
  const auto cell = ours - found.cells.begin();
  std::fprintf(stderr, "row %td, column %td is %.9g, but %.9g in the serial solve\n",
               cell / found.size, cell % found.size, *ours, *serial);
  return false;
}

}  // namespace

int main(int argc, char** argv) {
  int size = 512;
  int iterations = 1000;
  std::string picture;
  example::Options options("Solves a 2-D heat problem, and compares with a serial solve.");
  options.number("--size", size, 3, 1 << 16, "cells along each side of the plate");
  options.number("--iterations", iterations, 1, 1 << 30, "Jacobi iterations");
  options.add("--picture", "FILE.png", "draw the result",
              [&](const std::string& path) { picture = path; });
  options.parse(argc, argv);

  example::choose_device();
  const example::Library library;
  const jacobi::Field initial = jacobi::initial_field(size);
  jacobi::Solver<example::Job> solver(jacobi::solve, initial);
  solver.run(1);  // Loads the kernel.
  const double seconds = example::Consensus().max(solver.run(iterations));
  jacobi::Field result = initial;
  solver.gather(result);
  if (rocshmem::rocshmem_my_pe() != 0) return EXIT_SUCCESS;

  std::printf("jacobi: %d x %d cells, %d PEs of %d work-groups on %s\n", size, size,
              rocshmem::rocshmem_n_pes(), solver.groups(), example::device_properties().name);
  std::printf("%d iterations, %.2f us per iteration\n", iterations, seconds / iterations * 1e6);
  if (!report_match(result, jacobi::solve_serially(initial, iterations))) return EXIT_FAILURE;
  if (!picture.empty()) {
    jacobi::write_picture(result, picture);
    std::printf("wrote %s\n", picture.c_str());
  }
  return EXIT_SUCCESS;
}
