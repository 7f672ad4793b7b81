// Programs for the jobs over UCX.
#include <hip/hip_runtime.h>

#include <malloc.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <anyshmem/anyshmem.hpp>
#include <array>
#include <chrono>
#include <cmath>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <thread>

#include "../mpi/cases.hpp"

namespace {

using namespace rocshmem;
using namespace std::chrono_literals;

template <class T>
T* allocate(std::size_t count) {
  auto* block = static_cast<T*>(rocshmem_calloc(count, sizeof(T)));
  require(block != nullptr, "there is memory");
  return block;
}

void say(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

/// The value of a field such as "State:" in a file of /proc.
std::string field_of(const std::string& path, const std::string& name) {
  std::ifstream file(path);
  std::string word;
  while (file >> word && word != name) {
  }
  require(static_cast<bool>(file >> word), "the kernel has the field");
  return word;
}

/// Prints an id in the form of ANYSHMEM_JOB, and serves it until it is killed.
void make_id() {
  rocshmem_uniqueid_t id{};
  require(rocshmem_get_uniqueid(&id) == 0, "there is an id");
  for (const auto byte : id) std::printf("%02x", byte);
  say("");
  ::pause();
}

/// Stays in its job until there is a file named "go".
void stay() {
  rocshmem_init();
  test::exchange();
  while (!std::filesystem::exists("go")) std::this_thread::sleep_for(20ms);
  rocshmem_finalize();
}

/// The heap's pieces are taken, returned, held in a loop, returned later, and taken in other sizes.
void reuse_the_heap() {
  constexpr std::size_t kMoved = (6 << 20) / sizeof(long);
  rocshmem_init();
  const int other = 1 - rocshmem_my_pe();
  long* buffer = allocate<long>(kMoved);
  long round = 0;
  for (const std::size_t mebibytes : {80, 96, 96, 96, 96, 96, 0, 96, 200, 20}) {
    if (mebibytes == 0) {
      std::this_thread::sleep_for(700ms);
      continue;
    }
    const std::size_t words = (mebibytes << 20) / sizeof(long);
    auto* block = static_cast<long*>(rocshmem_malloc(words * sizeof(long)));
    // Each end of a large block lies in another piece than its inside.
    for (long* part : {block, block + words - kMoved}) {
      std::iota(buffer, buffer + kMoved, ++round);
      rocshmem_long_put(part, buffer, kMoved, other);
      rocshmem_barrier_all();
      require(std::equal(buffer, buffer + kMoved, part), "a put has arrived whole");
      std::fill_n(buffer, kMoved, 0);
      rocshmem_long_get(buffer, part, kMoved, other);
      require(std::equal(buffer, buffer + kMoved, part), "a get has arrived whole");
    }
    rocshmem_free(block);
  }
  rocshmem_finalize();
}

__global__ void put_and_quiet(long* data, const long* source, std::size_t count) {
  const int running = 1;
  rocshmem_long_put_nbi(data, source, count, 2);
  rocshmem_long_put_nbi(data, source, count, running);
  rocshmem_pe_quiet(&running, 1);
}

/// PE 2 is stopped, so a quiet that waited for it would never end.
void quiet_beside_a_stopped_pe() {
  constexpr std::size_t kWords = 20000;
  rocshmem_init();
  long* data = allocate<long>(kWords);
  int* process = allocate<int>(1);
  *process = ::getpid();
  rocshmem_barrier_all();
  if (rocshmem_my_pe() == 0) {
    const int stopped = rocshmem_int_g(process, 2);
    require(::kill(stopped, SIGSTOP) == 0, "PE 2 can be stopped");
    while (field_of("/proc/" + std::to_string(stopped) + "/status", "State:") != "T") {
      std::this_thread::sleep_for(1ms);
    }
    std::fill_n(data, kWords, 5);
    hipLaunchKernelGGL(put_and_quiet, 1, 1, 0, nullptr, data, data, kWords);
    require(hipDeviceSynchronize() == hipSuccess, "the kernel ends");
    require(rocshmem_long_g(&data[kWords - 1], 1) == 5, "the quiet has completed its put");
    require(::kill(stopped, SIGCONT) == 0, "PE 2 can go on");
  }
  rocshmem_barrier_all();
  require(data[kWords - 1] == 5, "the barrier has completed the other put");
  rocshmem_finalize();
}

__global__ void wait_for_ever(int* flag) { rocshmem_int_wait_until(flag, ROCSHMEM_CMP_EQ, 1); }

/// Waits in a kernel, and sends from the host, until the job fails. With ANYSHMEM_ON_ERROR=return,
/// the first SURVIVORS PEs then form a job of their own.
void outlive_a_failure() {
  constexpr std::size_t kBytes = 1 << 20;
  rocshmem_init();
  const int me = rocshmem_my_pe();
  const int n = rocshmem_n_pes();
  auto* shared = allocate<rocshmem_uniqueid_t>(1);
  char* data = allocate<char>(3 * kBytes);
  int* flag = allocate<int>(1);
  if (me == 0) require(rocshmem_get_uniqueid(shared) == 0, "there is a spare id");
  rocshmem_barrier_all();
  rocshmem_uniqueid_t spare{};
  rocshmem_getmem(&spare, shared, sizeof spare, 0);
  const auto transfer = [&](int pe) {
    rocshmem_putmem_nbi(data, data + kBytes, kBytes, pe);
    rocshmem_getmem_nbi(data + 2 * kBytes, data + kBytes, kBytes, pe);
    rocshmem_quiet();
  };
  // An assertion of UCX 1.13 can abort a process whose peer dies during their first large transfer.
  for (int pe = 0; pe < n; ++pe) transfer(pe);
  rocshmem_barrier_all();

  hipLaunchKernelGGL(wait_for_ever, 1, 1, 0, nullptr, flag);
  say("PE " + std::to_string(me) + " waits");
  for (int turn = 0; anyshmem::last_error() == nullptr; ++turn) {
    transfer(turn % n);
    std::this_thread::sleep_for(1ms);
  }
  require(hipDeviceSynchronize() == hipSuccess, "the kernel ends");
  say(std::string("last error: ") + anyshmem::last_error());
  rocshmem_finalize();

  const char* count = std::getenv("SURVIVORS");
  require(count != nullptr, "SURVIVORS is set");
  const int survivors = std::stoi(count);
  if (me >= survivors) return;
  rocshmem_init_attr_t attributes{};
  rocshmem_set_attr_uniqueid_args(me, survivors, &spare, &attributes);
  require(rocshmem_init_attr(ROCSHMEM_INIT_WITH_UNIQUEID, &attributes) == 0, "the survivors meet");
  test::exchange();
  rocshmem_finalize();
}

void keep_handlers() {
  const auto handler = [](int /*signal*/) {};
  require(std::signal(SIGSEGV, handler) != SIG_ERR && std::signal(SIGHUP, SIG_DFL) != SIG_ERR,
          "handlers can be set");
  const auto handler_of = [](int signal) {
    struct sigaction action {};
    require(::sigaction(signal, nullptr, &action) == 0, "a handler can be read");
    return action.sa_handler;
  };
  rocshmem_init();
  require(handler_of(SIGSEGV) == +handler && handler_of(SIGHUP) == SIG_DFL,
          "the handlers are kept");
  rocshmem_finalize();
}

long tcp_connections() {
  long count = 0;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    sockaddr_storage peer{};
    socklen_t length = sizeof peer;
    const int fd = std::stoi(entry.path().filename());
    const bool is_connected = ::getpeername(fd, reinterpret_cast<sockaddr*>(&peer), &length) == 0;
    count += is_connected && peer.ss_family == AF_INET ? 1 : 0;
  }
  return count;
}

/// What malloc has handed out or what is resident, whichever is more. The second sees mappings too.
long private_kib() {
  const struct mallinfo2 info = mallinfo2();
  return std::max(static_cast<long>(info.uordblks + info.hblkhd) / 1024,
                  std::stol(field_of("/proc/self/status", "RssAnon:")));
}

/// The connections after a middling sum, and then after an alltoall of small pieces.
std::array<long, 2> connections_of_collectives(int* dest, int* source, int count) {
  const int n = rocshmem_n_pes();
  std::fill_n(source, count, rocshmem_my_pe());
  rocshmem_ctx_int_sum_reduce(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, dest, source, count);
  require(std::count(dest, dest + count, n * (n - 1) / 2) == count, "the sum is right");
  const long after_sum = tcp_connections();
  rocshmem_sync_all();
  rocshmem_alltoallmem_on_stream(ROCSHMEM_TEAM_WORLD, dest, source, sizeof(int), nullptr);
  require(hipDeviceSynchronize() == hipSuccess, "the stream's work ends");
  for (int pe = 0; pe < n; ++pe) require(dest[pe] == pe, "every piece has arrived");
  return {after_sum, tcp_connections()};
}

/// Counts connections and memory after init, and again once every PE has written to every other.
/// The job has nodes of 4 PEs.
void count_resources() {
  const long before = private_kib();
  rocshmem_init();
  const int me = rocshmem_my_pe();
  const int n = rocshmem_n_pes();
  const long at_init = private_kib() - before;
  const long connections_at_init = tcp_connections();
  long* words = allocate<long>(n);
  long* counts = allocate<long>(12);
  constexpr int kMiddling = 1 << 14;
  int* arrays = allocate<int>(2 * kMiddling);
  const long after_barriers = private_kib();
  const long connections_after_barriers = tcp_connections();
  rocshmem_barrier_all();
  const auto of_collectives = connections_of_collectives(arrays, arrays + kMiddling, kMiddling);
  rocshmem_barrier_all();
  for (int pe = 0; pe < n; ++pe) rocshmem_long_p(&words[me], me + 1, pe);
  rocshmem_barrier_all();
  require(std::accumulate(words, words + n, 0L) == n * (n + 1L) / 2, "every PE has written");

  counts[0] = at_init;
  counts[1] = private_kib() - after_barriers;
  counts[2] = std::max(connections_at_init, connections_after_barriers);
  counts[3] = tcp_connections();
  counts[4] = of_collectives[0];
  counts[5] = of_collectives[1];
  long* most = counts + 6;
  rocshmem_ctx_long_max_reduce(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, most, counts, 6);
  if (me == 0) {
    std::printf("%d PEs: %ld KiB after init, and %ld KiB more with all peers\n", n, most[0],
                most[1]);
    std::printf("%ld connections after barriers, and %ld with all peers\n", most[2], most[3]);
    std::printf("%ld after a sum of 64 KiB, and %ld after an alltoall\n", most[4], most[5]);
  }
  require(most[0] < 64 * 1024, "a PE needs under 64 MiB");
  require(most[1] < 64L * n, "a peer needs under 64 KiB");
  require(most[2] < n / 4, "connections are made at first use");
  // Two PEs that connect to each other at the same time can have two sockets for a while.
  const int nodes = n / 4;
  const long halving_peers = 2 * std::lround(std::log2(nodes)) - 1;
  require(most[4] <= 2 * halving_peers, "a middling sum connects to O(log nodes) peers");
  require(most[5] <= 2 * (halving_peers + nodes / 4), "a node's PEs share an alltoall's peers");
  rocshmem_finalize();
}

}  // namespace

int main(int argc, char** argv) {
  return test::run_case(argc, argv,
                        {{"make_id", make_id},
                         {"stay", stay},
                         {"reuse_the_heap", reuse_the_heap},
                         {"quiet_beside_a_stopped_pe", quiet_beside_a_stopped_pe},
                         {"outlive_a_failure", outlive_a_failure},
                         {"keep_handlers", keep_handlers},
                         {"count_resources", count_resources}});
}
