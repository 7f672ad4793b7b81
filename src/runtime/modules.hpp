#pragma once

#include "backend/platform.hpp"

namespace anyshmem::detail {

/// Throws if a loaded translation unit was compiled with the headers of another version.
void require_compatible_modules();

/// While it lives, the process's translation units hold `state`, also those that are loaded later.
class LoadedModules {
 public:
  LoadedModules(Platform& platform, const State& state);
  LoadedModules(const LoadedModules&) = delete;
  LoadedModules& operator=(const LoadedModules&) = delete;
  ~LoadedModules();

  /// Prepares a unit that was loaded after init.
  void prepare(Module::Symbols (*find)()) { platform_.prepare(find, state_); }
  /// Prepares a module that the program has loaded itself, unless it is null.
  void prepare(void* module);
  void prepare_on_stream(void* module, void* stream);

 private:
  Platform& platform_;
  State state_;
};

}  // namespace anyshmem::detail
