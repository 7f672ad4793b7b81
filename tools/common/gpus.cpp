#include "common/gpus.hpp"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "util/descriptor.hpp"

namespace anyshmem::tools {
namespace {

/// CUDA's driver and HIP have the same device calls, under different prefixes.
class VendorLibrary {
 public:
  VendorLibrary(const Words& files, const char* prefix) : prefix_(prefix) {
    for (const std::string& file : files) {
      if (handle_ == nullptr) handle_ = ::dlopen(file.c_str(), RTLD_LAZY);
    }
    if (handle_ == nullptr) throw Error("no driver: ", files.front(), " cannot be loaded");
  }

  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    void* function = ::dlsym(handle_, concat(prefix_, name).c_str());
    if (function == nullptr) throw Error("the driver has no ", prefix_, name);
    const int error = reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
    constexpr int kNoDevice = 100;
    if (error == kNoDevice) throw Error("the driver sees no GPU");
    if (error != 0) throw Error(prefix_, name, " failed with error ", error);
  }

 private:
  const char* prefix_;
  void* handle_ = nullptr;  // Never closed: its process ends at once.
};

std::string describe_gpus(Device device) {
  const bool cuda = device == Device::kCuda;
  if (!cuda && !hardware_present(device)) throw Error("no driver: there is no /dev/kfd");
  const VendorLibrary driver =
      cuda ? VendorLibrary({"libcuda.so.1"}, "cu")
           : VendorLibrary({"libamdhip64.so", "/opt/rocm/lib/libamdhip64.so"}, "hip");
  driver.call("Init", 0U);
  int count = 0;
  driver.call(cuda ? "DeviceGetCount" : "GetDeviceCount", &count);
  if (count == 0) throw Error("the driver sees no GPU");

  std::string lines;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    int gpu = 0;
    std::array<char, 256> name = {};
    driver.call("DeviceGet", &gpu, ordinal);
    driver.call("DeviceGetName", name.data(), static_cast<int>(name.size() - 1), gpu);
    lines += concat(name.data(), '\n');
  }
  return lines;
}

}  // namespace

Gpus list_gpus(Device device) {
  std::array<int, 2> ends = {};
  check_system(::pipe(ends.data()), "making a pipe");
  const detail::Descriptor reader(ends[0]);
  detail::Descriptor writer(ends[1]);
  const pid_t child = check_system(::fork(), "starting a process");
  if (child == 0) {
    try {
      ::dprintf(writer.get(), "%s", describe_gpus(device).c_str());
      ::_exit(0);
    } catch (const std::exception& error) {
      ::dprintf(writer.get(), "%s", error.what());
      ::_exit(1);
    }
  }
  writer = {};

  std::string answer;
  std::array<char, 512> buffer = {};
  for (ssize_t bytes = 0; (bytes = ::read(reader.get(), buffer.data(), buffer.size())) > 0;) {
    answer.append(buffer.data(), bytes);
  }
  int status = 0;
  check_system(::waitpid(child, &status, 0), "waiting for the driver");
  if (status != 0) return {{}, answer.empty() ? "the driver crashed" : answer};

  Gpus gpus;
  std::istringstream lines(answer);
  for (std::string line; std::getline(lines, line);) gpus.found.push_back(line);
  return gpus;
}

}  // namespace anyshmem::tools
