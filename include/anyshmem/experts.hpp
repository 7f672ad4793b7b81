// Dispatch and combine for a mixture of experts, on a stream. <anyshmem/experts.h> explains the
// arguments, and has the rarer calls, which take `Exchange::get()`.
// Calls return 0, or follow ANYSHMEM_ON_ERROR.
#pragma once

#include <anyshmem/experts.h>
#include <anyshmem/collectives.hpp>
#include <utility>

namespace anyshmem::experts {

using Options = anyshmem_experts_options;
using Routing = anyshmem_routing;
using Dispatch = anyshmem_dispatch_args;
using Combine = anyshmem_combine_args;

/// A call whose receiving half has yet to be queued.
struct Pending {
  std::uint64_t number = 0;
};

/// Owns the buffers through which a team's tokens travel. All members make and destroy it together.
class Exchange {
 public:
  /// If this fails and calls return, the exchange is empty.
  Exchange(rocshmem::rocshmem_team_t team, const Options& options) {
    anyshmem_experts_create("anyshmem::experts::Exchange", detail::team_code(team), &options, &id_);
  }
  Exchange(Exchange&& other) noexcept : id_(std::exchange(other.id_, 0)) {}
  Exchange& operator=(Exchange other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Exchange() {
    if (id_ != 0) anyshmem_experts_destroy("anyshmem::experts::~Exchange", id_);
  }

  [[nodiscard]] anyshmem_experts get() const { return id_; }
  explicit operator bool() const { return id_ != 0; }

 private:
  anyshmem_experts id_ = 0;
};

/// The device memory that `Routing::memory` must point to.
inline std::size_t routing_bytes(const Routing& routing, rocshmem::rocshmem_team_t team) {
  return anyshmem_routing_bytes(&routing, rocshmem::rocshmem_team_n_pes(team));
}

/// Sends each token to its experts. With `pending`, it queues only the sending half.
static inline int dispatch(const Exchange& exchange, Routing& routing, const Dispatch& args,
                           hipStream_t stream, Pending* pending = nullptr) {
  return anyshmem_experts_dispatch("anyshmem::experts::dispatch", exchange.get(), &routing, &args,
                                   pending != nullptr ? &pending->number : nullptr,
                                   detail::stream_code(stream));
}

/// Gives each token the sum of its experts' results.
static inline int combine(const Exchange& exchange, const Routing& routing, const Combine& args,
                          hipStream_t stream, Pending* pending = nullptr) {
  return anyshmem_experts_combine("anyshmem::experts::combine", exchange.get(), &routing, &args,
                                  pending != nullptr ? &pending->number : nullptr,
                                  detail::stream_code(stream));
}

static inline int receive(const Exchange& exchange, Pending pending, hipStream_t stream) {
  return anyshmem_experts_receive("anyshmem::experts::receive", exchange.get(), pending.number,
                                  detail::stream_code(stream));
}

}  // namespace anyshmem::experts
