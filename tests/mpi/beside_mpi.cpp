// Programs that use MPI themselves.
#include <hip/hip_runtime.h>

#include <chrono>
#include <thread>

#include "cases.hpp"
#include "observer.hpp"

namespace {

using namespace rocshmem;

/// The program's own start and end of MPI. Its errors are fatal by default.
struct World {
  explicit World(int level = MPI_THREAD_MULTIPLE) {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, level, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
  }
  ~World() { MPI_Finalize(); }

  [[nodiscard]] MPI_Comm part(bool member, int color = 0) const {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, member ? color : MPI_UNDEFINED, -rank, &comm);
    return comm;
  }

  int rank = 0;
  int size = 0;
};

void exchange_and_finalize() {
  test::exchange();
  rocshmem_finalize();
}

void every_init() {
  const World world;
  rocshmem_init();
  exchange_and_finalize();
  rocshmem_init(MPI_COMM_NULL);
  exchange_and_finalize();
  int provided = 0;
  require(rocshmem_init_thread(ROCSHMEM_THREAD_MULTIPLE, &provided, MPI_COMM_WORLD) == 0, "init");
  exchange_and_finalize();
  MPI_Comm comm = MPI_COMM_WORLD;
  rocshmem_init_attr_t attr{};
  attr.mpi_comm = &comm;
  require(rocshmem_init_attr(ROCSHMEM_INIT_WITH_MPI_COMM, &attr) == 0, "init_attr succeeds");
  exchange_and_finalize();
}

/// The library starts MPI, and the program may still use it and end it.
void library_first() {
  rocshmem_init(MPI_COMM_WORLD);
  exchange_and_finalize();
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
}

/// Rank 0 stays out, and the others are numbered backwards.
void subset() {
  const World world;
  MPI_Comm comm = world.part(world.rank != 0);
  if (comm == MPI_COMM_NULL) return;
  rocshmem_init(comm);
  MPI_Comm_free(&comm);
  require(rocshmem_my_pe() == world.size - 1 - world.rank, "PEs count as the communicator does");
  exchange_and_finalize();
}

void disjoint() {
  const World world;
  MPI_Comm comm = world.part(true, world.rank % 2);
  rocshmem_init(comm);
  auto* job = static_cast<int*>(rocshmem_calloc(1, sizeof(int)));
  MPI_Barrier(MPI_COMM_WORLD);
  rocshmem_int_atomic_add(job, 1 + world.rank % 2, 0);
  rocshmem_barrier_all();
  require(rocshmem_int_g(job, 0) == rocshmem_n_pes() * (1 + world.rank % 2), "jobs do not mix");
  exchange_and_finalize();
  MPI_Comm_free(&comm);
}

/// The first `n_pes` ranks join by an id, numbered backwards.
void join_by_id(const World& world, int n_pes) {
  rocshmem_uniqueid_t id{};
  require(rocshmem_get_uniqueid(&id) == 0, "there is an id");
  MPI_Bcast(id.data(), id.size(), MPI_BYTE, 0, MPI_COMM_WORLD);
  if (world.rank >= n_pes) return;
  rocshmem_init_attr_t attr{};
  rocshmem_set_attr_uniqueid_args(n_pes - 1 - world.rank, n_pes, &id, &attr);
  if (rocshmem_init_attr(ROCSHMEM_INIT_WITH_UNIQUEID, &attr) == 0) exchange_and_finalize();
}

void unique_id() {
  const World world;
  join_by_id(world, world.size);
}

void unique_id_for_some() {
  const World world;
  join_by_id(world, world.size - 1);
}

void funneled() {
  const World world(MPI_THREAD_FUNNELED);
  rocshmem_init();
  exchange_and_finalize();
}

void after_mpi() {
  { const World world; }
  rocshmem_init(MPI_COMM_WORLD);
}

void before_finalize() {
  {
    const World world;
    rocshmem_init();
    test::exchange();
  }
  rocshmem_finalize();
}

