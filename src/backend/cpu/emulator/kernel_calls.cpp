// The exported calls of a kernel's thread. Outside a kernel the caller is a work-group of one.
#include <anyshmem/abi/cpu_kernel.hpp>

#include <chrono>
#include <thread>

#include "failure.hpp"
#include "util/error.hpp"
#include "work_group.hpp"

namespace anyshmem::detail::cpu {
namespace {

WorkGroup* group() { return WorkGroup::running(); }

WorkGroup& group_for(const char* what) {
  if (!in_kernel()) fail(concat(what, " is used outside a kernel"));
  return *group();
}

}  // namespace

bool in_kernel() { return group() != nullptr; }
unsigned thread_rank() { return in_kernel() ? group()->thread_rank() : 0; }
unsigned lane() { return in_kernel() ? group()->lane() : 0; }
unsigned group_size() { return in_kernel() ? group()->size() : 1; }
std::uint64_t group_rank() { return in_kernel() ? group()->rank() : 0; }
std::uint64_t group_count() { return in_kernel() ? group()->grid().group_count() : 1; }
std::uint64_t resident_groups() { return configuration().resident_groups; }
unsigned wave_size() { return static_cast<unsigned>(warpSize); }
bool on_own_stack(const void* pointer) { return in_kernel() && group()->fiber().holds(pointer); }
bool is_cooperative() { return in_kernel() && group()->grid().cooperative(); }

Votes vote_in_group(bool yes) {
  WorkGroup* const own = group();
  if (own == nullptr) return {yes ? 1U : 0U, 1};
  own->vote(yes);
  return own->votes();
}

Exchanged exchange(Lanes lanes, std::uint64_t value, unsigned source) {
  WorkGroup* const own = group();
  if (own == nullptr) return {value, value != 0 ? 1U : 0U, 1};
  own->exchange(lanes, value, source);
  return own->exchanged();
}

void sync_group() {
  if (in_kernel()) group()->vote(false);
}

void sync_wave() {
  if (in_kernel()) group()->exchange({}, 0, 0);
}

void sync_grid() { group_for("a grid sync").sync_grid(); }

std::uint64_t wave_broadcast(std::uint64_t value, unsigned lane) {
  return exchange({}, value, lane).value;
}

bool agree(Scope scope, std::uint64_t fingerprint) {
  return !in_kernel() || group()->agree(scope, fingerprint);
}

void yield() {
  if (in_kernel()) group()->yield();
}

void pause() { in_kernel() ? group()->pause() : std::this_thread::yield(); }

void poll() {
  if (in_kernel()) group()->poll();
}

void exit_thread() { group_for("exit_thread").exit_thread(); }

void* dynamic_shared_memory() {
  // Not a part of the work-group: any thread may get here as it initializes a file's thread_local
  // variables, among which are those that stand for `extern __shared__` arrays.
  static thread_local const Stack memory(kMaxSharedBytes);
  return memory.bottom();
}

std::int64_t nanoseconds() {
  poll();  // Reading the clock in a loop is how a kernel delays itself.
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void trap(const char* cause) {
  fail(concat(in_kernel() ? group()->describe_thread() : "a host thread", " ", cause));
}

}  // namespace anyshmem::detail::cpu
