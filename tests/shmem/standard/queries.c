// Library set-up and query routines.
#include "check.h"

static int variable;

TEST(queries_give_the_version_and_name) {
  int major = 0;
  int minor = 0;
  char name[SHMEM_MAX_NAME_LEN];
  shmem_info_get_version(&major, &minor);
  shmem_info_get_name(name);
  EXPECT(major == SHMEM_MAJOR_VERSION && minor == _SHMEM_MINOR_VERSION);
  EXPECT(strcmp(name, SHMEM_VENDOR_STRING) == 0);
  EXPECT_EQ(_my_pe(), me);
  EXPECT_EQ(_num_pes(), n_pes);
}

TEST(queries_tell_what_is_accessible) {
  int on_stack = 0;
  int* on_heap = shmem_malloc(sizeof(int));
  FOR(pe, n_pes) {
    EXPECT_EQ(shmem_pe_accessible(pe), 1);
    EXPECT_EQ(shmem_addr_accessible(&variable, pe), 1);
    EXPECT_EQ(shmem_addr_accessible(on_heap, pe), 1);
    EXPECT_EQ(shmem_addr_accessible(&on_stack, pe), 0);
  }
  EXPECT_EQ(shmem_pe_accessible(n_pes), 0);
  shmem_free(on_heap);
}

TEST(queries_give_pointers_that_reach_the_peer) {
  int* on_heap = shmem_malloc(sizeof(int));
  int* objects[] = {&variable, on_heap};
  FOR(k, 2) {
    EXPECT(shmem_ptr(objects[k], me) == objects[k]);
    int* theirs = shmem_ptr(objects[k], right);
    if (theirs != NULL) {
      *theirs = me + 1;
    } else {
      shmem_int_p(objects[k], me + 1, right);
    }
    shmem_barrier_all();
    EXPECT_EQ(*objects[k], left + 1);
  }
  shmem_free(on_heap);
}

#if HAS_TEAMS
TEST(queries_refuse_without_failing) {
  int on_stack = 0;
  EXPECT_EQ(shmem_pe_accessible(-1), 0);
  EXPECT_EQ(shmem_addr_accessible(&variable, n_pes), 0);
  EXPECT(shmem_ptr(&on_stack, me) == NULL);
  EXPECT(shmem_ptr(&variable, n_pes) == NULL);
}

TEST(queries_give_the_state) {
  EXPECT(SHMEM_MAJOR_VERSION == 1 && SHMEM_MINOR_VERSION == 5);
  int answer = 0;
  shmem_query_initialized(&answer);
  EXPECT(answer);
  shmem_query_thread(&answer);
  EXPECT_EQ(answer, SHMEM_THREAD_MULTIPLE);
  shmem_pcontrol(3, "ignored");
}
#endif
