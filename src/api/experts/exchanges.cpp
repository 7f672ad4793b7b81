#include "api/experts/exchanges.hpp"

#include "api/entry.hpp"

namespace anyshmem::detail::experts {

Exchanges& Exchanges::of_job() {
  static std::mutex making;
  const std::scoped_lock lock(making);
  std::shared_ptr<Exchanges>& all = runtime().exchanges();
  if (all == nullptr) all = std::make_shared<Exchanges>();
  return *all;
}

std::uint64_t Exchanges::create(Call call, Team& team, const anyshmem_experts_options& options) {
  static std::atomic<std::uint64_t> made = 0;  // No later job takes an earlier one's names.
  const auto exchange = std::make_shared<Exchange>(call, team, options, ++made);
  const std::scoped_lock lock(mutex_);
  live_[exchange->id()] = exchange;
  return exchange->id();
}

std::shared_ptr<Exchange> Exchanges::find(std::uint64_t id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = live_.find(id);
  if (found == live_.end()) throw Error("exchange ", id, " is invalid or has been destroyed");
  return found->second;
}

void Exchanges::destroy(Call call, std::uint64_t id) {
  const std::shared_ptr<Exchange> exchange = find(id);
  const std::scoped_lock turn(exchange->mutex);
  exchange->release(call);
  const std::scoped_lock lock(mutex_);
  live_.erase(id);
}

}  // namespace anyshmem::detail::experts
