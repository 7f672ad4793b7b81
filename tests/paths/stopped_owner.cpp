// Shows who performs an operation: while PE 1 is stopped, only what PE 0 does itself takes effect.
// PE 0 prints "by the caller" or "by the owner" for each. On a CPU both ways give the right sum, so
// no result could tell them apart.
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <future>
#include <rocshmem/rocshmem.hpp>
#include <string>
#include <thread>

#include "../support/require.h"

namespace {

using namespace rocshmem;  // NOLINT(google-build-using-namespace): as programs do.
using namespace std::chrono_literals;
using Word = std::uint64_t;

bool is_stopped(pid_t process) {
  for (const auto& task :
       std::filesystem::directory_iterator("/proc/" + std::to_string(process) + "/task")) {
    std::string stat;
    std::getline(std::ifstream(task.path() / "stat"), stat);
    if (stat.find(") T ") == std::string::npos) return false;
  }
  return true;
}

/// Each leaves 1 in the word, which starts at 0.
struct Operation {
  const char* name;
  void (*apply)(Word* word);
};

const Operation kOperations[] = {
    {"put", [](Word* word) { rocshmem_ulong_p(word, 1, 1); }},
    {"signal set",
     [](Word* word) { rocshmem_putmem_signal(word, word, 0, word, 1, ROCSHMEM_SIGNAL_SET, 1); }},
    {"signal add",
     [](Word* word) { rocshmem_putmem_signal(word, word, 0, word, 1, ROCSHMEM_SIGNAL_ADD, 1); }},
    {"add", [](Word* word) { rocshmem_uint64_atomic_add(word, 1, 1); }},
    {"set", [](Word* word) { rocshmem_uint64_atomic_set(word, 1, 1); }},
    {"compare-swap", [](Word* word) { rocshmem_uint64_atomic_compare_swap(word, 0, 1, 1); }},
};

__global__ void apply_in_kernel(Operation operation, Word* word) { operation.apply(word); }

void observe(const Operation& operation, bool in_kernel, Word* word, pid_t owner,
             bool expect_wait) {
  auto* theirs = static_cast<Word*>(rocshmem_ptr(word, 1));
  require(theirs != nullptr, "PE 1 is mapped");
  __atomic_store_n(theirs, 0, __ATOMIC_SEQ_CST);
  require(::kill(owner, SIGSTOP) == 0, "PE 1 can be stopped");
  while (!is_stopped(owner)) std::this_thread::yield();
  std::future<bool> call = std::async(std::launch::async, [&] {
    if (in_kernel) {
      hipLaunchKernelGGL(apply_in_kernel, 1, 1, 0, nullptr, operation, word);
      return hipDeviceSynchronize() == hipSuccess;
    }
    operation.apply(word);
    return true;
  });
  const bool returned = call.wait_for(expect_wait ? 100ms : 20s) == std::future_status::ready;
  const Word seen = __atomic_load_n(theirs, __ATOMIC_SEQ_CST);
  require(::kill(owner, SIGCONT) == 0, "PE 1 can go on");
  require(call.get(), "the kernel runs");
  require(returned == (seen == 1), "the call returns just when it has taken effect");
  require(__atomic_load_n(theirs, __ATOMIC_SEQ_CST) == 1, "it is complete on return");
  std::printf("%s, %s: by the %s\n", operation.name, in_kernel ? "kernel" : "host",
              returned ? "caller" : "owner");
}

}  // namespace

/// The arguments name the operations that should wait for the owner, which are given little time.
int main(int argc, char** argv) {
  rocshmem_init();
  auto* word = static_cast<Word*>(rocshmem_calloc(1, sizeof(Word)));
  if (rocshmem_my_pe() == 1) *word = ::getpid();
  rocshmem_barrier_all();
  if (rocshmem_my_pe() == 0) {
    const auto owner = pid_t(rocshmem_ulong_g(word, 1));
    for (const Operation& operation : kOperations) {
      const bool waits = std::count(argv + 1, argv + argc, std::string(operation.name)) != 0;
      for (const bool in_kernel : {false, true}) observe(operation, in_kernel, word, owner, waits);
    }
  }
  rocshmem_finalize();
}
