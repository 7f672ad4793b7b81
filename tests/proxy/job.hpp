#pragma once

#include <deque>
#include <future>
#include <mutex>
#include <ostream>
#include <string>

#include "producer.hpp"
#include "test_network.hpp"
#include "transport/pipe_channel.hpp"

namespace anyshmem::detail::test {

struct Mode {
  const char* name;
  bool is_host = true;
  bool rma = false;
  bool chaos = false;
  bool all_mapped = false;
  bool pipes = false;
  bool reaches_gpu_memory = false;
  RemoteMemory::Traits traits{};
  bool isolates = false;

  friend void PrintTo(const Mode& mode, std::ostream* out) { *out << mode.name; }
};

inline constexpr Mode kHost{"host"};
inline constexpr Mode kGpu{.name = "gpu", .is_host = false};
inline constexpr Mode kRma{.name = "rma", .rma = true};
/// Short transfers go as messages and long ones by RMA, so that the two must be kept in order.
inline constexpr Mode kGpuDirect{.name = "gpudirect",
                                 .is_host = false,
                                 .rma = true,
                                 .reaches_gpu_memory = true,
                                 .traits = {.least_bytes = 200, .is_elastic = true}};
inline constexpr Mode kChaos{.name = "chaos", .chaos = true};
inline constexpr Mode kChaosRma{"chaos_rma", true, true, true};
inline constexpr Mode kChaosOneNode{"chaos_one_node", false, false, true, true};
inline constexpr Mode kPipes{.name = "pipes", .pipes = true};
inline constexpr Mode kIsolated{.name = "isolated", .isolates = true};
inline constexpr Mode kIsolatedGpuDirect = [] {
  Mode mode = kGpuDirect;
  mode.name = "isolated_gpudirect";
  mode.isolates = true;
  return mode;
}();

/// The channel of a job on one machine. `pipes[receiver][sender]`.
class PipeNetwork final : public Network {
 public:
  using PipeSets = std::vector<std::vector<std::shared_ptr<PipeSet>>>;
  PipeNetwork(const PipeSets& pipes, int pe) : pipes_(pipes), pe_(pe) {}

  std::unique_ptr<Channel> open_channel() override {
    std::vector<PipeChannel::Ends> ends;
    ends.reserve(pipes_.size());
    for (std::size_t pe = 0; pe < pipes_.size(); ++pe) {
      ends.push_back({pipes_[pe][pe_], pipes_[pe_][pe]});
    }
    return std::make_unique<PipeChannel>(ends);
  }

 private:
  const PipeSets& pipes_;
  int pe_;
};

/// PEs as threads of this process, each with a heap, two rings and a proxy.
class Job {
 public:
  static constexpr std::size_t kMostHeld = 30000;

  struct Pe {
    Pe(Fabric& fabric, int pe, const Mode& mode, std::size_t heap_bytes, unsigned seed)
        : heap(heap_bytes),
          access(mode.is_host, seed),
          network(fabric, pe, seed, mode.rma, mode.reaches_gpu_memory, mode.traits) {}

    [[nodiscard]] std::uint64_t word(std::uint64_t offset) {
      return std::atomic_ref(*reinterpret_cast<std::uint64_t*>(&heap[offset])).load();
    }

    std::vector<std::byte> heap;
    Producer kernels;
    Producer host;
    TestAccess access;
    TestNetwork network;
    std::unique_ptr<Proxy> proxy;
  };

  Job(const Mode& mode, int n_pes, std::size_t heap_bytes = 4096, unsigned seed = 1)
      : fabric(n_pes) {
    for (int pe = 0; pe < n_pes; ++pe) pes_.emplace_back(fabric, pe, mode, heap_bytes, seed + pe);
    for (int pe = 0; mode.pipes && pe < n_pes; ++pe) {
      pipes_.emplace_back();
      for (int from = 0; from < n_pes; ++from) pipes_.back().emplace_back(map_zeroed<PipeSet>());
      pipe_networks_.emplace_back(pipes_, pe);
    }
    each([&](int me, Pe& self) {
      self.proxy = std::make_unique<Proxy>(config(mode, me, seed));
      self.kernels.proxy = self.host.proxy = self.proxy.get();
      if (mode.isolates) self.proxy->add_expendable(me, 0, 0);
      // In two pieces, so that transfers cross from one to the other.
      const std::size_t half = heap_bytes / 16 * 8;
      self.proxy->expose(0, self.heap.data(), half);
      self.proxy->expose(half, &self.heap[half], heap_bytes - half);
    });
  }

  ~Job() {
    for (Pe& pe : pes_) pe.proxy.reset();
  }

  Pe& operator[](int pe) { return pes_[pe]; }
  [[nodiscard]] int size() const { return static_cast<int>(pes_.size()); }

  /// Runs `body(number, pe)` for all PEs at once.
  template <class Body>
  void each(Body body) {
    std::vector<std::future<void>> threads;
    threads.reserve(pes_.size());
    for (int pe = 0; pe < size(); ++pe) {
      threads.push_back(std::async(std::launch::async, body, pe, std::ref(pes_[pe])));
    }
    for (auto& thread : threads) thread.get();
  }

  void close() {
    each([](int, Pe& self) { self.proxy->close(); });
  }

  /// Waits for the first error of any proxy.
  std::string error() {
    std::string text;
    await([&] {
      const std::scoped_lock lock(mutex_);
      text = error_;
      return !text.empty();
    });
    return text;
  }

  Fabric fabric;
  std::atomic<std::uint64_t> traced_bytes = 0;
  std::atomic<int> given_up = -1;
  std::atomic<int> read_from_lost = -1;
  std::atomic<int> drops = 0;

 private:
  ProxyConfig config(const Mode& mode, int me, unsigned seed) {
    Pe& self = pes_[me];
    ProxyConfig config;
    config.my_pe = me;
    config.n_pes = size();
    config.network = mode.all_mapped ? nullptr : &self.network;
    if (mode.pipes) config.network = &pipe_networks_[me];
    config.rings = {self.kernels.address(), self.host.address()};
    config.access = &self.access;
    config.locate = [this](int pe, std::uint64_t offset, std::uint64_t bytes) {
      std::vector<std::byte>& heap = pes_[pe].heap;
      return offset < heap.size() && bytes <= heap.size() - offset ? &heap[offset] : nullptr;
    };
    config.mapped = [=](int pe) { return mode.all_mapped || pe == me; };
    config.bootstrap = &self.network;
    if (mode.chaos) config.chaos_seed = seed;
    config.on_error = [this](const std::exception& error) {
      const std::scoped_lock lock(mutex_);
      if (error_.empty()) error_ = error.what();
    };
    config.most_held = kMostHeld;
    config.give_up_after = Seconds(0.1);
    config.gives_up = [this](int pe, std::size_t) {
      given_up = pe;
      return true;
    };
    config.on_drop = [this](int) { ++drops; };
    config.on_lost_read = [this](int pe) { read_from_lost = pe; };
    config.on_work = [this](std::string_view name, int, std::uint64_t bytes, std::uint64_t start,
                            std::uint64_t end) {
      if (name.starts_with("send") && start != 0 && start <= end) {
        traced_bytes.fetch_add(bytes, std::memory_order_relaxed);
      }
    };
    return config;
  }

  std::mutex mutex_;
  std::string error_;
  PipeNetwork::PipeSets pipes_;
  std::deque<PipeNetwork> pipe_networks_;
  std::deque<Pe> pes_;
};

}  // namespace anyshmem::detail::test
