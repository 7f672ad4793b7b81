#include "compiler/toolchain.hpp"

#include "common/build_config.hpp"

namespace anyshmem::tools {
namespace {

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
      result.push_back("-std=c++" + flag.substr(10));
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

/// Empty stands for the GPU that is present. With none, as on a login node, a program is built for
/// the GPUs that the library was built for.
Words chosen_gpus(Device device, const Words& asked) {
  if (!asked.empty() || hardware_present(device)) return asked;
  return split(device == Device::kCuda ? build::kCudaArchitectures : build::kHipArchitectures);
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

}  // namespace

Toolchain::Toolchain(const WrapperOptions& options, const Arguments& arguments,
                     const std::string& host_compiler)
    : device_(options.device.value_or(default_device())),
      compiler_(choose_compiler(device_, options.compiler, host_compiler)),
      device_link_(arguments.has({"-rdc", "--relocatable-device-code"})) {
  if (!arguments.has({"-std=", "--std="})) defaults_ = {"-std=c++17"};
  if (device_ == Device::kCpu) {
    defaults_.emplace_back("-pthread");
  } else if (device_ == Device::kCuda) {
    if (!arguments.has({"-arch", "-gencode", "--gpu-architecture", "--generate-code"})) {
      defaults_ += cuda_architectures(chosen_gpus(device_, options.gpus));
    }
    if (!host_compiler.empty()) defaults_ += {"-ccbin", host_compiler};
    if (!arguments.has({"-maxrregcount", "--maxrregcount"}))
      defaults_.emplace_back(build::kLaunchBounds);
    // HIP lets kernels call constexpr functions and pass lambdas from the host.
    defaults_ += {"--expt-relaxed-constexpr", "--extended-lambda"};
  } else if (!arguments.has({"--offload-arch", "--amdgpu-target"})) {
    defaults_ += hip_architectures(chosen_gpus(device_, options.gpus));
  }
}

Words Toolchain::compile(const Words& flags, const std::string& source) const {
  const Words all = defaults_ + flags + include_flags(device_);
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
  const Words all = defaults_ + words + include_flags(device_) + link_flags(device_);
  if (device_ != Device::kCuda) return Words{compiler_} + all;
  return (device_link_ ? Words{compiler_} : Words{compiler_, "--no-device-link"}) +
         in_nvcc_dialect(all);
}

}  // namespace anyshmem::tools
