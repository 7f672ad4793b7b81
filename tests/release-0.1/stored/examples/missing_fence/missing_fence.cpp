// An ordering bug that most machines hide, and how to find it.
//
// PE 0 writes a message to PE 1 and then raises a flag there. Nothing orders two puts unless a
// fence stands between them, yet they nearly always arrive in order. Chaos mode takes the liberties
// that the semantics allow:
//
//   anyshmem-run -n 2 ./missing_fence                            # passes, by luck
//   ANYSHMEM_CHAOS=1 anyshmem-run -n 2 ./missing_fence           # fails
//   ANYSHMEM_CHAOS=1 anyshmem-run -n 2 ./missing_fence --fixed   # passes

#include <hip/hip_runtime.h>
#include <rocshmem/rocshmem.hpp>

#include <cstdio>

#include "../common/options.hpp"
#include "../common/resources.hpp"

using namespace rocshmem;

struct Mailbox {
  int message;
  int sent;
  int received;
  int stale_messages;
};

__global__ void produce(Mailbox* box, int rounds, bool fixed) {
  for (int round = 1; round <= rounds; ++round) {
    rocshmem_int_p(&box->message, round, 1);
    if (fixed) rocshmem_fence();  // The fix. A put-with-signal would do all three in one call.
    rocshmem_int_p(&box->sent, round, 1);
    rocshmem_int_wait_until(&box->received, ROCSHMEM_CMP_EQ, round);
  }
}

__global__ void consume(Mailbox* box, int rounds) {
  for (int round = 1; round <= rounds; ++round) {
    rocshmem_int_wait_until(&box->sent, ROCSHMEM_CMP_EQ, round);
    if (box->message != round) ++box->stale_messages;
    rocshmem_fence();  // The message is read before the next one is invited.
    rocshmem_int_p(&box->received, round, 0);
  }
  rocshmem_quiet();
}

int main(int argc, char** argv) {
  int rounds = 500;
  bool fixed = false;
  example::Options options("Passes messages without the fence they need; try ANYSHMEM_CHAOS=1.");
  options.number("--rounds", rounds, 1, 1 << 30, "messages to pass");
  options.flag("--fixed", fixed, "add the fence");
  options.parse(argc, argv);

  example::choose_device();
  const example::Library library;
  if (rocshmem_n_pes() < 2) example::fail("this needs 2 PEs: start it with anyshmem-run -n 2");
  example::Symmetric<Mailbox> box(1);
  box.set_bytes(0);
  rocshmem_barrier_all();

  if (rocshmem_my_pe() == 0) produce<<<1, 1>>>(box.get(), rounds, fixed);
  if (rocshmem_my_pe() == 1) consume<<<1, 1>>>(box.get(), rounds);
  HIP_CHECK(hipGetLastError());
  HIP_CHECK(hipDeviceSynchronize());
  if (rocshmem_my_pe() != 1) return EXIT_SUCCESS;

  const int stale = box.download().front().stale_messages;
  if (stale > 0) {
    std::printf("the flag overtook the message in %d of %d rounds\n", stale, rounds);
    return EXIT_FAILURE;
  }
  std::printf("all %d messages arrived before their flags\n", rounds);
  return EXIT_SUCCESS;
}
