#pragma once

#include <anyshmem/abi/state.hpp>
#include <map>
#include <set>
#include <shared_mutex>

namespace anyshmem::detail {

/// The contexts that the host has made and not destroyed. Thread-safe.
class Contexts {
 public:
  /// Throws OutOfMemory if the team has too many.
  Context create(const Team& team, bool is_world);
  void destroy(Context context);
  /// Call it while the team lives: the next one may get its address.
  void destroy_all_of(const Team& team);

  [[nodiscard]] bool knows(Context context) const;

 private:
  mutable std::shared_mutex mutex_;
  std::uint64_t serial_ = 0;
  std::map<std::uintptr_t, std::set<Context>> by_team_;  ///< By the address in their handles.
};

}  // namespace anyshmem::detail
