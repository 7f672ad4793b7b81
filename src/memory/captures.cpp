#include "memory/captures.hpp"

#include <algorithm>

#include "backend/access_pool.hpp"

namespace anyshmem::detail {

const Revoked* Captures::word_for(const Used& used) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = words_.find(used); known != words_.end()) return known->second;
  if (unused_.empty()) {
    constexpr std::size_t kPageBytes = 4096;
    std::byte* page = arena_.base() + arena_.allocate(kPageBytes);
    AccessPool::current->zero(page, kPageBytes);
    unused_ = {reinterpret_cast<Revoked*>(page), kPageBytes / sizeof(Revoked)};
  }
  Revoked* word = unused_.data();
  unused_ = unused_.subspan(1);
  words_.emplace(used, word);
  return word;
}

void Captures::revoke(const void* begin, std::size_t bytes, Revoked gone) {
  const auto is_within = [=](const void* address) {
    return address_of(address) - address_of(begin) < bytes;
  };
  const std::scoped_lock lock(mutex_);
  std::erase_if(words_, [&](const auto& entry) {
    const bool is_hit = std::ranges::any_of(entry.first, is_within);
    if (is_hit) AccessPool::current->write(entry.second, &gone, sizeof gone);
    return is_hit;
  });
}

}  // namespace anyshmem::detail
