// Uses <anyshmem/binding.h> from C99, on 2 PEs.
#include <anyshmem/binding.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) require(condition, #condition, __LINE__)
#define OK(call) REQUIRE((call) == ANYSHMEM_OK)
#define REFUSED(call, text) REQUIRE((call) == ANYSHMEM_REFUSED && error_has(text))
#define HOST ANYSHMEM_NO_STREAM

static int me;
static int other;

static void require(bool holds, const char* text, int line) {
  if (holds) return;
  const char* error = anyshmem_last_error();
  fprintf(stderr, "PE %d: line %d: not so: %s (%s)\n", me, line, text, error ? error : "no error");
  exit(3);
}

static bool error_has(const char* text) {
  return anyshmem_last_error() != NULL && strstr(anyshmem_last_error(), text) != NULL;
}

static int64_t* zeros(size_t count) {
  void* block = NULL;
  OK(anyshmem_allocate("zeros", count * sizeof(int64_t), 8, true, &block));
  return block;
}

static int64_t value_at(const int64_t* symmetric) {
  int64_t value = 0;
  OK(anyshmem_copy("value_at", &value, symmetric, sizeof value));
  return value;
}

static void another_version_is_refused_with_both_named(void) {
  char text[100];
  snprintf(text, sizeof text, "built with anyshmem %d.%d.%d, but this library is %d.%d.%d",
           ANYSHMEM_VERSION_MAJOR, ANYSHMEM_VERSION_MINOR + 1, ANYSHMEM_VERSION_PATCH,
           ANYSHMEM_VERSION_MAJOR, ANYSHMEM_VERSION_MINOR, ANYSHMEM_VERSION_PATCH);
  const anyshmem_init_options newer = {.version = ANYSHMEM_VERSION + (1 << 8)};
  REFUSED(anyshmem_init("start", &newer), text);
  REFUSED(anyshmem_set_hooks("load", newer.version, NULL, NULL), text);
  REFUSED(anyshmem_quiet("early", HOST), "early: there is no job");
  OK(anyshmem_set_hooks("load", ANYSHMEM_VERSION + 1, NULL, NULL));
}

static void a_signal_follows_its_data(anyshmem_stream stream) {
  int64_t* words = zeros(4);
  const int64_t ours = 10 + me;
  OK(anyshmem_copy("fill", &words[0], &ours, sizeof ours));
  const anyshmem_signal signal = {(uint64_t*)&words[2], 5, ANYSHMEM_ADD};
  OK(anyshmem_put("send", &words[1], &words[0], 8, &signal, other, stream));
  anyshmem_condition raised = {ANYSHMEM_ONE, ANYSHMEM_U64, &words[2], ANYSHMEM_EQ, 5, 1, 0, 0};
  OK(anyshmem_wait("receive", &raised, true, NULL, stream));
  OK(anyshmem_get("fetch", &words[3], &words[1], 8, me, stream));

  raised.variables = &words[3];
  raised.comparison = ANYSHMEM_GT;
  uint64_t seen = 0;
  OK(anyshmem_wait("look", &raised, true, &seen, HOST));
  REQUIRE(seen == 10U + other);
}

static void atomics_touch_only_their_own_width(void) {
  int64_t* word = zeros(1);
  int32_t old[2] = {1, 1};
  OK(anyshmem_atomic("add", ANYSHMEM_ADD, ANYSHMEM_I32, word, -2, 0, NULL, other, HOST));
  OK(anyshmem_fence("fence", HOST));
  OK(anyshmem_atomic("cas", ANYSHMEM_COMPARE_SWAP, ANYSHMEM_I32, word, 7, -2, old, other, HOST));
  OK(anyshmem_barrier("barrier", ANYSHMEM_WORLD, HOST));
  REQUIRE(old[0] == -2 && old[1] == 1 && value_at(word) == 7);
}

