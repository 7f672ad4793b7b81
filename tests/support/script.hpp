// A sequence of calls that is written once and made by a host thread, a device thread, a wave, a
// work-group or a stream. One interpreter serves all scripts, which keeps compile time down.
//
//   Script script(group);
//   script.store(source, bytes).put(dest, source, size, next()).barrier_all();
//   script.expect(dest, bytes, "what the previous PE sent").run();
#pragma once

#include <optional>
#include <string>
#include <thread>

#include "support/memory.hpp"
#include "support/step.hpp"
#include "support/stream.hpp"

namespace anyshmem::test {

inline constexpr Group kHost{Scope::kHost};
inline constexpr Group kThread{Scope::kThread};
inline constexpr Group kWorkGroup{Scope::kWorkGroup, 80};  // Ends in a partial wave.
inline constexpr Group kStream{Scope::kStream};
inline Group full_wave() { return {Scope::kWave, wave_size()}; }

inline std::vector<Group> device_groups() { return {kThread, full_wave(), kWorkGroup}; }
inline std::vector<Group> host_and_device_groups() {
  return {kHost, kThread, full_wave(), kWorkGroup};
}
inline std::vector<Group> all_groups() {
  return {kHost, kThread, full_wave(), kWorkGroup, kStream};
}

class Script {
 public:
  explicit Script(Group group) : group_(group) {}

  [[nodiscard]] Scope scope() const { return group_.scope; }

  /// Plain stores and loads, shared among the group's threads. No barrier comes before or after:
  /// one address always falls to one thread, and the calls under test must do the rest.
  Script& store(void* dest, const Bytes& bytes);
  Script& expect(const void* source, Bytes bytes, std::string what);

  /// Lets a millisecond or two pass.
  Script& dawdle() { return add({Call::kDawdle}); }

  /// Later steps use a context of this team, until it is destroyed.
  Script& create_context(rocshmem_team_t team) { return on_team(Call::kCreateContext, team); }
  Script& destroy_context() { return add({Call::kDestroyContext}); }

  /// Any put or get.
  Script& transfer(Call call, void* dest, const void* source, std::size_t size, int pe) {
    return add({call, dest, source, size, pe});
  }
  Script& put(void* dest, const void* source, std::size_t size, int pe) {
    return transfer(Call::kPut, dest, source, size, pe);
  }
  Script& put_nbi(void* dest, const void* source, std::size_t size, int pe) {
    return transfer(Call::kPutNbi, dest, source, size, pe);
  }
  Script& get(void* dest, const void* source, std::size_t size, int pe) {
    return transfer(Call::kGet, dest, source, size, pe);
  }
  Script& put_signal(void* dest, const void* source, std::size_t size, std::uint64_t* signal,
                     std::uint64_t value, int op, int pe, Call call = Call::kPutSignal) {
    return add({call, dest, source, size, pe, ROCSHMEM_TEAM_WORLD, signal, value, op});
  }
  /// Adds one to a signal with a put of no bytes.
  Script& notify(std::uint64_t* signal, int pe) {
    return put_signal(nullptr, nullptr, 0, signal, 1, ROCSHMEM_SIGNAL_ADD, pe);
  }

  /// A p or an atomic, by the group's first thread.
  Script& update(Call call, std::uint64_t* word, std::uint64_t value, int pe) {
    return add({call, nullptr, nullptr, 0, pe, ROCSHMEM_TEAM_WORLD, word, value});
  }
  /// Every thread of the group waits until the word has reached the value.
  Script& await(std::uint64_t* word, std::uint64_t value, Call call = Call::kWaitUntil) {
    return update(call, word, value, 0);
  }

  /// Any fence or quiet, by the group's first thread between two barriers of the group.
  Script& order(Call call, int pe) { return add({call, nullptr, nullptr, 0, pe}); }
  Script& fence() { return add({Call::kFence}); }
  Script& quiet() { return add({Call::kQuiet}); }

  Script& barrier_all() { return add({Call::kBarrierAll}); }
  Script& sync_all() { return add({Call::kSyncAll}); }
  Script& barrier(rocshmem_team_t team) { return on_team(Call::kBarrier, team); }
  Script& sync(rocshmem_team_t team) { return on_team(Call::kSync, team); }

  /// A broadcast, alltoall or fcollect of bytes.
  Script& collective(Call call, rocshmem_team_t team, void* dest, const void* source,
                     std::size_t size, int root = 0) {
    return add({call, dest, source, size, root, team});
  }
  /// Of ints. The table holds the counts and offsets of dest, then those of source.
  Script& alltoallv(rocshmem_team_t team, void* dest, const void* source,
                    const std::vector<std::size_t>& table);
  Script& reduce(Call call, Reduction reduction, rocshmem_team_t team, void* dest,
                 const void* source, std::size_t count);

  /// Allocates what start needs. Allocating may wait for running kernels, and start never does.
  void prepare();
  void start();
  /// Waits for the steps and checks the expectations.
  void finish();
  void run();

 private:
  struct Expectation {
    std::size_t data_offset;
    Bytes bytes;
    std::string what;
  };

  Script& add(const Step& step);
  Script& on_team(Call call, rocshmem_team_t team) {
    return add({call, nullptr, nullptr, 0, 0, team});
  }
  Script& add_with_data(Step step, const void* aligned_like, const Bytes& bytes);
  void check_expectations() const;

  Group group_;
  std::vector<Step> steps_;
  Bytes data_;
  std::vector<Expectation> expectations_;
  std::optional<Array<Step>> device_steps_;
  std::optional<Array<>> device_data_;
  std::unique_ptr<Stream> stream_;
  std::thread thread_;
};

/// Runs scripts at the same time, each on its own host thread or stream.
void run_together(std::vector<Script>& scripts);

}  // namespace anyshmem::test
