// The tests of what both dialects have. calls.cu includes this once for each, with macros that
// spell its names: SHMEM and SHMEMX for a thread, BLOCK for a work-group, and CONSTANT.

static __global__ void signal_and_compare(int* data, uint64_t* signal) {
  BLOCK(int_put_signal)(data + 1, data, 1, signal, 3, CONSTANT(SIGNAL_ADD), next());
  EXPECT(SHMEM(signal_wait_until)(signal, CONSTANT(CMP_GE), 5) == 7);
  EXPECT(SHMEM(uint64_test)(signal, CONSTANT(CMP_LE), 8) == 1);
  EXPECT(SHMEM(uint64_test)(signal, CONSTANT(CMP_LE), 6) == 0);
  EXPECT(SHMEM(uint64_test)(signal, CONSTANT(CMP_GE), 8) == 0);
  EXPECT(data[1] == previous() + 100);
  BLOCK(putmem_signal)(data, data, 0, signal + 1, 3, CONSTANT(SIGNAL_SET), next());
}

inline void signals_and_comparisons_keep_their_meanings() {
  const Array<int> data({me() + 100, 0});
  const Array<uint64_t> signals({4, 4});
  signal_and_compare<<<1, 64>>>(data.at(), signals.at());
  EXPECT(signals.read() == std::vector<uint64_t>{7, 3});
}

/// Each value has been read before, so a cache could still hold its old one.
static __global__ void get_each_turn(int* values, uint64_t* signals) {
  int* mine = values + threadIdx.x;
  for (int turn = 1; turn <= 6; turn += 2) {
    *mine = 100 * turn + me();
    BLOCK(sync_all)();
    EXPECT(SHMEM(int_g)(mine, next()) == 100 * turn + next());
    BLOCK(sync_all)();
    *mine = 100 * (turn + 1) + me();
    BLOCK(putmem_signal)(values, values, 0, signals, turn, CONSTANT(SIGNAL_SET), previous());
    if (threadIdx.x == 0) SHMEM(signal_wait_until)(signals, CONSTANT(CMP_EQ), turn);
    __syncthreads();
    EXPECT(SHMEM(int_g)(mine, next()) == 100 * (turn + 1) + next());
    BLOCK(sync_all)();
  }
}

inline void a_value_is_new_after_a_sync_or_a_signal() {
  const Array<int> values(64);
  const Array<uint64_t> signals(1);
  get_each_turn<<<1, 64>>>(values.at(), signals.at());
  EXPECT(values.read() == std::vector<int>(64, 600 + me()));
}

static __global__ void move_strided(bool puts, short* dest, const short* source, int to, int from,
                                    int n) {
  if (puts) BLOCK(short_iput)(dest, source, to, from, n, next());
  if (!puts) BLOCK(short_iget)(dest, source, to, from, n, previous());
}

inline void strided_calls_follow_the_model() {
  for (int turn = 0; turn < 12; ++turn) {
    const bool puts = turn % 2 == 0;
    const int side = turn / 2 % 3;
    const int n = below(side == 2 && turn >= 6 ? 9000 : 70) + (turn >= 10 ? 4096 : 0);
    const int to = 1 + below(3);
    const int from = 1 + below(3);
    const Array<short> source(numbered<short>(n * from + 1, me()));
    const Array<short> dest(n * to + 1);
    if (side == 0) move_strided<<<1, 96>>>(puts, dest.at(), source.at(), to, from, n);
    if (side == 1 && puts) SHMEM(short_iput)(dest.at(), source.at(), to, from, n, next());
    if (side == 1 && !puts) SHMEM(short_iget)(dest.at(), source.at(), to, from, n, previous());
    if (side == 2 && puts)
      SHMEMX(short_iput_on_stream)(dest.at(), source.at(), to, from, n, next(), nullptr);
    if (side == 2 && !puts)
      SHMEMX(short_iget_on_stream)(dest.at(), source.at(), to, from, n, previous(), nullptr);
    SHMEMX(quiet_on_stream)(nullptr);

    const std::vector<short> theirs = numbered<short>(n * from + 1, previous());
    std::vector<short> expected(n * to + 1);
    for (int i = 0; i < n; ++i) expected[i * to] = theirs[i * from];
    EXPECT(dest.read() == expected);
  }
}

static __global__ void add_floats(float* sum, double* tickets, int* taken) {
  for (int pe = 0; pe < pes(); ++pe) SHMEMX(float_atomic_add)(sum, 0.25F, pe);
  SHMEM(int_atomic_inc)(taken + int(2 * SHMEMX(double_atomic_fetch_add)(tickets, 0.5, 0)), 0);
  SHMEM(quiet)();
}

/// The host adds while the kernels do, and no two callers draw the same old value.
inline void floats_add_atomically() {
  constexpr int kThreads = 64;
  const Array<float> sum(1);
  const Array<double> tickets(1);
  const Array<int> taken(kThreads * pes());
  add_floats<<<2, kThreads / 2>>>(sum.at(), tickets.at(), taken.at());
  SHMEMX(float_atomic_add)(sum.at(), -3.0F, next());
  EXPECT(sum.read()[0] == 0.25F * kThreads * pes() - 3);
  EXPECT(taken.read() == std::vector<int>(kThreads * pes(), me() == 0 ? 1 : 0));
}

static __global__ void meet_all_groups(int* arrived, int* groups) {
  if (threadIdx.x != 0) return;
  *groups = int(gridDim.x);
  SHMEM(int_atomic_inc)(arrived, next());
  SHMEM(int_wait_until)(arrived, CONSTANT(CMP_EQ), int(gridDim.x));
}

inline void a_collective_launch_is_all_resident() {
  const Array<int> counts(2);
  int* pointers[] = {counts.at(0), counts.at(1)};
  void* args[] = {&pointers[0], &pointers[1]};
  const auto* kernel = reinterpret_cast<const void*>(meet_all_groups);
  int most = 0;
  EXPECT(SHMEMX(collective_launch_query_gridsize)(kernel, 256, args, 0, &most) == 0 && most > 0);
  EXPECT(SHMEMX(collective_launch)(kernel, dim3(0, 0, 0), 256, args, 0, nullptr) == 0);
  EXPECT(counts.read() == std::vector<int>{most, most});
}

inline void run_all() {
  signals_and_comparisons_keep_their_meanings();
  a_value_is_new_after_a_sync_or_a_signal();
  strided_calls_follow_the_model();
  floats_add_atomically();
  a_collective_launch_is_all_resident();
}
