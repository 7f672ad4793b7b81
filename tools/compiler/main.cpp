// anyshmem-c++
#include <algorithm>
#include <cstdio>

#include "compiler/cuda_source.hpp"
#include "compiler/driver.hpp"
#include "compiler/query.hpp"
#include "compiler/relocatable.hpp"

namespace anyshmem::tools {
namespace {

constexpr const char* kHelp = R"(Usage: anyshmem-c++ [options] <compiler arguments>

Compiles HIP source (.cpp, .cc, .cu, .hip) for one device and links it to anyshmem.

  --device=cpu|cuda|hip  default: the GPU that is present, else cpu
  --as=rocshmem          use rocSHMEM's own declarations, header names and library name, and MPI
  --as=nvshmem           the same for NVSHMEM; the source is CUDA, on every device
  --no-mpi               with --as, leave out the flags of the MPI that built the library
  --gpu=ARCH             such as sm_90 or gfx90a; may be repeated
                         default: the GPU that is present, else those of the library
  --compiler=PROGRAM     default: the c++, nvcc or hipcc that built the library
  --launcher=PROGRAM     put in front of the compiler, such as ccache
  --show                 print the commands instead of running them
  --showme:WHAT          print the flags to compile or link; or incdirs, libdirs, libs, version
  -rdc=true, -fgpu-rdc   let device functions be called from other files, on any device
  --help                 print this

Other arguments are as for g++. Those of nvcc and hipcc work on their devices, and
--offload-arch and --hip-link are accepted on all. So are nvcc's with --as=nvshmem.

Example: anyshmem-c++ -O2 app.hip -o app && anyshmem-run -n 4 ./app
)";

int compile_main(const Words& given) {
  Words words = given;
  WrapperOptions options = take_wrapper_options(words);
  if (options.help) {
    std::fputs(kHelp, stdout);
    return 0;
  }
  if (!options.device) options.device = default_device_of_home(options.home);
  const Device device = *options.device;
  if (!options.query.empty()) {
    const HomeFlags home(options.home, device, options.with_mpi);
    return answer_query(options.query, device, home.to_compile + include_flags(device),
                        home.to_link + link_flags(device));
  }
  if (device != Device::kHip) {  // Our library stands in for AMD's runtime.
    std::erase(words, "-lamdhip64");
    std::erase(words, "-lhsa-runtime64");
  }
  if (options.home == "rocshmem" || options.home == "nvshmem") {
    // The library is linked anyway, and nvlink reads no script.
    std::erase_if(words, [&](const std::string& word) {
      return word == "-l" + options.home || word.ends_with("lib" + options.home + ".a");
    });
  }
  if (options.home == "nvshmem" && device != Device::kCuda) respell_nvcc_options(words, options);
  if (words.empty()) throw Error("no input files; see --help");

  if (options.in_front_of_linker) return link_for_cmake(options, words);

  std::string host_compiler;
  if (options.in_front) {
    // CMake sends us all of a target's sources; anyshmem_hip_sources marks those that are HIP.
    if (std::count(words.begin(), words.end(), "-DANYSHMEM_HIP_SOURCE") == 0) {
      take_relocatable(words);
      exec(options.launcher + words);
    }
    host_compiler = words.front();
    words.erase(words.begin());
  }
  const Arguments arguments(words);
  const Toolchain toolchain(options, arguments, host_compiler);
  if (!arguments.has_inputs()) exec(Words{toolchain.compiler()} + words);  // Such as --version.
  return build_hip(options, arguments, toolchain);
}

}  // namespace
}  // namespace anyshmem::tools

int main(int argc, char** argv) {
  return anyshmem::tools::run_main("anyshmem-c++", anyshmem::tools::compile_main, argc, argv);
}