static void collectives_and_teams_work(void) {
  int64_t* words = zeros(4);
  const int64_t ours = 3 + me;
  OK(anyshmem_copy("fill", words, &ours, sizeof ours));
  OK(anyshmem_exchange("gather", ANYSHMEM_WORLD, ANYSHMEM_FCOLLECT, words + 1, words, 8, 0, HOST));
  OK(anyshmem_reduce("product", ANYSHMEM_WORLD, ANYSHMEM_MULTIPLY, ANYSHMEM_I64, true, words + 3,
                     words + 1, 1, HOST));
  REQUIRE(value_at(words + 1) == 3 && value_at(words + 2) == 4);
  REQUIRE(value_at(words + 3) == ours * ours);

  anyshmem_team last = ANYSHMEM_WORLD;
  OK(anyshmem_split_team("split", ANYSHMEM_WORLD, 1, 1, 1, &last));
  REQUIRE(anyshmem_n_pes("size", last) == (me == 1 ? 1 : -1));
  REQUIRE(anyshmem_translate_pe("translate", last, 0, ANYSHMEM_WORLD) == (me == 1 ? 1 : -1));
  OK(anyshmem_destroy_team("destroy", last));
  REQUIRE(anyshmem_is_symmetric(words, 32) && !anyshmem_is_symmetric(&ours, 8));
  OK(anyshmem_free("free", words));
  REQUIRE(!anyshmem_is_symmetric(words, 32));
}

static void a_bad_call_is_refused_under_its_own_name(void) {
  int64_t* word = zeros(1);
  REFUSED(anyshmem_get("my_get", word, word, 8, 99, HOST), "my_get: ");
  OK(anyshmem_quiet("after_a_refusal", HOST));
  REFUSED(anyshmem_atomic("a", ANYSHMEM_MAX, ANYSHMEM_I64, word, 1, 0, NULL, me, HOST), "op is 7");
  REFUSED(anyshmem_atomic("a", ANYSHMEM_OR, ANYSHMEM_F64, word, 1, 0, NULL, me, HOST), "dtype");
  REFUSED(
      anyshmem_reduce("r", ANYSHMEM_WORLD, ANYSHMEM_XOR, ANYSHMEM_F64, false, word, word, 1, HOST),
      "dtype");
  REFUSED(anyshmem_exchange("e", ANYSHMEM_WORLD, -1, word, word, 8, 0, HOST), "kind is -1");
  REFUSED(anyshmem_wait("w", NULL, true, NULL, HOST), "is null");
  const anyshmem_condition zero = {ANYSHMEM_ONE, ANYSHMEM_U64, word, ANYSHMEM_EQ, 0, 1, 0, 0};
  REFUSED(anyshmem_wait("w", &zero, false, NULL, 0), "a stream can only wait");
  REQUIRE(value_at(word) == 0 && !anyshmem_job_has_failed());
  anyshmem_clear_error();
  REQUIRE(anyshmem_last_error() == NULL);
}

static bool always(void) { return true; }

static void a_hook_interrupts_a_wait(void) {
  const anyshmem_condition never = {ANYSHMEM_ALL, ANYSHMEM_I64, zeros(1), ANYSHMEM_LT, 0, 1, 0, 0};
  OK(anyshmem_set_hooks("load", ANYSHMEM_VERSION, always, NULL));
  REFUSED(anyshmem_wait("hang", &never, true, NULL, HOST), "hang: interrupted");
  OK(anyshmem_set_hooks("load", ANYSHMEM_VERSION, NULL, NULL));
}

static void a_lease_keeps_the_heap_past_finalize(void) {
  int64_t* word = zeros(1);
  anyshmem_lease lease = 0;
  int gpu = 0;
  bool in_host_memory = false;
  OK(anyshmem_lease_heap("lease", &lease, &gpu, &in_host_memory));
  OK(anyshmem_atomic("set", ANYSHMEM_SET, ANYSHMEM_I64, word, 9, 0, NULL, other, HOST));
  OK(anyshmem_finalize("stop"));
  REQUIRE(in_host_memory ? *word == 9 : gpu >= 0);
  anyshmem_end_lease(lease);
}

int main(void) {
  another_version_is_refused_with_both_named();
  REFUSED(anyshmem_module_init("early", NULL), "early: there is no job");
  const anyshmem_init_options options = {.version = ANYSHMEM_VERSION};
  OK(anyshmem_init("start", &options));
  REQUIRE(anyshmem_n_pes("n_pes", ANYSHMEM_WORLD) == 2);
  me = anyshmem_my_pe("my_pe", ANYSHMEM_WORLD);
  other = 1 - me;
  a_signal_follows_its_data(HOST);
  a_signal_follows_its_data(0);
  atomics_touch_only_their_own_width();
  collectives_and_teams_work();
  a_bad_call_is_refused_under_its_own_name();
  OK(anyshmem_module_init("no_module", NULL));
  a_hook_interrupts_a_wait();
  a_lease_keeps_the_heap_past_finalize();
  return 0;
}
