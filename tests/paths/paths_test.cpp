// What must hold of the paths on any machine, and how cores are counted.
#include "topology/paths.hpp"

#include <gtest/gtest.h>

#include <array>
#include <random>

#include "topology/cores.hpp"

namespace anyshmem::detail {
namespace {

using Findings = std::vector<std::vector<Finding>>;

/// Up to 9 PEs on random GPUs, whose links may differ by direction.
struct RandomMachine {
  explicit RandomMachine(std::mt19937& random) : gpu_of(1 + random() % 9) {
    constexpr std::array kLinks{Finding::kNativeAtomics, Finding::kNoPeerAccess,
                                Finding::kNoAtomics, Finding::kHiddenButMapped,
                                Finding::kMappingFailed};
    const std::size_t kinds = 1 + random() % kLinks.size();
    for (std::size_t& gpu : gpu_of) gpu = random() % gpu_of.size();
    for (std::size_t from = 0; from < gpu_of.size(); ++from) {
      std::vector<Finding>& row = findings.emplace_back();
      for (std::size_t to = 0; to < gpu_of.size(); ++to) {
        row.push_back(from == to ? Finding::kSelf
                      : gpu_of[from] == gpu_of[to]
                          ? Finding::kSameGpu
                          : kLinks.at(random() % 3 == 0 ? random() % kinds : 0));
      }
    }
  }

  [[nodiscard]] bool can_map(int from, int to) const {
    return findings[from][to] != Finding::kNoPeerAccess &&
           findings[from][to] != Finding::kMappingFailed;
  }
  [[nodiscard]] bool has_atomics(int from, int to) const {
    return gpu_of[from] == gpu_of[to] || findings[from][to] == Finding::kNativeAtomics;
  }

  std::vector<std::size_t> gpu_of;
  Findings findings;
};

template <class Check>
void for_random_machines(Check check) {
  std::mt19937 random(12);
  for (int trial = 0; trial < 500; ++trial) {
    const RandomMachine machine(random);
    const MachinePaths paths(machine.findings);
    for (int from = 0; from < paths.size(); ++from) {
      for (int to = 0; to < paths.size(); ++to) {
        SCOPED_TRACE(testing::Message() << "trial " << trial << ", " << from << " to " << to);
        check(machine, paths, from, to);
      }
    }
  }
}

TEST(Paths, EveryPairThatCanMapDoes) {
  for_random_machines([](const RandomMachine& machine, const MachinePaths& paths, int a, int b) {
    EXPECT_EQ(paths.path(a, b) != Path::kProxy, machine.can_map(a, b) && machine.can_map(b, a));
  });
}

TEST(Paths, AtomicsGoToTheOwnerJustWhereSomeLinkToItLacksThem) {
  for_random_machines(
      [](const RandomMachine& machine, const MachinePaths& paths, int from, int to) {
        if (paths.path(from, to) == Path::kProxy) return;
        bool any_lacks = false;
        for (int other = 0; other < paths.size(); ++other) {
          any_lacks = any_lacks || (paths.maps(other, to) && !machine.has_atomics(other, to));
        }
        EXPECT_EQ(paths.path(from, to) == Path::kAtomicsByOwner,
                  any_lacks && machine.gpu_of[from] != machine.gpu_of[to]);
      });
}

TEST(Paths, TheMembersOfANodeAllMapEachOther) {
  for_random_machines(
      [](const RandomMachine& /*machine*/, const MachinePaths& paths, int a, int b) {
        const std::vector<int> nodes = paths.nodes();
        EXPECT_TRUE(nodes[a] != nodes[b] || paths.maps(a, b));
        EXPECT_TRUE(nodes[a] <= a && nodes[nodes[a]] == nodes[a]);
      });
}

TEST(Paths, AChainOfMappingsConnectsItsEnds) {
  constexpr Finding kSelf = Finding::kSelf;
  constexpr Finding kYes = Finding::kNativeAtomics;
  constexpr Finding kNo = Finding::kNoPeerAccess;
  const MachinePaths paths({{kSelf, kYes, kNo, kNo},
                            {kYes, kSelf, kYes, kNo},
                            {kNo, kYes, kSelf, kYes},
                            {kNo, kNo, kNo, kSelf}});
  EXPECT_EQ(paths.nodes(), (std::vector{0, 0, 2, 3}));
  EXPECT_EQ(paths.connected_to(0), (std::vector{0, 1, 2}));
  EXPECT_EQ(paths.reason(2, 3),
            "in the other direction, the GPUs have no peer access to each other");
}

cpu_set_t cores(int first, int last) {
  cpu_set_t set;
  CPU_ZERO(&set);
  for (int core = first; core <= last; ++core) CPU_SET(core, &set);
  return set;
}

TEST(Cores, TasksBoundToCoresOfTheirOwnAreNotCrowded) {
  const std::vector bound{cores(0, 1), cores(2, 3), cores(4, 5), cores(6, 6)};
  EXPECT_TRUE(has_cores_for(2, bound[0], bound));
  EXPECT_FALSE(has_cores_for(3, bound[0], bound));
  EXPECT_TRUE(has_cores_for(1, bound[3], bound));
  EXPECT_FALSE(has_cores_for(2, bound[3], bound));
}

TEST(Cores, UnboundTasksShareThemAll) {
  const std::vector unbound(3, cores(0, 5));
  EXPECT_TRUE(has_cores_for(2, unbound[0], unbound));
  EXPECT_FALSE(has_cores_for(3, unbound[0], unbound));
  const std::vector lopsided{cores(0, 0), cores(0, 0), cores(1, 15)};
  EXPECT_FALSE(has_cores_for(1, lopsided[0], lopsided));
}

}  // namespace
}  // namespace anyshmem::detail
