#include "compiler/toolchain.hpp"

#include <algorithm>

#include "common/build_config.hpp"
#include "compiler/relocatable.hpp"

namespace anyshmem::tools {
namespace {

std::string quoted_for_make(const std::string& target) {
  std::string quoted;
  for (const char letter : target) {
    if (letter == ' ' || letter == '\t' || letter == '#') quoted += '\\';
    if (letter == '$') quoted += '$';
    quoted += letter;
  }
  return quoted;
}

/// nvcc forwards the options that it does not know. This respells those that it would misread.
Words in_nvcc_dialect(const Words& flags) {
  Words result = {"-forward-unknown-to-host-compiler"};
  std::string level;  // The last one wins, where nvcc would warn of the others.
  for (std::size_t i = 0; i < flags.size(); ++i) {
    const std::string& flag = flags[i];
    const bool has_next = i + 1 < flags.size();
    if (has_next && (flag.starts_with("-X") || flag.ends_with("-options")) &&
        flag.find('=') == std::string::npos) {
      result += {flag, flags[++i]};
    } else if (flag.starts_with("-std=gnu++")) {
      result += {"-std=c++" + flag.substr(10), "-Xcompiler=" + flag};
    } else if (flag.starts_with("-MQ")) {
      result += {"-MT", quoted_for_make(flag == "-MQ" && has_next ? flags[++i] : flag.substr(3))};
    } else if (flag == "-Werror") {
      result += {"-Werror=all-warnings", "-Xcompiler=-Werror"};
    } else if (flag == "-O0" || flag == "-O1" || flag == "-O2" || flag == "-O3") {
      level = flag;
    } else if (flag == "-O" || flag == "-Os" || flag == "-Og" || flag == "-Ofast") {
      level = "-Xcompiler=" + flag;
    } else if (flag.starts_with("-Werror=")) {
      result.push_back("-Xcompiler=" + flag);
    } else if (flag.starts_with("-Wl,")) {
      result.push_back("-Xlinker=" + flag.substr(4));
    } else if (!flag.starts_with('-') && flag.find(".so.") != std::string::npos &&
               (i == 0 || flags[i - 1] != "-o")) {
      result.push_back("-Xlinker=" + flag);
    } else if (flag != "-pedantic" && flag != "-Wpedantic") {  // They object to nvcc's own output.
      result.push_back(flag);
    }
  }
  if (!level.empty()) result.push_back(level);
  return result;
}

/// An empty result stands for the GPU that is present. Without one, as on a login node, a program
/// is built for the GPUs that the library was built for.
Words chosen_gpus(Device device, const Words& asked) {
  if (!asked.empty() || hardware_present(device)) return asked;
  return split(device == Device::kCuda ? build::kCudaArchitectures : build::kHipArchitectures);
}

/// The GPUs that --offload-arch names, in the vendor's spelling that starts with `prefix`.
Words offload_architectures(const Words& for_hipcc, std::string_view prefix) {
  Words gpus;
  for (std::string option : for_hipcc) {
    if (!option.starts_with("--offload-arch=") && !option.starts_with("--amdgpu-target=")) continue;
    std::ranges::replace(option, ',', ' ');
    for (const std::string& gpu : split(option.substr(option.find('=') + 1))) {
      if (gpu.starts_with(prefix)) gpus.push_back(gpu);
    }
  }
  return gpus;
}

Words cuda_architectures(const Words& gpus) {
  if (gpus.empty()) return {"-arch=native"};
  Words flags;
  for (const std::string& gpu : gpus) {
    if (gpu == "native" || gpu == "all" || gpu == "all-major") return {"-arch=" + gpu};
    const std::string number = gpu.starts_with("sm_") ? gpu.substr(3) : gpu;
    if (std::strtol(number.c_str(), nullptr, 10) < 70) {
      throw Error("the cuda device needs sm_70 or later, not '", gpu, "'");
    }
    // This means the same as the two options below, and unlike them goes with -cubin and -ptx.
    if (gpus.size() == 1) return {"-arch=sm_" + number};
    flags += {"-gencode", concat("arch=compute_", number, ",code=sm_", number), "-gencode",
              concat("arch=compute_", number, ",code=compute_", number)};
  }
  return flags;
}

Words hip_architectures(const Words& gpus) {
  // With no architecture, hipcc asks the GPU.
  Words flags;
  for (const std::string& gpu : gpus) flags.push_back("--offload-arch=" + gpu);
  return flags;
}

std::string choose_compiler(Device device, const std::string& asked, const std::string& host) {
  if (!asked.empty()) return asked;
  if (device == Device::kCpu && !host.empty()) return host;
  if (auto found = find_compiler(device)) return *found;
  throw Error("no compiler for the ", name_of(device),
              " device is on PATH; name one with --compiler");
}

/// The headers need C++17, which nvcc has by default, and hipcc and clang only of late.
Words dialect(Device device, const WrapperOptions& options, const std::string& host_compiler) {
  const bool has_it =
      device == Device::kCuda ||
      (device == Device::kCpu && options.compiler.empty() &&
       (build::kCxxHas17ByDefault || !host_compiler.empty()));  // CMake asks where it must.
  return has_it ? Words{} : Words{"-std=gnu++17"};
}

/// With these, the library's messages give the caller's file and line. A later -g overrides them.
Words line_tables(Device device, const Arguments& arguments) {
  if (device == Device::kCpu) return {"-g1"};
  if (!arguments.has({"-DANYSHMEM_CHECK", "-D=ANYSHMEM_CHECK"})) return {};
  return device == Device::kCuda ? Words{"-Xcompiler=-g1"} : Words{"-Xarch_host", "-g1"};
}

}  // namespace

Toolchain::Toolchain(const WrapperOptions& options, const Arguments& arguments,
                     const std::string& host_compiler)
    : device_(options.device.value_or(default_device())),
      home_(options.home, device_, options.with_mpi),
      compiler_(choose_compiler(device_, options.compiler, host_compiler)),
      code_defaults_(line_tables(device_, arguments)),
      relocatable_(arguments.relocatable) {
  if (!arguments.has({"-std=", "--std="}))
    code_defaults_ += dialect(device_, options, host_compiler);
  // hipcc declares the sized integers before it reads a source, and programs count on that.
  if (options.home == "rocshmem") prelude_ = {"-include", "stdint.h"};
  // nvcc reads this header first too. Ours must win over a toolkit that the command line names.
  const bool is_cuda_source = options.home == "nvshmem";
  if (is_cuda_source && device_ != Device::kCuda) {
    prelude_ = {home_.to_compile.front(), "-include", "cuda_runtime.h"};
  }
  if (device_ == Device::kCpu) {
    defaults_ = {"-pthread"};
    code_defaults_.emplace_back(build::kStackProbes);
  } else if (device_ == Device::kCuda) {
    if (!arguments.has({"-arch", "-gencode", "--gpu-architecture", "--generate-code"})) {
      const Words named = offload_architectures(options.for_hipcc, "sm_");
      defaults_ += cuda_architectures(chosen_gpus(device_, named.empty() ? options.gpus : named));
    }
    if (!host_compiler.empty()) defaults_ += {"-ccbin", host_compiler};
    // CUDA source expects nvcc's own choice of registers.
    if (!is_cuda_source && !arguments.has({"-maxrregcount", "--maxrregcount"})) {
      defaults_.emplace_back(build::kLaunchBounds);
      if (arguments.relocatable) code_defaults_.emplace_back(build::kFunctionBounds);
    }
    // HIP lets kernels call constexpr functions and pass lambdas from the host.
    defaults_ += {"--expt-relaxed-constexpr", "--extended-lambda"};
    if (arguments.relocatable) defaults_.emplace_back("-rdc=true");
  } else {
    defaults_ = options.for_hipcc;
    if (offload_architectures(options.for_hipcc, "").empty()) {
      defaults_ += hip_architectures(chosen_gpus(device_, options.gpus));
    }
    if (arguments.relocatable) defaults_.emplace_back("-fgpu-rdc");
  }
}

Words Toolchain::compile(const Words& flags, const std::string& source) const {
  const Words all = defaults() + prelude_ + flags + includes();
  switch (device_) {
    case Device::kCuda:
      return Words{compiler_, "-DANYSHMEM_DEVICE_CUDA"} + in_nvcc_dialect(all) +
             Words{"-x", "cu", source};
    case Device::kHip:
      return Words{compiler_, "-DANYSHMEM_DEVICE_HIP"} + all + Words{"-x", "hip", source};
    default: return Words{compiler_} + all + Words{"-x", "c++", source};
  }
}

Words Toolchain::link(const Words& words) const {
  const Words all = defaults_ + words + includes() + home_.to_link + link_flags(device_);
  if (device_ == Device::kCpu) return Words{compiler_} + all;
  const bool device_link = relocatable_ || !relocatable_inputs(device_, words).empty();
  if (device_ == Device::kHip) {
    return (device_link ? Words{compiler_, "-fgpu-rdc", "--hip-link"} : Words{compiler_}) + all;
  }
  return (device_link ? Words{compiler_} : Words{compiler_, "--no-device-link"}) +
         in_nvcc_dialect(all);
}

Words Toolchain::link_device_code(const Words& inputs, const std::string& object) const {
  return Words{compiler_, "-dlink", "-Xcompiler=-fPIC"} + defaults_ + inputs + Words{"-o", object};
}

}  // namespace anyshmem::tools
