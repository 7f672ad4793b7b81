// How programs of NVSHMEM start, end and fail. scenarios.sh runs each, and reads what it prints.
#include <sys/wait.h>
#include <unistd.h>

#include <map>
#include <rocshmem/rocshmem.hpp>
#include <string>

#include "support.hpp"

// PyTorch declares it so, to learn whether the library is there.
extern "C" void nvshmem_init() __attribute__((weak));

namespace test {
namespace {

int current_gpu() {
  int gpu = -1;
  EXPECT(cudaGetDevice(&gpu) == cudaSuccess);
  return gpu;
}

/// Chooses the GPUs in the opposite order to the launcher's, and returns this PE's.
int choose_last_first(int local_rank) {
  int gpus = 0;
  EXPECT(cudaGetDeviceCount(&gpus) == cudaSuccess);
  EXPECT(cudaSetDevice(gpus - 1 - local_rank % gpus) == cudaSuccess);
  return current_gpu();
}

__global__ void pass_on(int* data) { nvshmem_int_p(data, me(), next()); }

void expect_ring() {
  const Array<int> data(1);
  pass_on<<<1, 1>>>(data.at());
  EXPECT(data.read()[0] == previous());
}

void late() {
  nvshmem_init();
  EXPECT(nvshmemx_init_status() == NVSHMEM_STATUS_IS_BOOTSTRAPPED);
  EXPECT(nvshmem_team_n_pes(NVSHMEMX_TEAM_NODE) == pes());
  const int gpu = choose_last_first(nvshmem_team_my_pe(NVSHMEMX_TEAM_NODE));
  expect_ring();
  EXPECT(current_gpu() == gpu);
  printf("PE %d: status %d, %d mapped\n", me(), nvshmemx_init_status(),
         nvshmem_team_n_pes(NVSHMEM_TEAM_SHARED));
}

/// All PEs choose GPU 0, which shows in the status only if init has waited for that.
void late_on_one_gpu(void (*init)()) {
  init();
  EXPECT(cudaSetDevice(0) == cudaSuccess);
  expect_ring();
  EXPECT(nvshmemx_init_status() == NVSHMEM_STATUS_FULL_MPG);
}

/// For several machines. The sum has a bit for each member.
void places() {
  nvshmem_init();
  const int local_rank = nvshmem_team_my_pe(NVSHMEMX_TEAM_NODE);
  const Array<int> bit(std::vector<int>{1 << me()});
  EXPECT(nvshmem_int_sum_reduce(NVSHMEMX_TEAM_SAME_MYPE_NODE, bit.at(), bit.at(), 1) == 0);
  printf("PE %d has local rank %d, as do %#x\n", me(), local_rank, bit.read()[0]);
}

__global__ void expect_pes(int count) { EXPECT(pes() == count); }

void early() {
  choose_last_first(0);
  nvshmem_init();
  EXPECT(nvshmemx_init_status() == NVSHMEM_STATUS_FULL_MPG);
  expect_pes<<<1, 1>>>(pes());
  finish();
}

void nested() {
  for (int job = 0; job < 2; ++job) {
    EXPECT(nvshmemx_init_status() == NVSHMEM_STATUS_NOT_INITIALIZED);
    EXPECT(nvshmemx_hostlib_init_attr(0, nullptr) == 0);
    nvshmem_init();
    nvshmem_finalize();
    if (job == 0) nvshmemx_hostlib_finalize();
  }
  expect_ring();
}

/// Two PEs of a fork meet by an id, with attributes that hold rubbish.
void by_id() {
  nvshmemx_uniqueid_t id;
  EXPECT(nvshmemx_get_uniqueid(&id) == 0);
  const pid_t child = fork();
  nvshmemx_init_attr_t attr;
  memset(&attr, 0x5a, sizeof attr);
  EXPECT(child >= 0 && nvshmemx_set_attr_uniqueid_args(child == 0 ? 1 : 0, 2, &id, &attr) == 0);
  EXPECT(nvshmemx_init_attr(NVSHMEMX_INIT_WITH_UNIQUEID, &attr) == 0 && pes() == 2);
  expect_ring();
  nvshmem_finalize();
  int status = 0;
  EXPECT(child == 0 || (waitpid(child, &status, 0) == child && status == 0));
  exit(0);  // NOLINT(concurrency-mt-unsafe)
}

__global__ void leave(int status) { nvshmem_global_exit(status); }
__global__ void wait_for_one(int* flag) { nvshmem_int_wait_until(flag, NVSHMEM_CMP_GE, 1); }
__global__ void enter_barrier(nvshmem_team_t team) { nvshmemx_barrier_block(team); }
__global__ void enter_with_one_warp() {
  if (threadIdx.x < 64) nvshmemx_barrier_warpgroup(NVSHMEM_TEAM_WORLD);
}

nvshmem_team_t destroyed_team() {
  nvshmem_team_t team = 0;
  nvshmem_team_split_strided(NVSHMEM_TEAM_WORLD, 0, 1, pes(), nullptr, 0, &team);
  nvshmem_team_destroy(team);
  printf("destroyed %d\n", team);
  return team;
}

void launch_too_many(int* flag) {
  void* args[] = {&flag};
  const auto* kernel = reinterpret_cast<const void*>(wait_for_one);
  puts(nvshmemx_status_string(nvshmemx_collective_launch(kernel, 1 << 20, 64, args, 0, nullptr)));
}

void join_by_id(int size, int rank) {
  nvshmem_team_config_t config = NVSHMEM_TEAM_CONFIG_INITIALIZER;
  config.uniqueid = 7;
  nvshmem_team_t team = 0;
  nvshmemx_team_init(&team, &config, NVSHMEM_TEAM_CONFIG_MASK_UNIQUEID, size, rank);
}

// clang-format off
/// These begin before init.
const std::map<std::string, void (*)()> kOpenings{
    {"late", late}, {"early", early}, {"nested", nested}, {"by_id", by_id}, {"places", places},
    {"one_gpu", [] { late_on_one_gpu(nvshmem_init); }},
    {"one_gpu_as_rocshmem", [] { late_on_one_gpu(rocshmem::rocshmem_init); }},
    {"one_chooses_early", [] { if (me() == 1) choose_last_first(1); nvshmem_init(); expect_ring(); }},
    {"never_binds", [] { nvshmem_init(); printf("PE %d of %d\n", me(), pes()); }},
    {"one_never_binds", [] { nvshmem_init(); if (me() == 0) nvshmem_malloc(8); }},
    {"one_is_slow", [] { nvshmem_init(); if (me() == 1) sleep(3); expect_ring(); }},
    {"one_dies_unbound", [] { nvshmem_init(); me() == 1 ? _exit(3) : nvshmem_barrier_all(); }},
    {"exit_unbound", [] { nvshmem_init(); me() == 1 ? nvshmem_global_exit(5) : nvshmem_barrier_all(); }},
    {"kernel_unbound", [] { nvshmem_init(); expect_pes<<<1, 1>>>(1); EXPECT(cudaDeviceSynchronize() == cudaSuccess); }},
    {"bad_flags", [] { nvshmemx_init_attr(NVSHMEMX_INIT_THREAD_PES, nullptr); }},
};

/// These get a symmetric array of 4 integers.
const std::map<std::string, void (*)(int*)> kCalls{
    {"exit_in_kernel", [](int* flag) { if (me() == 1) leave<<<1, 64>>>(6); wait_for_one<<<1, 1>>>(flag); }},
    {"stall", [](int* flag) { wait_for_one<<<1, 1>>>(flag); }},
    {"stall_on_stream", [](int* flag) { nvshmemx_int_wait_until_on_stream(flag, NVSHMEM_CMP_LE, -1, nullptr); }},
    {"stall_in_warpgroup", [](int*) { enter_with_one_warp<<<1, 128>>>(); }},
    {"stall_by_id", [](int*) { if (me() == 0) join_by_id(2, 0); }},
    {"same_index", [](int*) { join_by_id(2, 0); }},
    {"bad_pe", [](int* data) { nvshmem_int_put(data, data + 1, 1, 9); }},
    {"bad_signal", [](int* data) { nvshmemx_signal_op(reinterpret_cast<uint64_t*>(data), 1, 1, 0); }},
    {"bad_comparison", [](int* data) { nvshmemx_int_wait_until_on_stream(data, 6, 0, nullptr); }},
    {"bad_stride", [](int* data) { nvshmemx_iput32_on_stream(data, data, 0, 1, 2, 0, nullptr); }},
    {"overrun", [](int* data) { nvshmem_get128(data, data, 2, 0); }},
    {"bad_team", [](int*) { nvshmem_barrier(-7); }},
    {"invalid_team", [](int* data) { nvshmem_int_sum_reduce(NVSHMEM_TEAM_INVALID, data, data, 1); }},
    {"destroyed_team", [](int*) { enter_barrier<<<1, 32>>>(destroyed_team()); }},
    {"too_many_groups", launch_too_many},
    {"large_block", [](int*) { printf("allocated: %d\n", nvshmem_malloc(8 << 20) != nullptr); }},
    {"traced", [](int* data) { nvshmemx_int_p_on_stream(data, 1, next(), nullptr); expect_ring(); }},
};
// clang-format on

}  // namespace
}  // namespace test

int main(int argc, char** argv) {
  const std::string name = argc > 1 ? argv[1] : "";
  if (const auto opening = test::kOpenings.find(name); opening != test::kOpenings.end()) {
    opening->second();
  } else {
    nvshmem_init();
    test::kCalls.at(name)(static_cast<int*>(nvshmem_calloc(4, sizeof(int))));
    test::finish();
  }
  nvshmem_finalize();
  return 0;
}
