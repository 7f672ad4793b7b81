#include "runtime/modules.hpp"
#include <dlfcn.h>
#include "util/version.hpp"

#include <map>
#include <mutex>

#include "diag/failure.hpp"

namespace anyshmem::detail {
namespace {

struct Registry {
  std::recursive_mutex mutex;
  std::map<const Module*, Module::Symbols (*)()> units;  ///< Those with GPU code.
  std::map<const Module*, std::string> refused;          ///< Those of another version, and why.
  LoadedModules* job = nullptr;  ///< From init to finalize, it prepares a unit as that enrols.
};

/// Never destroyed: units leave it from their static destructors.
Registry& registry() {
  static auto* const registry = new Registry;
  return *registry;
}

std::string file_of(const void* address) {
  Dl_info object{};
  return ::dladdr(address, &object) != 0 ? object.dli_fname : "a part of the program";
}

}  // namespace

Module::Module(Version headers, Symbols (*find)()) {
  const std::scoped_lock lock(registry().mutex);
  try {
    if (!is_compatible(headers)) require_version(headers, file_of(this));
  } catch (const Error& error) {
    registry().refused[this] = error.what();
    if (registry().job != nullptr) failure::fail_call("loading a library", JobError(error.what()));
    return;
  }
  if (find == nullptr) return;
  registry().units[this] = find;
  try {
    if (registry().job != nullptr) registry().job->prepare(find);
  } catch (const std::exception& error) {
    failure::fail_call("loading a library", error);
  }
}

Module::~Module() {
  const std::scoped_lock lock(registry().mutex);
  registry().units.erase(this);
  registry().refused.erase(this);
}

void require_compatible_modules() {
  const std::scoped_lock lock(registry().mutex);
  if (!registry().refused.empty()) throw Error(registry().refused.begin()->second);
}

LoadedModules::LoadedModules(Platform& platform, const State& state)
    : platform_(platform), state_(state) {
  const std::scoped_lock lock(registry().mutex);
  for (const auto& [module, find] : registry().units) prepare(find);
  registry().job = this;
}

LoadedModules::~LoadedModules() {
  const std::scoped_lock lock(registry().mutex);
  registry().job = nullptr;
  try {
    for (const auto& [module, find] : registry().units) platform_.prepare(find, State{});
    platform_.blank_modules(state_);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // The GPU has failed, which has been reported, and no kernel will read the State again.
  }
}

void LoadedModules::prepare(void* module) {
  const std::scoped_lock lock(registry().mutex);
  if (module != nullptr) platform_.prepare(module, state_);
}

void LoadedModules::prepare_on_stream(void* module, void* stream) {
  const std::scoped_lock lock(registry().mutex);
  if (module != nullptr) platform_.prepare_on_stream(module, state_, stream);
}

}  // namespace anyshmem::detail