/// As libraries do that end along with MPI.
void from_mpi_finalize() {
  const World world;
  rocshmem_init();
  const auto on_delete = [](MPI_Comm /*self*/, int /*key*/, void* /*value*/, void* /*extra*/) {
    exchange_and_finalize();
    return MPI_SUCCESS;
  };
  int key = 0;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
}

void mpi_after_init() {
  rocshmem_init();
  const World world;
  rocshmem_finalize();
}

void given_the_world() {
  const World world;
  rocshmem_init(MPI_COMM_WORLD);
  exchange_and_finalize();
}

void nested() {
  const World world;
  rocshmem_init();
  int provided = 0;
  const auto joins = [&](MPI_Comm comm) {
    return rocshmem_init_thread(ROCSHMEM_THREAD_MULTIPLE, &provided, comm) == 0;
  };
  require(!joins(MPI_COMM_SELF), "a part of the job is refused");
  require(!joins(world.part(true)), "another order is refused on every PE");
  require(joins(MPI_COMM_WORLD), "the same job is granted");
  rocshmem_finalize();
  test::exchange();
  rocshmem_init(MPI_COMM_SELF);
  require(false, "a call with no result ends the job");
}

int gpu_at_mpi_init = -1;

/// A GPU-aware MPI makes its context on the GPU that is current as it starts.
void gpu_before_mpi() {
  rocshmem_init();
  require(gpu_at_mpi_init == rocshmem_my_pe(), "MPI starts on the GPU of the local rank");
  exchange_and_finalize();
}

void absent() {
  const World world;
  if (world.rank == 0) rocshmem_init(MPI_COMM_WORLD);
  std::this_thread::sleep_for(std::chrono::minutes(1));
}

/// A receive that would take any of the library's messages, and calls that block beside the proxy.
void own_calls() {
  const World world;
  rocshmem_init();
  auto* count = static_cast<int*>(rocshmem_calloc(1, sizeof(int)));
  const int next = (world.rank + 1) % world.size;
  for (int round = 0; round < 20; ++round) {
    int got = -1;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    require(rocshmem_int_atomic_fetch_inc(count, next) == round, "the library's calls work");
    MPI_Send(&round, 1, MPI_INT, next, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, &got, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    require(got == round * world.size, "the program's calls work");
  }
  exchange_and_finalize();
}

template <int kCycles>
void cycles() {
  const World world;
  for (int cycle = 0; cycle < kCycles; ++cycle) {
    rocshmem_init(MPI_COMM_WORLD);
    require(test::live_mpi_objects() > 1, "the observer sees the library's objects");
    auto* word = static_cast<int*>(rocshmem_malloc(sizeof(int)));
    rocshmem_int_p(word, cycle, 1 - world.rank);
    rocshmem_barrier_all();
    require(*word == cycle, "no message of an earlier job arrives");
    rocshmem_finalize();
    require(test::live_mpi_objects() == 0, "finalize frees every MPI object");
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): each MPI has its own names.
extern "C" [[gnu::visibility("default")]] int MPI_Init_thread(int* argc, char*** argv, int level,
                                                              int* provided) {
  require(hipGetDevice(&gpu_at_mpi_init) == hipSuccess, "the thread has a GPU");
  return PMPI_Init_thread(argc, argv, level, provided);
}

int main(int argc, char** argv) {
  return test::run_case(argc, argv,
                        {{"every_init", every_init},
                         {"library_first", library_first},
                         {"subset", subset},
                         {"disjoint", disjoint},
                         {"unique_id", unique_id},
                         {"unique_id_for_some", unique_id_for_some},
                         {"funneled", funneled},
                         {"after_mpi", after_mpi},
                         {"before_finalize", before_finalize},
                         {"from_mpi_finalize", from_mpi_finalize},
                         {"mpi_after_init", mpi_after_init},
                         {"given_the_world", given_the_world},
                         {"nested", nested},
                         {"gpu_before_mpi", gpu_before_mpi},
                         {"absent", absent},
                         {"own_calls", own_calls},
                         {"many_cycles", cycles<200>},
                         {"few_cycles", cycles<5>}});
}
