#include "runtime/modules.hpp"

#include <map>
#include <mutex>

#include "runtime/failure.hpp"

namespace anyshmem::detail {
namespace {

struct Registry {
  struct Unit {
    Module::Symbols (*find)();
    bool prepared;
  };
  std::recursive_mutex mutex;
  std::map<const Module*, Unit> units;
  LoadedModules* eager = nullptr;  ///< Prepares a unit as it enrols.
};

/// Never destroyed: units leave it from their static destructors.
Registry& registry() {
  static auto* const registry = new Registry;
  return *registry;
}

}  // namespace

Module::Module(Symbols (*find)()) {
  const std::scoped_lock lock(registry().mutex);
  registry().units[this] = {find, false};
  try {
    if (registry().eager != nullptr) registry().eager->prepare(nullptr);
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
  for (auto& [module, unit] : registry().units) unit.prepared = false;
  prepare(nullptr);
  registry().eager = this;
}

LoadedModules::~LoadedModules() {
  const std::scoped_lock lock(registry().mutex);
  registry().eager = nullptr;
  try {
    for (const auto& [module, unit] : registry().units) {
      if (unit.prepared) platform_.prepare(unit.find, State{});
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // The GPU has failed, which has been reported, and no kernel will read the State again.
  }
}

void LoadedModules::prepare(void* module) {
  const std::scoped_lock lock(registry().mutex);
  for (auto& [enrolled, unit] : registry().units) {
    if (!unit.prepared) platform_.prepare(unit.find, state_);
    unit.prepared = true;
  }
  if (module != nullptr) platform_.prepare(module, state_);
}

}  // namespace anyshmem::detail
