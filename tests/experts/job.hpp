// The job, memory and streams of the tests, through the C interface alone.
#pragma once

#include <anyshmem/experts.h>
#include <hip/hip_runtime.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

namespace test {

inline constexpr const char* kCall = "test";

inline int me() { return anyshmem_my_pe(kCall, ANYSHMEM_WORLD); }

/// What a failure is printed with.
inline std::string context;

inline void require(bool holds, const std::string& what, int line = __builtin_LINE()) {
  if (holds) return;
  std::printf("FAILED on PE %d, line %d: %s %s\n", me(), line, what.c_str(), context.c_str());
  std::_Exit(EXIT_FAILURE);
}

inline std::string last_error() {
  const char* text = anyshmem_last_error();
  return text != nullptr ? text : "";
}

inline void ok(int status, int line = __builtin_LINE()) {
  if (status != ANYSHMEM_OK) require(false, last_error(), line);
}

inline void check(hipError_t result, int line = __builtin_LINE()) {
  require(result == hipSuccess, hipGetErrorString(result), line);
}

template <class T>
void require_equal(const std::vector<T>& got, const std::vector<T>& wanted, const char* what,
                   int line = __builtin_LINE()) {
  require(got.size() == wanted.size(), std::string("the size of ") + what, line);
  const auto [ours, theirs] = std::mismatch(got.begin(), got.end(), wanted.begin());
  if (ours == got.end()) return;
  require(false,
          std::string(what) + "[" + std::to_string(ours - got.begin()) + "] is " +
              std::to_string(*ours) + ", not " + std::to_string(*theirs),
          line);
}

/// The stream of all calls and copies.
inline hipStream_t stream() {
  static auto* const kOnly = [] {
    hipStream_t made = nullptr;
    check(hipStreamCreateWithFlags(&made, hipStreamNonBlocking));
    return made;
  }();
  return kOnly;
}
inline anyshmem_stream on_stream() { return reinterpret_cast<anyshmem_stream>(stream()); }
inline void synchronize() { check(hipStreamSynchronize(stream())); }

class Graph {
 public:
  template <class Enqueue>
  explicit Graph(Enqueue enqueue) {
    hipGraph_t graph = nullptr;
    check(hipStreamBeginCapture(stream(), hipStreamCaptureModeThreadLocal));
    enqueue();
    check(hipStreamEndCapture(stream(), &graph));
    check(hipGraphInstantiate(&replay_, graph, nullptr, nullptr, 0));
    check(hipGraphDestroy(graph));
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() { check(hipGraphExecDestroy(replay_)); }

  void launch() const { check(hipGraphLaunch(replay_, stream())); }

 private:
  hipGraphExec_t replay_ = nullptr;
};

/// In the device's memory. An empty one is null.
template <class T>
class Array {
 public:
  explicit Array(const std::vector<T>& values) : size_(values.size()) {
    void* data = nullptr;
    if (size_ != 0) check(hipMalloc(&data, size_ * sizeof(T)));
    data_.reset(data, [](void* block) { check(hipFree(block)); });
    write(values);
  }
  Array(std::size_t size, T value) : Array(std::vector<T>(size, value)) {}

  [[nodiscard]] T* get() const { return static_cast<T*>(data_.get()); }
  void write(const std::vector<T>& values) const { copy(get(), values.data()); }
  void spoil() const {
    if (size_ != 0) check(hipMemsetAsync(get(), 0x55, size_ * sizeof(T), stream()));
  }
  [[nodiscard]] std::vector<T> read() const {
    std::vector<T> values(size_);
    copy(values.data(), get());
    return values;
  }

 private:
  void copy(T* to, const T* from) const {
    if (size_ != 0) check(hipMemcpyAsync(to, from, size_ * sizeof(T), hipMemcpyDefault, stream()));
    synchronize();
  }

  std::size_t size_;
  std::shared_ptr<void> data_;
};

class Exchange {
 public:
  Exchange(anyshmem_team team, const anyshmem_experts_options& options)
      : rank(anyshmem_my_pe(kCall, team)), ranks(anyshmem_n_pes(kCall, team)) {
    ok(anyshmem_experts_create(kCall, team, &options, &id));
    std::size_t bytes = 0;
    anyshmem_experts_facts facts{};
    ok(anyshmem_experts_bytes(kCall, team, &options, &bytes));
    ok(anyshmem_experts_describe(kCall, id, &facts));
    require(bytes == facts.bytes, "the bytes that were foretold");
    std::vector<std::vector<std::int32_t>> nodes(ranks);
    for (int each = 0; each < ranks; ++each) nodes[each] = node_of(each, facts.nodes);
    for (int each = 0; each < ranks; ++each) {
      const auto first = int(std::find(nodes.begin(), nodes.end(), nodes[each]) - nodes.begin());
      leaders.push_back(nodes[each] == nodes[rank] ? -1 : options.mask_after_s != 0 ? each : first);
    }
  }
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() { ok(anyshmem_experts_destroy(kCall, id)); }

  [[nodiscard]] bool is_near(int other) const { return leaders[other] < 0; }

  anyshmem_experts id = 0;
  int rank;
  int ranks;
  std::vector<int> leaders;  ///< For Model::parts.

 private:
  /// The counts by node of one token that goes to that rank.
  [[nodiscard]] std::vector<std::int32_t> node_of(int other, int nodes) const {
    const Array<std::int64_t> choice(1, other);
    const Array<std::int32_t> counts(nodes, -1);
    const anyshmem_layout_args args{ranks,        1,      1, choice.get(), nullptr, nullptr,
                                    counts.get(), nullptr};
    ok(anyshmem_experts_layout(kCall, id, &args, on_stream()));
    return counts.read();
  }
};

}  // namespace test
