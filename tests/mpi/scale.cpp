// Counts what collectives send, and what a PE stores, as a job grows to the size of MPI's world.
// Run it with ANYSHMEM_PES_PER_NODE=4. It prints the tables of docs/scaling.md.
#include <hip/hip_runtime.h>

#include <malloc.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <fstream>
#include <thread>
#include <vector>

#include "cases.hpp"
#include "observer.hpp"

namespace {

using namespace rocshmem;

constexpr int kPesPerNode = 4;
constexpr std::size_t kMiddling = 1 << 14;
constexpr std::size_t kPiece = 2;
constexpr std::size_t kLarge = 1 << 18;

/// Sends nothing that the observer counts, and leaves the cores to others.
void synchronize(MPI_Comm comm) {
  MPI_Request request = MPI_REQUEST_NULL;
  PMPI_Ibarrier(comm, &request);
  for (int done = 0; done == 0; std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  }
}

double over_all(MPI_Comm comm, MPI_Op op, double mine) {
  MPI_Allreduce(MPI_IN_PLACE, &mine, 1, MPI_DOUBLE, op, comm);
  return mine;
}

/// Of the busiest PE, and for the means of all.
struct Cost {
  double peers;
  double messages;
  double bytes;
  double mean_bytes;
  double mean_peers;
};

template <class Collective>
Cost measure(MPI_Comm comm, Collective collective) {
  rocshmem_quiet();
  synchronize(comm);
  test::take_sent();
  synchronize(comm);
  collective();
  synchronize(comm);
  const test::Sent sent = test::take_sent();
  return {over_all(comm, MPI_MAX, sent.peers.size()), over_all(comm, MPI_MAX, sent.messages),
          over_all(comm, MPI_MAX, sent.bytes),
          over_all(comm, MPI_SUM, sent.bytes) / rocshmem_n_pes(),
          over_all(comm, MPI_SUM, sent.peers.size()) / rocshmem_n_pes()};
}

double allocated_kib() {
  const struct mallinfo2 info = mallinfo2();
  return static_cast<double>(info.uordblks + info.hblkhd) / 1024;
}

/// This process's share of the shared pages in use.
double shared_kib() {
  std::ifstream file("/proc/self/smaps_rollup");
  double kib = 0;
  for (std::string word; file >> word && word != "Pss_Shmem:";) {
  }
  require(static_cast<bool>(file >> kib), "the kernel tells the shared memory");
  return kib;
}

void run_job(MPI_Comm comm) {
  const double allocated_before = allocated_kib();
  const double shared_before = shared_kib();
  rocshmem_init(comm);
  const int me = rocshmem_my_pe();
  const int n = rocshmem_n_pes();
  synchronize(comm);
  const double allocated = over_all(comm, MPI_MAX, allocated_kib() - allocated_before);
  const double shared = over_all(comm, MPI_SUM, shared_kib() - shared_before) / n;
  require(allocated + shared < (64 + n) * 1024, "a PE needs under 64 MiB and 1 MiB for each peer");

  auto* source = static_cast<int*>(rocshmem_malloc(kLarge * sizeof(int)));
  auto* dest = static_cast<int*>(rocshmem_malloc(kLarge * sizeof(int)));
  std::fill_n(source, kLarge, me + 1);
  const auto holds = [&](std::size_t count, int value) {
    require(std::all_of(dest, dest + count, [=](int x) { return x == value; }),
            "results are right");
  };
  const auto sum = [&](std::size_t count) {
    rocshmem_ctx_int_sum_reduce(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, dest, source, count);
    holds(count, n * (n + 1) / 2);
  };
  const Cost barrier = measure(comm, [] { rocshmem_sync_all(); });
  const Cost small_sum = measure(comm, [&] { sum(8); });
  const Cost broadcast = measure(comm, [&] {
    rocshmem_ctx_int_broadcast(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, dest, source, 8, n - 1);
    holds(8, n);
  });
  const Cost middling_sum = measure(comm, [&] { sum(kMiddling); });
  const Cost alltoall = measure(comm, [&] {
    rocshmem_alltoallmem_on_stream(ROCSHMEM_TEAM_WORLD, dest, source, kPiece * sizeof(int),
                                   nullptr);
    require(hipDeviceSynchronize() == hipSuccess, "the stream's work ends");
    for (std::size_t i = 0; i < n * kPiece; ++i) {
      require(dest[i] == static_cast<int>(i / kPiece) + 1, "every piece has arrived");
    }
  });
  const Cost large_sum = measure(comm, [&] { sum(kLarge); });
  constexpr double kLargeBytes = kLarge * sizeof(int);

  const int nodes = n / kPesPerNode;
  const int steps = std::bit_width(static_cast<unsigned>(nodes)) - 1;
  if (me == 0) {
    std::printf("| %d | %d | %.0f | %.0f | %.0f, %.0f B | %.0f, %.0f B | %.2f | %.0f | %.0f |\n", n,
                nodes, small_sum.peers, barrier.messages, small_sum.messages, small_sum.bytes,
                broadcast.messages, broadcast.bytes, large_sum.mean_bytes / kLargeBytes, allocated,
                shared);
    std::printf("  sum of 64 KiB: %.0f peers, %.0f messages, %.0f B\n", middling_sum.peers,
                middling_sum.messages, middling_sum.bytes);
    std::printf("  alltoall of 8 B: %.0f peers, %.0f messages, %.0f B; %.2f peers on average\n",
                alltoall.peers, alltoall.messages, alltoall.bytes, alltoall.mean_peers);
  }
  for (const Cost& cost : {barrier, small_sum, broadcast}) {
    require(cost.peers == steps, "a small collective talks to log2(nodes) peers");
    // How a step's words fall into messages depends on timing; how many there are does not.
    require(cost.bytes <= steps * 300, "a small collective sends a few words in each step");
  }
  // Each node acts as one: its PEs share the twice (nodes - 1) / nodes arrays that it must send.
  const double ideal = 2.0 * (nodes - 1) / nodes / kPesPerNode * kLargeBytes;
  require(large_sum.bytes >= ideal && large_sum.bytes < 1.05 * ideal,
          "a node sends about twice the array of a large sum");

  // A lane's member sends to the nodes that are a power of two away, in either direction.
  require(middling_sum.peers == 2 * steps - 1, "a middling sum talks to 2 log2(nodes) - 1 peers");
  // Each of its 2 log2(nodes) steps has data, a flag and their bookkeeping, and two rounds add
  // more.
  require(middling_sum.messages <= 16 * steps, "a middling sum takes O(log nodes) messages");
  const double middling_ideal = ideal * kMiddling / kLarge;
  require(middling_sum.bytes >= middling_ideal && middling_sum.bytes < 1.1 * middling_ideal,
          "a node sends about twice the array of a middling sum");
  // Only a node's first PE has the further peers of the rounds.
  const double peers_of_node = alltoall.mean_peers * kPesPerNode;
  require(peers_of_node >= nodes - 1 && peers_of_node <= nodes - 1 + steps,
          "a node sends its small pieces to one PE of each other node");
  const int share = (nodes + kPesPerNode - 1) / kPesPerNode;
  require(alltoall.peers <= share + steps, "the PEs of a node share those transfers");
  rocshmem_finalize();
}

}  // namespace

int main() {
  int provided = 0;
  int rank = 0;
  int size = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  require(size >= 2 * kPesPerNode, "there are two nodes or more");
  if (rank == 0) {
    std::printf(
        "| PEs | nodes | peers | sync | sum of 8 | broadcast of 8 | sum of 1 MiB | private KiB | "
        "shared KiB |\n");
  }
  for (int n = 2 * kPesPerNode; n <= size; n *= 2) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank < n ? 0 : 1, rank, &comm);
    if (rank < n) run_job(comm);
    MPI_Comm_free(&comm);
    synchronize(MPI_COMM_WORLD);
  }
  MPI_Finalize();
}
