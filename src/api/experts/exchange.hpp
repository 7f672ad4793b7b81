#pragma once

#include <array>
#include <mutex>
#include <optional>
#include <variant>

#include "api/experts/placement.hpp"
#include "diag/survival.hpp"
#include "kernels/experts/calls.hpp"

namespace anyshmem::detail::experts {

/// What anyshmem_experts names: a buffer in each rank, and the calls that are under way.
class Exchange final : survival::Watcher {
 public:
  /// Collective. `team` is the host's record.
  Exchange(Call call, Team& team, const anyshmem_experts_options& options, std::uint64_t id);
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange();

  /// Collective. Without it the buffer lasts until finalize.
  void release(Call call);

  [[nodiscard]] std::uint64_t id() const { return id_; }
  [[nodiscard]] const anyshmem_experts_options& options() const { return options_; }
  [[nodiscard]] const Placement& placement() const { return placement_; }
  [[nodiscard]] const Buffer& buffer() const { return buffer_; }
  [[nodiscard]] int nodes() const { return nodes_; }
  /// For Count::results.
  [[nodiscard]] std::uint32_t* results() const;
  [[nodiscard]] Permit permit_for(void* stream) const;

  /// Throws unless a call of so many rounds may begin.
  void admit(std::uint64_t rounds, bool is_whole) const;
  /// Gives the next round its lane.
  unsigned next_lane() { return ++rounds_ % 2; }

  using Pending = std::variant<Dispatch, Combine>;
  /// Keeps the latest round until it is received, and returns its number.
  std::uint64_t keep(const Pending& round);
  Pending take(std::uint64_t number);
  /// Lets new calls begin, though those that are pending may never be received.
  void give_up_pending();

  /// Held during each call.
  std::mutex mutex;

 private:
  struct Lane {
    std::uint64_t number = 0;
    std::optional<Pending> pending;
    bool is_given_up = false;

    [[nodiscard]] bool is_awaited() const { return pending && !is_given_up; }
  };

  std::vector<Target> allocate(Call call, Team& team);
  void connect(const Team& team, const std::vector<Target>& buffers);
  bool outlives(int pe) override;
  void report() override;
  [[nodiscard]] bool misses_pe() const override;

  std::uint64_t id_;
  anyshmem_experts_options options_;
  TeamHandle team_;
  int nodes_;
  bool is_in_heap_;
  bool has_lasting_network_;  ///< Whether it goes on without a PE.
  Placement placement_;
  std::vector<int> pes_;
  std::shared_ptr<void> pinned_;
  Buffer buffer_{};
  std::uint64_t rounds_ = 0;
  std::array<Lane, 2> lanes_;
};

/// Local. Throws if an option is out of range.
Placement placement_of(const Team& team, const anyshmem_experts_options& options);

/// Throws unless `least <= value <= most`.
void check_range(const char* name, std::int64_t value, std::int64_t least, std::int64_t most);

}  // namespace anyshmem::detail::experts
