// The choice of a hang's root, against a model that works from the transitive closure.
#include "monitor/root_cause.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>
#include <set>

namespace anyshmem::detail {
namespace {

using Job = std::vector<PeStatus>;

Job random_job(std::mt19937& random) {
  const auto one_in = [&](unsigned n) { return random() % n == 0; };
  Job job(1 + random() % 9);
  const unsigned sparseness = 1 + random() % (4 * job.size());
  const unsigned alone = 1 + random() % 6;
  for (PeStatus& pe : job) {
    if (one_in(60)) continue;
    pe = {true, one_in(60), one_in(alone) ? 1 + random() % 4 : 0};
    for (int other = 0; other < int(job.size()); ++other) {
      // Two waits of a PE may name the same other.
      if (one_in(sparseness)) pe.awaited.insert(pe.awaited.end(), 1 + random() % 2, other);
    }
    std::ranges::shuffle(pe.awaited, random);
  }
  return job;
}

class Model {
 public:
  explicit Model(const Job& job) : job_(job) {}

  template <class Holds>
  [[nodiscard]] std::vector<int> those(Holds holds) const {
    std::vector<int> pes;
    for (int pe = 0; pe < int(job_.size()); ++pe) {
      if (holds(pe)) pes.push_back(pe);
    }
    return pes;
  }

  [[nodiscard]] bool names(int pe, int other) const {
    return std::ranges::count(job_[pe].awaited, other) != 0;
  }
  [[nodiscard]] bool is_named(int pe) const {
    return !those([&](int other) { return names(other, pe); }).empty();
  }
  [[nodiscard]] bool is_free(int pe) const {
    return job_[pe].alone_ns == 0 && job_[pe].awaited.empty();
  }
  [[nodiscard]] bool reaches_itself(int pe) const {
    std::set<int> reached(job_[pe].awaited.begin(), job_[pe].awaited.end());
    for (std::size_t step = 0; step < job_.size(); ++step) {
      for (const int other : std::set(reached)) {
        reached.insert(job_[other].awaited.begin(), job_[other].awaited.end());
      }
    }
    return reached.contains(pe);
  }

  /// Who qualifies for each kind of root.
  [[nodiscard]] std::array<std::vector<int>, Root::kNone> candidates() const {
    return {those([&](int pe) { return job_[pe].has_failed; }),
            those([&](int pe) { return !job_[pe].has_answered; }),
            those([&](int pe) { return reaches_itself(pe); }),
            those([&](int pe) { return is_free(pe) && is_named(pe); }),
            those([&](int pe) { return job_[pe].alone_ns != 0; })};
  }

 private:
  const Job& job_;
};

void expect_cycle(const Model& model, const std::vector<int>& pes) {
  ASSERT_FALSE(pes.empty());
  EXPECT_EQ(std::set(pes.begin(), pes.end()).size(), pes.size());
  EXPECT_EQ(pes.front(), std::ranges::min(pes));
  for (std::size_t i = 0; i < pes.size(); ++i) {
    EXPECT_TRUE(model.names(pes[i], pes[(i + 1) % pes.size()]));
  }
}

void expect_waiter(const Job& job, const Root& root) {
  const Model model(job);
  const std::vector<int> alone = model.candidates()[Root::kWait];
  ASSERT_GE(root.waiter, 0);
  if (alone.empty()) {
    EXPECT_TRUE(model.names(root.waiter, root.pes.front()));
    return;
  }
  EXPECT_NE(job[root.waiter].alone_ns, 0U);
  for (const int other : alone) {
    if (model.is_named(other) == model.is_named(root.waiter)) {
      EXPECT_GE(job[root.waiter].alone_ns, job[other].alone_ns);
    } else {
      EXPECT_TRUE(model.is_named(root.waiter));
    }
  }
}

TEST(Root, AgreesWithTheModelOnRandomJobs) {
  std::array<int, Root::kNone + 1> met{};
  for (unsigned seed = 0; seed < 5000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Job job = random_job(random);
    const Model model(job);
    const auto candidates = model.candidates();
    const auto kind = std::ranges::find_if_not(candidates, &std::vector<int>::empty);

    const Root root = find_root(job);
    ASSERT_EQ(root.kind, kind - candidates.begin());
    ++met[root.kind];
    if (root.kind == Root::kCycle) {
      expect_cycle(model, root.pes);
    } else if (root.kind != Root::kNone) {
      EXPECT_EQ(root.pes, *kind);
    }
    if (root.kind == Root::kAbsence || root.kind == Root::kWait) expect_waiter(job, root);
    if (root.kind == Root::kWait) {
      EXPECT_EQ(root.free, model.those([&](int pe) { return model.is_free(pe); }));
    }
  }
  for (const int times : met) EXPECT_GT(times, 50);
}

TEST(Root, FollowsTheLongestChainAndCycle) {
  Job job(65536, {true});
  for (int pe = 1; pe < int(job.size()); ++pe) job[pe].awaited = {pe - 1};
  EXPECT_EQ(find_root(job).pes, std::vector{0});
  job[0].awaited = {int(job.size()) - 1};
  EXPECT_EQ(find_root(job).pes.size(), job.size());
}

}  // namespace
}  // namespace anyshmem::detail
