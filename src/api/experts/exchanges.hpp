#pragma once

#include <map>

#include "api/experts/exchange.hpp"

namespace anyshmem::detail::experts {

/// The exchanges of a job. Thread-safe.
class Exchanges {
 public:
  static Exchanges& of_job();

  std::uint64_t create(Call call, Team& team, const anyshmem_experts_options& options);
  /// Throws if there is none.
  [[nodiscard]] std::shared_ptr<Exchange> find(std::uint64_t id) const;
  void destroy(Call call, std::uint64_t id);

 private:
  mutable std::mutex mutex_;
  std::map<std::uint64_t, std::shared_ptr<Exchange>> live_;
};

}  // namespace anyshmem::detail::experts
