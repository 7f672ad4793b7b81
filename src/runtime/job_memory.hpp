#pragma once

#include "topology/topology.hpp"
#include "trace/recorder.hpp"
#include "util/mapping.hpp"

namespace anyshmem::detail {

/// The Job of each side, and the memory that they point to: whatever this PE shares with its own
/// kernels and its proxy, and with nobody else.
class JobMemory {
 public:
  /// Starts the platform.
  JobMemory(Platform& platform, Node& node, const Topology& topology, const Settings& settings);

  /// Completes both Jobs, and gives the GPU its own.
  void publish(std::byte* window, const std::vector<std::int64_t>& mapped,
               const std::vector<Path>& paths, std::span<Team* const> predefined,
               const trace::Recorder& recorder);

  [[nodiscard]] const Job& host() const { return host_; }
  /// An address that only kernels can follow. On the cpu device they share the host's Job.
  [[nodiscard]] const Job* device() const;
  [[nodiscard]] State state_for(const Job* job) const;

  /// The kernels' ring and then the host's; only one on the cpu device.
  [[nodiscard]] std::vector<std::pair<Ring*, const RingTail*>> rings() const;
  [[nodiscard]] Allocations& allocations() const { return pinned_->allocations; }
  [[nodiscard]] HostStatus* host_status() const {
    return near_ != nullptr ? &pinned_->host_status : nullptr;
  }
  /// Where kernels can read the default context.
  [[nodiscard]] void* default_context() const { return &near_kernels()->default_context; }

 private:
  /// Host memory that a GPU reads and writes.
  struct Pinned {
    HostStatus host_status;
    Mailbox mailbox;
    Allocations allocations;
  };
  /// In the memory that is nearest to its users. The tables of the Job follow it.
  struct Near {
    DeviceWaitState wait_state;
    RingTail tail;
    Job job;
    Context default_context;
    std::uint32_t contexts_made;
  };

  [[nodiscard]] Near* near_kernels() const;

  static inline std::uint32_t jobs_begun_ = 0;
  std::uint32_t serial_ = ++jobs_begun_;
  bool chaos_;
  std::shared_ptr<Pinned> pinned_;
  Mapping<Near> near_host_;
  Mapping<Ring> host_ring_{nullptr, Unmap{0}};
  std::shared_ptr<Ring> gpu_ring_;
  std::unique_ptr<Window> near_;            ///< Only beside a GPU.
  std::vector<std::int64_t> peer_offsets_;  ///< The three tables of the Job, in its order.
  Job host_{};
};

}  // namespace anyshmem::detail
