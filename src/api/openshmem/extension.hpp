#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "api/entry.hpp"
#include "api/openshmem/statics.hpp"

namespace anyshmem::detail::openshmem {

/// What this interface keeps for a job. It ends with the job, whichever interface finalizes last.
struct Extension : Runtime::Extension {
  static Extension& get() {
    static std::mutex making;
    const std::scoped_lock lock(making);
    auto& slot = runtime().extension();
    if (slot == nullptr) slot = std::make_unique<Extension>();
    return static_cast<Extension&>(*slot);
  }

  [[nodiscard]] std::string describe(std::uintptr_t address) const override {
    return describe_unshared(address);
  }

  std::optional<Statics> statics;

  /// Contexts cost nothing, so the number that a team asks for is only kept for queries.
  std::map<TeamHandle, int> contexts_asked_for;
  std::mutex teams_mutex;
};

}  // namespace anyshmem::detail::openshmem
