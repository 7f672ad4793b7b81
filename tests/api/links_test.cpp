// What large collectives send over the links between GPUs, counted where the cpu device moves it.
#if !defined(__CUDACC__) && !defined(__HIP__)

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string_view>

#include "support/script.hpp"

namespace anyshmem::test {
namespace {

using detail::AccessKind;

constexpr std::size_t kLinkBytes = 2 << 20;  ///< The longer of the two arrays of each call.

/// The accesses of one PE's call.
struct Traffic {
  std::vector<std::uint64_t> loaded = std::vector<std::uint64_t>(pes());  ///< From each peer.
  std::vector<std::uint64_t> stored = std::vector<std::uint64_t>(pes());
  /// The peer to which each wave of each work-group stores first.
  std::map<std::pair<std::uint64_t, unsigned>, int> first_stores;
  /// The peers of the first thread's first loads, as many as there are peers.
  std::vector<int> first_loads;
  std::set<std::uint64_t> loading_groups;  ///< In any memory, the PE's own included.
  std::set<std::uint64_t> storing_groups;
};

/// Watches the accesses to one symmetric array, and tells its copies apart by their addresses.
class TrafficMeter {
 public:
  explicit TrafficMeter(const Array<>& array) : size_(array.size()) {
    for (int pe = 0; pe < pes(); ++pe) copies_.push_back(rocshmem_ptr(array.at(), pe));
  }

  Traffic run(Script& script) {
    static TrafficMeter* meter;
    meter = this;
    traffic_ = {};
    detail::access_observer = [](AccessKind kind, const void* at, std::size_t bytes) {
      if (bytes != 0) meter->count(kind == AccessKind::kStore, at, bytes);
    };
    script.run();
    detail::access_observer = nullptr;
    return traffic_;
  }

 private:
  void count(bool stores, const void* at, std::size_t bytes) {
    const bool in_kernel = detail::cpu::in_kernel();
    const std::uint64_t group = in_kernel ? blockIdx.x : 0;
    const unsigned thread = in_kernel ? threadIdx.x : 0;
    const std::scoped_lock lock(mutex_);
    (stores ? traffic_.storing_groups : traffic_.loading_groups).insert(group);
    const auto holder = std::find_if(copies_.begin(), copies_.end(), [&](const void* copy) {
      return detail::address_of(at) - detail::address_of(copy) < size_;
    });
    const auto pe = static_cast<int>(holder - copies_.begin());
    if (holder == copies_.end() || pe == me_) return;
    (stores ? traffic_.stored : traffic_.loaded)[pe] += bytes;
    if (stores) {
      traffic_.first_stores.try_emplace({group, in_kernel ? thread / warpSize : 0}, pe);
    } else if (group == 0 && thread == 0 && traffic_.first_loads.size() + 1 < copies_.size()) {
      traffic_.first_loads.push_back(pe);
    }
  }

