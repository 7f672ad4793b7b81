#include "compiler/relocatable.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>

#include "compiler/toolchain.hpp"

namespace anyshmem::tools {
namespace {

namespace fs = std::filesystem;

/// The vendors' compilers put such code in a section with a name of its own.
bool is_relocatable(Device device, const fs::path& file) {
  const std::string_view section =
      device == Device::kCuda ? "__nv_relfatbin" : "__CLANG_OFFLOAD_BUNDLE__hip";
  // nvcc adds its own device runtime, which CMake names in every link of the language CUDA.
  if (file.filename() == "libcudadevrt.a") return false;
  if (file.extension() != ".o" && file.extension() != ".a") return false;
  std::ostringstream stream;
  stream << std::ifstream(file).rdbuf();
  const std::string_view bytes = stream.view();
  return ::memmem(bytes.data(), bytes.size(), section.data(), section.size()) != nullptr;
}

std::string archive_named(const std::string& library, const Words& folders) {
  for (const fs::path folder : folders) {
    if (library.starts_with(':') && fs::exists(folder / library.substr(1))) {
      return folder / library.substr(1);
    }
    for (const char* suffix : {".so", ".a"}) {
      if (const fs::path file = folder / concat("lib", library, suffix); fs::exists(file)) {
        return file;
      }
    }
  }
  return "";
}

}  // namespace

Words relocatable_inputs(Device device, const Words& words) {
  if (device == Device::kCpu) return {};
  const Arguments arguments(words);
  Words files = arguments.of({Argument::Kind::kOtherInput});
  Words folders;
  Words libraries;
  for (const auto& [kind, option] : arguments.list) {
    if (kind != Argument::Kind::kLinker) continue;
    const std::string value = option.size() == 2 ? option.back() : option.front().substr(2);
    if (option.front().starts_with("-L")) folders.push_back(value);
    if (option.front().starts_with("-l")) libraries.push_back(value);
  }
  for (const std::string& library : libraries) files.push_back(archive_named(library, folders));

  Words inputs;
  for (const std::string& file : files) {
    if (std::ranges::count(inputs, file) == 0 && is_relocatable(device, file)) {
      inputs.push_back(file);
    }
  }
  return inputs;
}

int link_for_cmake(const WrapperOptions& options, Words command) {
  take_relocatable(command);
  const Device device = options.device.value_or(default_device());
  const Words words(command.begin() + 1, command.end());
  const Words inputs = relocatable_inputs(device, words);
  const bool linked_by_cmake = std::ranges::any_of(
      words, [](const std::string& word) { return word.ends_with("cmake_device_link.o"); });
  if (inputs.empty() || linked_by_cmake) exec(options.launcher + command);

  const Toolchain toolchain(options, Arguments(words), command.front());
  if (device == Device::kHip) exec(options.launcher + toolchain.relocatable_linker() + words);
  const TemporaryFolder scratch;
  const std::string object = scratch.path() / "device_link.o";
  if (const int status = run(toolchain.link_device_code(inputs, object))) return status;
  command.insert(command.begin() + 1, object);
  return run(options.launcher + command);
}

}  // namespace anyshmem::tools
