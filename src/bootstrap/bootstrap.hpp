#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "bootstrap/address.hpp"
#include "bootstrap/job_id.hpp"
#include "config/launch.hpp"
#include "util/error.hpp"

namespace anyshmem::detail {

using Seconds = std::chrono::duration<double>;

/// The most PEs that a job with a unique id can have.
inline constexpr int kMaxBootstrapPes = 65536;

/// When, and to whom, a slow wait for other PEs says what it is waiting for.
struct StallReport {
  Seconds after{};  ///< 0 for never.
  std::function<void(const std::string& text)> say{};

  /// When a wait that begins now has stalled.
  [[nodiscard]] std::chrono::steady_clock::time_point due(Seconds grace = {}) const {
    using Time = std::chrono::steady_clock::time_point;
    if (after == Seconds::zero()) return Time::max();
    return Time::clock::now() + std::chrono::duration_cast<Time::duration>(after + grace);
  }

  template <class... Parts>
  void waiting_for(const Parts&... awaited) const {
    if (after == Seconds::zero()) return;
    say(concat("still waiting after ", after.count(), " s for ", awaited...));
  }
};

/// The ranks and the allgather with which a job sets itself up. One thread uses it at a time.
class Bootstrap {
 public:
  Bootstrap() = default;
  Bootstrap(const Bootstrap&) = delete;
  Bootstrap& operator=(const Bootstrap&) = delete;
  virtual ~Bootstrap() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;

  /// A step that the PEs reach after work of their own has no time limit.
  enum class Patience : std::uint8_t { kLimited, kUnlimited };

  /// Collective. Puts each PE's `bytes` bytes into `all`, in rank order. No PE returns before all
  /// have called, even with no bytes.
  virtual void allgather(const void* mine, void* all, std::size_t bytes, Patience patience) = 0;
  void allgather(const void* mine, void* all, std::size_t bytes) {
    allgather(mine, all, bytes, Patience::kLimited);
  }

  template <class T>
  std::vector<T> allgather(const T& mine, Patience patience = Patience::kLimited) {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_same_v<T, bool>);
    std::vector<T> all(static_cast<std::size_t>(size()));
    allgather(&mine, all.data(), sizeof(T), patience);
    return all;
  }

  void barrier() { allgather(char{}); }

  /// The address from which this PE has joined, if that was over TCP.
  [[nodiscard]] virtual std::optional<Address> own_address() const { return std::nullopt; }

  /// Ends the job's processes on all machines, or returns if it has no means to.
  virtual void abort(int /*status*/) {}
};

/// Collective, as the first use of a Bootstrap. Throws on every PE unless all have one version.
void require_one_version(Bootstrap& bootstrap);

/// Returns when all `size` PEs have come with this id. `timeout` bounds that wait and each
/// allgather, after which PeerLost names the missing PEs. A stall is reported by one PE for all.
std::unique_ptr<Bootstrap> bootstrap_by_id(const JobId& id, int rank, int size, Seconds timeout,
                                           const StallReport& stall = {});

/// For the launches that need no plug-in: a single process, anyshmem-run, or srun on one machine.
/// Works any number of times in a process. For the others it throws an Error that says what they
/// need.
std::unique_ptr<Bootstrap> bootstrap_by_launcher(const Launch& launch, Seconds timeout,
                                                 const StallReport& stall = {});

}  // namespace anyshmem::detail
