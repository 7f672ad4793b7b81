// The part of the Runtime that lets a job go on, and end, without some of its PEs.
#include "diag/failure.hpp"
#include "diag/survival.hpp"
#include "runtime/runtime.hpp"

namespace anyshmem::detail {
namespace {

/// How long a PE that waits for nobody gives its last puts to arrive.
constexpr Seconds kTimeToSettle{5};

}  // namespace

void Runtime::expect_losses(std::span<const Target> buffers, std::uint64_t bytes) {
  if (proxy_ == nullptr || !network_outlives_pes()) return;
  expects_losses_ = true;
  for (const Target& buffer : buffers) proxy_->add_expendable(buffer.pe, buffer.offset, bytes);
}

void Runtime::spread_exit(int status) const {
  if (!expects_losses_ || connections_.uses_mpi() || failure::has_failed()) return;
  if (std::ssize(node_.local_pes()) != topology_.n_pes) monitor_.farewells()->announce_exit(status);
}

// Under MPI a masked PE is waited for, since MPI_Finalize would do so anyway.
bool Runtime::if_all_pes_come(const std::function<void()>& step) {
  if (connections_.uses_mpi() ? survival::has_lost_pe() : survival::misses_pe()) return false;
  return survival::unless_pe_is_lost(step);
}

/// Leaves the job alone. The others may still need what this PE has sent, and must not take its end
/// for a death.
void Runtime::depart() {
  if (network_outlives_pes() && monitor_.farewells() != nullptr) {
    if (proxy_ != nullptr) proxy_->settle(kTimeToSettle);
    monitor_.farewells()->announce_departure();
  }
  node_.say_goodbye(true);
}

}  // namespace anyshmem::detail
