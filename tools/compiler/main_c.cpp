// anyshmem-cc
#include <cstdio>

#include "common/home.hpp"
#include "compiler/arguments.hpp"
#include "compiler/query.hpp"

namespace anyshmem::tools {
namespace {

constexpr const char* kHelpC = R"(Usage: anyshmem-cc [options] <compiler arguments>

Compiles a C program that uses <shmem.h> and links it to anyshmem. Works as CC.

  --device=cpu|cuda|hip  the library to link; default: cpu, if it is installed
  --as=openshmem         also find the library names of other implementations, as oshcc does
  --compiler=PROGRAM     default: the C compiler that built the library
  --launcher=PROGRAM     put in front of the compiler, such as ccache
  --show, --showme       print the command instead of running it
  --showme:WHAT          print the flags to compile or link; or incdirs, libdirs, libs, version
  --help                 print this

Example: anyshmem-cc -O2 app.c -o app && anyshmem-run -n 4 ./app
)";

int compile_c_main(const Words& given) {
  Words words = given;
  const WrapperOptions options = take_wrapper_options(words);
  if (options.help) {
    std::fputs(kHelpC, stdout);
    return 0;
  }
  if (words.empty() && !options.show && options.query.empty()) {
    throw Error("no input files; see --help");
  }

  const Device device = options.device.value_or(default_host_device());
  const HomeFlags home(options.home, device, options.with_mpi);
  const Words to_compile = home.to_compile + Words{include_flags(device).front(), "-pthread"};
  // Programs for other OpenSHMEM libraries count on these two, which those bring along.
  const auto to_link = [&] { return home.to_link + link_flags(device) + Words{"-lm", "-pthread"}; };
  if (!options.query.empty()) return answer_query(options.query, device, to_compile, to_link());

  const Arguments arguments(words);
  const bool builds = arguments.has_inputs() || options.show;
  Words command = options.launcher;
  command.push_back(options.compiler.empty() ? find_c_compiler() : options.compiler);
  // With these, the library's messages give the caller's file and line. The user's come later.
  if (builds) command += {"-g1", "-fno-optimize-sibling-calls"};
  command += words;
  if (builds) command += to_compile;
  if (builds && arguments.goal == Arguments::Goal::kProgram) command += to_link();
  if (!options.show) exec(command);
  std::puts(quote(command).c_str());
  return 0;
}

}  // namespace
}  // namespace anyshmem::tools

int main(int argc, char** argv) {
  return anyshmem::tools::run_main("anyshmem-cc", anyshmem::tools::compile_c_main, argc, argv);
}
