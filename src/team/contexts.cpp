#include "team/contexts.hpp"

#include <anyshmem/detail/ops/context.hpp>
#include <mutex>

#include "util/error.hpp"

namespace anyshmem::detail {
namespace {

/// This is half of the serial numbers, so the search for a free one stays short.
constexpr std::size_t kMaxContexts = std::size_t{1} << 22;

template <class Handle>
std::uintptr_t address_in(Handle handle) {
  return std::uint64_t(handle) & kRecordBits;
}

}  // namespace

Context Contexts::create(const Team& team, bool is_world) {
  const std::uintptr_t address = address_in(team.handle);
  const std::scoped_lock lock(mutex_);
  std::set<Context>& contexts = by_team_[address];
  if (contexts.size() >= kMaxContexts) {
    throw OutOfMemory("the team has ", kMaxContexts, " contexts");
  }
  for (;;) {
    const Context context = make_context(pointer_to(address), is_world, ++serial_);
    if (contexts.insert(context).second) return context;
  }
}

void Contexts::destroy(Context context) {
  const std::scoped_lock lock(mutex_);
  by_team_.at(address_in(context)).erase(context);
}

void Contexts::destroy_all_of(const Team& team) {
  const std::scoped_lock lock(mutex_);
  by_team_.erase(address_in(team.handle));
}

bool Contexts::knows(Context context) const {
  const std::shared_lock lock(mutex_);
  const auto found = by_team_.find(address_in(context));
  return found != by_team_.end() && found->second.contains(context);
}

}  // namespace anyshmem::detail
