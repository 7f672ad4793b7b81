// The proxied path between two PEs, beside a plain UCX program on the same link and in the same
// run. Every row checks the data that it has moved. docs/ucx.md says how to run it.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "../../examples/common/resources.hpp"
#include "plain.hpp"

namespace {

using namespace rocshmem;
using example::Symmetric;
using Word = std::uint64_t;

#if defined(ANYSHMEM_DEVICE_CUDA) || defined(ANYSHMEM_DEVICE_HIP)
constexpr bool kIsGpu = true;
#else
constexpr bool kIsGpu = false;
#endif

constexpr std::size_t kLargeWords = (16 << 20) / sizeof(Word);
constexpr std::size_t kLargeBytes = kLargeWords * sizeof(Word);
constexpr std::size_t kScattered = kIsGpu ? 1 << 20 : 1 << 16;
constexpr int kSamples = 5;

/// words[0] is the data, words[1] the signal, and words[2] counts data that came after its signal.
__global__ void round_trips(Word* words, Word first, int rounds, int me) {
  for (Word round = first; round < first + rounds; ++round) {
    if (me == 1) rocshmem_ulong_wait_until(&words[1], ROCSHMEM_CMP_EQ, round);
    if (me == 1 && words[0] != round) ++words[2];
    rocshmem_putmem_signal(&words[0], &round, sizeof round, &words[1], round, ROCSHMEM_SIGNAL_SET,
                           1 - me);
    if (me == 0) rocshmem_ulong_wait_until(&words[1], ROCSHMEM_CMP_EQ, round);
    if (me == 0 && words[0] != round) ++words[2];
  }
}

/// The odd factor visits every word once, and no two neighbours in a row.
__global__ void scatter(Word* words, Word base) {
  for (Word i = blockIdx.x * blockDim.x + threadIdx.x; i < kScattered;
       i += gridDim.x * blockDim.x) {
    const Word at = i * 40503 % kScattered;
    rocshmem_ulong_p(&words[at], base + at, 1);
  }
}

std::vector<Word> counting_from(Word base, std::size_t count) {
  std::vector<Word> words(count);
  for (Word& word : words) word = base++;
  return words;
}

void require(bool holds, const char* what) {
  if (!holds) example::fail(std::string("wrong data after ") + what);
}

/// Collective. The median of PE 0's times in seconds, after one run that is not counted.
template <class Run>
double median_time(Run run) {
  std::vector<double> times;
  for (int sample = 0; sample <= kSamples; ++sample) {
    rocshmem_barrier_all();
    const auto start = std::chrono::steady_clock::now();
    run(sample);
    times.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  rocshmem_barrier_all();
  std::sort(times.begin() + 1, times.end());
  return times[1 + kSamples / 2];
}

void print_row(const char* name, const char* unit, double ours, double plain) {
  if (rocshmem_my_pe() != 0) return;
  std::printf("%-32s %10.2f", name, ours);
  plain > 0 ? std::printf(" %10.2f %7.2f", plain, ours / plain)
            : std::printf(" %10s %7s", "-", "-");
  std::printf("  %s\n", unit);
}

class Benchmark {
 public:
  explicit Benchmark(int rounds) : rounds_(rounds) {}

  void round_trip() {
    Symmetric<Word> words(3);
    words.set_bytes(0);
    const double ours = median_time([&](int sample) {
      hipLaunchKernelGGL(round_trips, 1, 1, 0, nullptr, words.get(), Word(sample) * rounds_ + 1,
                         rounds_, me_);
      HIP_CHECK(hipDeviceSynchronize());
    });
    require(words.download()[2] == 0, "a put with a signal");
    const double plain = median_time([&](int) { plain_.ping_pong(me_ == 1, rounds_); });
    print_row("put-with-signal round trip", "us", ours / rounds_ * 1e6, plain / rounds_ * 1e6);
  }

  void scattered_puts() const {
    const Symmetric<Word> words(kScattered);
    const double ours = median_time([&](int sample) {
      if (me_ != 0) return;
      hipLaunchKernelGGL(scatter, kIsGpu ? 32 : 1, kIsGpu ? 256 : 1, 0, nullptr, words.get(),
                         Word(sample));
      HIP_CHECK(hipDeviceSynchronize());
      rocshmem_quiet();
    });
    require(me_ == 0 || words.download() == counting_from(kSamples, kScattered), "scattered puts");
    print_row("scattered 8-byte puts, delivered", "M/s", kScattered / ours / 1e6, 0);
  }

  void large_put() {
    const int rounds = std::max(rounds_ / 200, 1);
    const std::vector<Word> sent = counting_from(7, kLargeWords);
    const auto rate_of = [&](const char* name, auto put) {
      dest_.set_bytes(0);
      const double seconds = median_time(put);
      require(me_ == 0 || dest_.download() == sent, name);
      return kLargeBytes / seconds * rounds / 1e9;
    };
    source_.upload(sent);
    const double ours = rate_of("a large put", [&](int) {
      for (int round = 0; me_ == 0 && round < rounds; ++round) {
        rocshmem_putmem_nbi(dest_.get(), source_.get(), kLargeBytes, 1);
        rocshmem_quiet();
      }
    });
    const double plain = plain_.expose(source_.get(), dest_.get(), kLargeBytes, kIsGpu)
                             ? rate_of("UCX's put", [&](int) { plain_.put(me_ == 1, rounds); })
                             : 0;
    print_row("16 MiB put", "GB/s", ours, plain);
  }

 private:
  /// A length, and then the bytes.
  bench::PlainUcx::Bytes swap(const bench::PlainUcx::Bytes& ours) {
    Word length = ours.size();
    if (length > (letter_.size() - 1) * sizeof(Word)) example::fail("UCX's address is too long");
    rocshmem_putmem(letter_.get(), &length, sizeof length, 1 - me_);
    rocshmem_putmem(letter_.get() + 1, ours.data(), length, 1 - me_);
    rocshmem_barrier_all();
    const std::vector<Word> theirs = letter_.download();
    rocshmem_barrier_all();
    const auto* bytes = reinterpret_cast<const char*>(theirs.data() + 1);
    return {bytes, bytes + theirs[0]};
  }

  int rounds_;
  int me_ = rocshmem_my_pe();
  Symmetric<Word> letter_{8192};
  Symmetric<Word> source_{kLargeWords};
  Symmetric<Word> dest_{kLargeWords};
  bench::PlainUcx plain_{[this](const auto& ours) { return swap(ours); }};
};

}  // namespace

int main(int argc, char** argv) try {
  int rounds = 2000;
  example::Options options("Times two PEs that use the proxy, beside a plain UCX program.");
  options.number("--rounds", rounds, 1, 1 << 24, "round trips in each sample");
  options.parse(argc, argv);
  if (std::getenv("UCX_TLS") == nullptr || std::getenv("UCX_NET_DEVICES") == nullptr) {
    example::fail("set UCX_TLS and UCX_NET_DEVICES, so that both sides take the same link");
  }

  const example::Library library;
  if (rocshmem_n_pes() != 2) example::fail("it takes two PEs");
  if (const Symmetric<Word> word(1); rocshmem_ptr(word.get(), 1 - rocshmem_my_pe()) != nullptr) {
    example::fail("the PEs map each other; set ROCSHMEM_BACKEND=ro");
  }
  Benchmark benchmark(rounds);
  if (rocshmem_my_pe() == 0) std::printf("%-32s %10s %10s %7s\n", "", "anyshmem", "UCX", "ratio");
  benchmark.round_trip();
  benchmark.scattered_puts();
  benchmark.large_put();
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  example::fail(error.what());
}
