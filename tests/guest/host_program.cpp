// A program with a life of its own. Each argument names a scene, and they run in turn.
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <rocshmem/rocshmem.hpp>
#include <string>
#include <vector>

#include "../support/require.h"

using namespace rocshmem;  // NOLINT(google-build-using-namespace)

namespace {

constexpr long kMiB = 1 << 20;
const char* program = nullptr;

int next_pe() { return (rocshmem_my_pe() + 1) % rocshmem_n_pes(); }

__global__ void add_one(int* word, int pe) {
  if (threadIdx.x == 0) rocshmem_int_atomic_inc(word, pe);
}

/// Uses the heap, the peers and several of the device's threads.
void work() {
  int* word = static_cast<int*>(rocshmem_calloc(1, sizeof(int)));
  hipLaunchKernelGGL(add_one, 8, 2, 0, nullptr, word, next_pe());
  REQUIRE(hipDeviceSynchronize() == hipSuccess);
  rocshmem_barrier_all();
  REQUIRE(rocshmem_int_g(word, next_pe()) == 8);
  rocshmem_free(word);
}

void signals() {
  rocshmem_init();
  work();
  // Each of these would end the process in a thread that did not block it.
  for (const int signal : {SIGUSR1, SIGALRM, SIGHUP, SIGPROF, SIGRTMIN + 1}) {
    sigset_t set;
    sigset_t before;
    sigemptyset(&set);
    sigaddset(&set, signal);
    REQUIRE(::pthread_sigmask(SIG_BLOCK, &set, &before) == 0 && sigismember(&before, signal) == 0);
    REQUIRE(::kill(::getpid(), signal) == 0);
    ::usleep(20'000);
    const timespec none{};
    REQUIRE(::sigtimedwait(&set, nullptr, &none) == signal);
    REQUIRE(::pthread_sigmask(SIG_SETMASK, &before, nullptr) == 0);
  }
  rocshmem_finalize();
}

void closed_streams() {
  const auto are_closed = [] {
    for (int stream = 0; stream < 3; ++stream) {
      const int flags = ::fcntl(stream, F_GETFL);
      if (flags >= 0 && (flags & O_PATH) == 0) return false;
    }
    return true;
  };
  for (int stream = 0; stream < 3; ++stream) ::close(stream);
  rocshmem_uniqueid_t id{};
  REQUIRE(rocshmem_get_uniqueid(&id) == 0 && are_closed());
  rocshmem_init();
  rocshmem_free(rocshmem_malloc(20 * kMiB));
  work();
  REQUIRE(are_closed());
  rocshmem_finalize();
  REQUIRE(are_closed());
}

void alone() {
  for (int life = 0; life < 2; ++life) {
    rocshmem_init();
    REQUIRE(rocshmem_n_pes() == 1);
    work();
    rocshmem_finalize();
  }
}

template <class Body>
int status_of_child(Body body) {
  const pid_t child = ::fork();
  if (child == 0) {
    body();
    std::exit(0);
  }
  int status = -1;
  REQUIRE(::waitpid(child, &status, 0) == child && WIFEXITED(status));
  return WEXITSTATUS(status);
}

/// Only PE 0 has children, so one that took part in the job would upset it.
void children() {
  rocshmem_init();
  static void* const block = rocshmem_malloc(8);
  if (rocshmem_my_pe() == 0) {
    const auto clean_up = [] {
      rocshmem_free(block);
      rocshmem_finalize();
    };
    REQUIRE(status_of_child([&] { REQUIRE(std::atexit(clean_up) == 0); }) == 0);
    REQUIRE(status_of_child([] { rocshmem_barrier_all(); }) == 1);
    REQUIRE(status_of_child(alone) == 0);
    REQUIRE(status_of_child([] { REQUIRE(::execl(program, program, "alone", nullptr) == 0); }) ==
            0);
  }
  work();
  rocshmem_finalize();
  rocshmem_init();
  REQUIRE(rocshmem_n_pes() == 2);
  rocshmem_finalize();
}

/// On a GPU, that of all PEs.
long memory_in_use() {
#ifdef __CUDACC__
  std::size_t free = 0;
  std::size_t total = 0;
  REQUIRE(hipMemGetInfo(&free, &total) == hipSuccess);
  return long(total - free);
#else
  std::ifstream status("/proc/self/status");
  for (std::string word; word != "RssShmem:";) REQUIRE(bool(status >> word));
  long kib = 0;
  REQUIRE(bool(status >> kib));
  return kib * 1024;
#endif
}

/// A block of which every page has been written, and whose ends the next PE has been seen to reach.
char* used_block(long bytes, int mark) {
  char* block = static_cast<char*>(rocshmem_malloc(bytes));
  REQUIRE(block != nullptr && hipMemset(block, mark, bytes) == hipSuccess);
  REQUIRE(hipDeviceSynchronize() == hipSuccess);
  rocshmem_barrier_all();
  REQUIRE(rocshmem_char_g(block, next_pe()) == mark);
  REQUIRE(rocshmem_char_g(block + bytes - 1, next_pe()) == mark);
  return block;
}

void freed_memory() {
  constexpr long kBytes = 96 * kMiB;
  const bool keeps = std::getenv("ANYSHMEM_FREED_MEMORY") != nullptr;
  rocshmem_init();
  work();
  const long before = memory_in_use();
  const auto is_returned = [&] { return memory_in_use() - before < kBytes / 2; };

  char* below = used_block(1000, 1);
  char* middle = used_block(kBytes, 2);
  char* above = used_block(1000, 3);
  REQUIRE(!is_returned());
  rocshmem_free(middle);
  REQUIRE(is_returned() != keeps);
  REQUIRE(rocshmem_char_g(below + 999, next_pe()) == 1 && rocshmem_char_g(above, next_pe()) == 3);
  rocshmem_barrier_all();

  // After a loop it goes back by itself, and can be had again.
  for (int loop = 0; loop < 2 && !keeps; ++loop) {
    for (int round = 0; round < 4; ++round) rocshmem_free(rocshmem_malloc(kBytes));
    rocshmem_free(used_block(kBytes, 4 + loop));
    for (int look = 0; look < 1000 && !is_returned(); ++look) ::usleep(20'000);
    REQUIRE(is_returned());
    rocshmem_barrier_all();
  }
  rocshmem_finalize();
}

void free_behind_a_kernel() {
  rocshmem_init();
  auto* signal = static_cast<std::uint64_t*>(rocshmem_calloc(1, sizeof(std::uint64_t)));
  char* block = used_block(96 * kMiB, 1);
  hipStream_t stream = nullptr;
  REQUIRE(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking) == hipSuccess);
  rocshmem_signal_wait_until_on_stream(signal, ROCSHMEM_CMP_EQ, 1, stream);
  ::usleep(50'000);
  rocshmem_free(block);
  rocshmem_putmem_signal(nullptr, nullptr, 0, signal, 1, ROCSHMEM_SIGNAL_SET, next_pe());
  REQUIRE(hipStreamSynchronize(stream) == hipSuccess);
  rocshmem_finalize();
}

void alignments() {
  rocshmem_init();
  REQUIRE(rocshmem_malloc(8) != nullptr);
  for (std::size_t alignment = 4 * kMiB; alignment <= 1024 * kMiB; alignment *= 4) {
    auto* word = static_cast<long*>(rocshmem_align(alignment, sizeof(long)));
    REQUIRE(word != nullptr && reinterpret_cast<std::uintptr_t>(word) % alignment == 0);
    rocshmem_long_p(word, long(alignment), next_pe());
    rocshmem_barrier_all();
    REQUIRE(rocshmem_long_g(word, rocshmem_my_pe()) == long(alignment));
  }
  REQUIRE(rocshmem_align(2048 * kMiB, 8) == nullptr);
  rocshmem_finalize();
}

void device_reset() {
  for (const bool uses_it_again : {false, true}) {
    rocshmem_init();
    work();
    void* block = rocshmem_malloc(96 * kMiB);
    REQUIRE(hipDeviceReset() == hipSuccess);
    ::usleep(50'000);  // For the threads that watch the GPU.
    void* own = nullptr;
    REQUIRE(!uses_it_again || (hipMalloc(&own, 8) == hipSuccess && hipFree(own) == hipSuccess));
    rocshmem_free(block);
    rocshmem_finalize();
  }
  rocshmem_init();
  work();
  rocshmem_finalize();
}

/// Allocates until it gets null, and says how much that was.
void fill_heap() {
  rocshmem_init();
  work();
  long mib = 0;
  while (auto* block = static_cast<char*>(rocshmem_malloc(16 * kMiB))) {
    rocshmem_char_p(block + 16 * kMiB - 1, 1, next_pe());
    mib += 16;
  }
  std::printf("got %ld MiB\n", mib);
  rocshmem_finalize();
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::pair<std::string, void (*)()>> scenes{
      {"signals", signals},
      {"closed_streams", closed_streams},
      {"alone", alone},
      {"children", children},
      {"freed_memory", freed_memory},
      {"free_behind_a_kernel", free_behind_a_kernel},
      {"alignments", alignments},
      {"device_reset", device_reset},
      {"fill_heap", fill_heap}};
  program = argv[0];
  for (int argument = 1; argument < argc; ++argument) {
    auto scene = scenes.begin();
    while (scene != scenes.end() && scene->first != argv[argument]) ++scene;
    REQUIRE(scene != scenes.end());
    scene->second();
  }
}
