// A job whose calls trace_test.py knows. The first argument names the scene.
#include <hip/hip_runtime.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <rocshmem/rocshmem.hpp>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace {

using namespace rocshmem;

constexpr unsigned kGroups = 3;
constexpr unsigned kThreads = 4;
constexpr std::size_t kPiece = 1000;

struct Shared {
  char inbox[kGroups][kPiece];
  char outbox[kPiece];
  long words[kThreads];
  long sum;
  std::uint64_t signal;
};

int next_pe() { return (rocshmem_my_pe() + 1) % rocshmem_n_pes(); }

void synchronize() {
  if (hipDeviceSynchronize() != hipSuccess) rocshmem_global_exit(2);
}

__global__ void exchange(Shared* shared, int next) {
  rocshmem_long_atomic_add(shared->words + threadIdx.x, 1, next);
  rocshmem_putmem_signal_wg(shared->inbox[blockIdx.x], shared->outbox, kPiece, &shared->signal, 1,
                            ROCSHMEM_SIGNAL_ADD, next);
  if (blockIdx.x != 0) return;
  if (threadIdx.x == 0) rocshmem_signal_wait_until(&shared->signal, ROCSHMEM_CMP_EQ, kGroups);
  rocshmem_barrier_all_wg();
}

__global__ void hang(Shared* shared) { rocshmem_long_wait_until(&shared->sum, ROCSHMEM_CMP_EQ, 1); }

/// Each kind of call, from each kind of caller.
void tour(Shared* shared) {
  const int next = next_pe();
  rocshmem_putmem(shared->inbox, shared->outbox, 100 + rocshmem_my_pe(), next);
  rocshmem_long_g(shared->words, next);
  rocshmem_fence();
  rocshmem_long_test(shared->words, ROCSHMEM_CMP_EQ, -1);
  rocshmem_putmem_on_stream(shared->inbox[1], shared->outbox, 7, next, nullptr);
  synchronize();

  // In the world's numbers, this team's PE 0 is the last one.
  const int n_pes = rocshmem_n_pes();
  rocshmem_team_t reversed{};
  rocshmem_ctx_t context{};
  rocshmem_team_split_strided(ROCSHMEM_TEAM_WORLD, n_pes - 1, -1, n_pes, nullptr, 0, &reversed);
  rocshmem_team_create_ctx(reversed, 0, &context);
  rocshmem_ctx_long_g(context, shared->words, 0);
  rocshmem_ctx_long_sum_reduce(context, reversed, &shared->sum, shared->words, 1);
  rocshmem_free(rocshmem_malloc(64));

  rocshmem_barrier_all();
  exchange<<<kGroups, kThreads>>>(shared, next);
  synchronize();
  rocshmem_quiet();
}

/// Calls from eight threads that are gone before anyone counts.
void flood(Shared* shared, int calls_each) {
  for (int round = 0; round < 2; ++round) {
    std::vector<std::thread> threads;
    for (long& word : shared->words) {
      threads.emplace_back([&word, calls_each] {
        for (int i = 0; i < calls_each; ++i) rocshmem_long_p(&word, i, next_pe());
      });
    }
    for (std::thread& thread : threads) thread.join();
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view scene = argc > 1 ? argv[1] : "tour";
  if (scene == "again") {
    rocshmem_init();
    rocshmem_fence();
    rocshmem_finalize();
  }
  rocshmem_init();
  auto* shared = static_cast<Shared*>(rocshmem_calloc(1, sizeof(Shared)));
  if (scene == "tour") tour(shared);
  if (scene == "flood") flood(shared, std::stoi(argv[argc - 1]));
  if (scene == "reset") {
    tour(shared);
    rocshmem_reset_stats();
    rocshmem_long_p(&shared->sum, 1, next_pe());
  }
  // Bindings pass names of their own.
  if (scene == "name") anyshmem::detail::quiet(anyshmem::detail::Library{}, {argv[argc - 1]});
  if (scene == "fail" && rocshmem_my_pe() == 0) {
    rocshmem_long_wait_until(&shared->sum, ROCSHMEM_CMP_EQ, 1);
    rocshmem_long_p(&shared->sum, 1, rocshmem_n_pes());
  } else if (scene == "fail") {
    rocshmem_long_p(&shared->sum, 1, 0);
    rocshmem_barrier_all();
  }
  if (scene == "hang") {
    hang<<<1, 1>>>(shared);
    synchronize();
  }
  if (scene == "no room") {
    const rlimit limit{500, 500};
    if (std::signal(SIGXFSZ, SIG_IGN) == SIG_ERR || setrlimit(RLIMIT_FSIZE, &limit) != 0) return 2;
  }
  if (scene == "exit") return EXIT_SUCCESS;
  if (scene != "reset" || rocshmem_my_pe() == 0) rocshmem_dump_stats();
  rocshmem_finalize();
}
