// What lies around the running command, in a build tree or an install that may have been moved.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>

#include "common/process.hpp"

namespace anyshmem::tools {

enum class Device { kCpu, kCuda, kHip };
inline constexpr std::array kDevices = {Device::kCpu, Device::kCuda, Device::kHip};

const char* name_of(Device device);
Device parse_device(const std::string& name);

/// Whether this machine shows a GPU of the device's vendor. Needs no driver call.
bool hardware_present(Device device);

std::filesystem::path library_folder();
std::filesystem::path library_file(Device device);
bool is_installed(Device device);

/// The installed device whose GPU is present; else cpu; else whichever is installed.
Device default_device();
/// For a program without kernels, to which a GPU would only cost a context: cpu, if it is there.
Device default_host_device();

/// The compiler that built the library if it is still there, else the usual one on PATH.
std::optional<std::string> find_compiler(Device device);
std::string find_c_compiler();
std::optional<std::string> find_mps_control();

/// The flags that find our headers, and for cpu and cuda our <hip/hip_runtime.h>.
Words include_flags(Device device);

/// The flags that link the device's library and find it at run time. Throws if it is not installed.
Words link_flags(Device device);

}  // namespace anyshmem::tools