  int me_ = me();
  std::size_t size_;
  std::vector<const void*> copies_;
  std::mutex mutex_;
  Traffic traffic_;
};

struct LargeCall {
  const char* name;
  std::function<void(Script&)> add;
  std::size_t needed;        ///< The bytes that must cross links, over all PEs.
  std::size_t may_load = 0;  ///< Those of them that have nowhere to be stored.
  bool has_stream_form = true;
  int root = -1;
};

std::vector<LargeCall> large_calls(std::uint8_t* dest, std::uint8_t* source) {
  const rocshmem_team_t world = ROCSHMEM_TEAM_WORLD;
  const std::size_t n = pes();
  const std::size_t once = (n - 1) * kLinkBytes;
  const int root = pes() / 2;
  const auto spread = [=](Call call, std::size_t size) {
    return [=](Script& script) { script.collective(call, world, dest, source, size, root); };
  };
  const auto reduce = [=](Call call, void* result, std::size_t size) {
    return [=](Script& script) {
      script.reduce(call, Reduction::kIntSum, world, result, source, size / sizeof(int));
    };
  };
  const auto alltoallv = [=](Script& script) {
    std::vector<std::size_t> table(4 * n, kLinkBytes / n / sizeof(int));
    for (std::size_t pe = 0; pe < n; ++pe) table[n + pe] = table[3 * n + pe] = pe * table[0];
    script.alltoallv(world, dest, source, table);
  };
  return {{"broadcast", spread(Call::kBroadcast, kLinkBytes), once, 0, true, root},
          {"fcollect", spread(Call::kFcollect, kLinkBytes / n), once},
          {"alltoall", spread(Call::kAlltoall, kLinkBytes / n), once},
          {"alltoallv", alltoallv, once, 0, false},
          {"reduce", reduce(Call::kReduce, dest, kLinkBytes), 2 * once},
          {"reduce in place", reduce(Call::kReduce, source, kLinkBytes), 2 * once, once},
          {"reduce-scatter", reduce(Call::kReduceScatter, dest, kLinkBytes / n), once, once}};
}

/// Each PE's values, on every PE.
std::vector<std::vector<std::uint64_t>> from_every_pe(const std::vector<std::uint64_t>& values) {
  const Words published(values);
  std::vector<std::vector<std::uint64_t>> all(pes());
  for (int pe = 0; pe < pes(); ++pe) all[pe] = published.read_from(pe);
  return all;
}

void check_volumes(const LargeCall& call, const Traffic& traffic, const std::string& title) {
  const auto loaded = from_every_pe(traffic.loaded);
  const auto stored = from_every_pe(traffic.stored);
  std::vector<std::uint64_t> in(pes());
  std::vector<std::uint64_t> out(pes());
  std::uint64_t by_loads = 0;
  for (int from = 0; from < pes(); ++from) {
    for (int to = 0; to < pes(); ++to) {
      out[from] += stored[from][to] + loaded[to][from];
      in[to] += stored[from][to] + loaded[to][from];
      by_loads += loaded[to][from];
    }
  }
  const auto busiest = [&](const std::vector<std::uint64_t>& bytes) {
    return static_cast<double>(*std::max_element(bytes.begin(), bytes.end()) * pes()) /
           static_cast<double>(call.needed);
  };
  if (me() != 0) return;
  const std::uint64_t total = std::accumulate(in.begin(), in.end(), std::uint64_t{0});
  std::printf("%-32s %9lu bytes, %9lu by loads; of a fair share, %.3f in and %.3f out\n",
              title.c_str(), total, by_loads, busiest(in), busiest(out));
  EXPECT_GE(total, call.needed) << "some bytes were not counted";
  EXPECT_LE(busiest(in), 1.25);
  EXPECT_LE(busiest(out), 1.25);
  EXPECT_LE(by_loads, call.may_load);
  if (call.root >= 0) {
    EXPECT_LE(out[call.root], 2 * kLinkBytes);
  }
}

void check_order(const LargeCall& call, const Traffic& traffic, Group group) {
  if (call.may_load != 0) {
    const std::set<int> peers(traffic.first_loads.begin(), traffic.first_loads.end());
    EXPECT_EQ(static_cast<int>(peers.size()), pes() - 1) << "peers in a thread's first loads";
  }
  if (call.may_load == call.needed) return;

  const auto first = traffic.first_stores.find({0, 0});
  EXPECT_NE(first, traffic.first_stores.end()) << "the first wave stores to no peer";
  const int own_first = first != traffic.first_stores.end() ? first->second : pes() + me();
  const auto firsts = from_every_pe({static_cast<std::uint64_t>(own_first)});
  for (int pe = 0; pe < me(); ++pe) {
    // A root stores in a phase of its own.
    if (pe == call.root || me() == call.root) continue;
    EXPECT_NE(firsts[pe], firsts[me()]) << "PE " << pe << " starts with the same peer";
  }
  if (call.may_load == 0 && (group.scope == Scope::kWorkGroup || group.scope == Scope::kStream)) {
    std::set<int> at_once;
    for (const auto& [wave, peer] : traffic.first_stores) at_once.insert(peer);
    EXPECT_GE(at_once.size(), 3U) << "peers with which the waves start";
  }
}

// For 8 PEs of one node, with a GPU each.
TEST(Links, CarryEqualSharesByStoresAndInTurn) {
  const Array<> arrays(2 * kLinkBytes);
  TrafficMeter meter(arrays);
  const std::map<std::string, Group> callers{{"host thread", kHost},
                                             {"thread", kThread},
                                             {"wave", full_wave()},
                                             {"work-group", {Scope::kWorkGroup, 256}},
                                             {"stream", kStream}};
  for (const LargeCall& call : large_calls(arrays.at(), arrays.at(kLinkBytes))) {
    for (const auto& [caller, group] : callers) {
      if (group.scope == Scope::kStream && !call.has_stream_form) continue;
      const std::string title = call.name + (", " + caller);
      SCOPED_TRACE(title);
      Script script(group);
      call.add(script);
      const Traffic traffic = meter.run(script);
      check_volumes(call, traffic, title);
      check_order(call, traffic, group);
    }
  }
}

// For any placing of PEs with a GPU each. Among such PEs, only arithmetic is counted as loading.
TEST(Links, AStreamCopiesAndReducesWithManyWorkGroups) {
  const Array<> arrays(2 * kLinkBytes);
  TrafficMeter meter(arrays);
  for (const LargeCall& call : large_calls(arrays.at(), arrays.at(kLinkBytes))) {
    if (!call.has_stream_form) continue;
    Script script(kStream);
    call.add(script);
    const Traffic traffic = meter.run(script);
    // Alone in its node, any member of a broadcast but the root has nothing to copy locally.
    if (call.root < 0 || call.root == me()) {
      EXPECT_GT(traffic.storing_groups.size(), 1U) << call.name;
    }
    if (std::string_view(call.name).find("reduce") == 0) {
      EXPECT_GT(traffic.loading_groups.size(), 1U) << call.name;
    }
  }
}

}  // namespace
}  // namespace anyshmem::test

#endif
