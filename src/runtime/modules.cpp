#include "runtime/modules.hpp"

#include <map>
#include <mutex>

#include "diag/failure.hpp"

namespace anyshmem::detail {
namespace {

struct Registry {
  std::recursive_mutex mutex;
  std::map<const Module*, Module::Symbols (*)()> units;
  LoadedModules* job = nullptr;  ///< From init to finalize, it prepares a unit as that enrols.
};

/// Never destroyed: units leave it from their static destructors.
Registry& registry() {
  static auto* const registry = new Registry;
  return *registry;
}

}  // namespace

Module::Module(Symbols (*find)()) {
  const std::scoped_lock lock(registry().mutex);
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
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // The GPU has failed, which has been reported, and no kernel will read the State again.
  }
}

void LoadedModules::prepare(void* module) {
  const std::scoped_lock lock(registry().mutex);
  if (module != nullptr) platform_.prepare(module, state_);
}

}  // namespace anyshmem::detail
