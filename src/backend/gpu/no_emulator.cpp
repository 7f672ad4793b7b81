// Beside a GPU, the code that runs on the CPU is always a host thread.
#include <anyshmem/abi/cpu_kernel.hpp>
#include <cstdlib>

namespace anyshmem::detail::cpu {

bool in_kernel() { return false; }
unsigned thread_rank() { return 0; }
unsigned group_size() { return 1; }
std::uint64_t group_rank() { return 0; }
std::uint64_t group_count() { return 1; }
std::uint64_t resident_groups() { return 1; }
void yield() {}
void poll() {}
void pause() {}
void exit_thread() { std::abort(); }

}  // namespace anyshmem::detail::cpu
