#include "bootstrap/node.hpp"

#include <gtest/gtest.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <cstdlib>
#include <latch>
#include <list>
#include <mutex>
#include <random>
#include <set>

#include "bootstrap/socket.hpp"
#include "job.hpp"

namespace anyshmem::detail {
namespace {

using Lines = std::vector<std::string>;

/// Writes down what a Node reports.
class Diary {
 public:
  NodeEvents events() {
    return {[this](int pe) { add(concat(pe, " died")); },
            [this](int pe, const std::string& text) { add(concat(pe, " failed: ", text)); },
            [this](int pe, int status) { add(concat(pe, " exits ", status)); },
            [this](int pe) { add(concat(pe, " left")); }};
  }

  Lines wait_for(std::size_t count) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, kPatience, [&] { return lines_.size() >= count; });
    return lines_;
  }

 private:
  void add(const std::string& line) {
    const std::scoped_lock lock(mutex_);
    lines_.push_back(line);
    changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  Lines lines_;
};

struct Pe {
  Pe(const JobId& id, int rank, int size, NodeEvents events = {}, Seconds timeout = kPatience)
      : bootstrap(bootstrap_by_id(id, rank, size, kPatience)),
        node(*bootstrap, std::move(events), timeout) {}

  std::unique_ptr<Bootstrap> bootstrap;
  Node node;
};

void swap_files_with_everyone(Pe& pe) {
  const int rank = pe.bootstrap->rank();
  {
    const Descriptor file(::memfd_create("test", MFD_CLOEXEC));
    ASSERT_EQ(::write(file.get(), &rank, sizeof rank), static_cast<ssize_t>(sizeof rank));
    pe.node.offer(7, file.get(), std::vector(Node::kMaxHandleBytes, static_cast<std::byte>(rank)));
  }
  for (const int peer : pe.node.local_pes()) {
    if (peer == rank) continue;
    const IpcHandle handle = pe.node.fetch(peer, 7);
    int content = -1;
    EXPECT_EQ(::pread(handle.fd.get(), &content, sizeof content, 0),
              static_cast<ssize_t>(sizeof content));
    EXPECT_EQ(content, peer);
    EXPECT_TRUE(handle.bytes == std::vector(Node::kMaxHandleBytes, static_cast<std::byte>(peer)));
  }
  pe.bootstrap->barrier();
}

TEST(Node, SixtyFourProcessesShareFilesWithinTheUsualLimit) {
  const JobId id = make_job_id();
  std::list<Process> processes;
  for (int rank = 0; rank < 64; ++rank) {
    processes.emplace_back([&] {
      const rlimit usual{1024, 1024};
      ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &usual), 0);
      Pe pe(id, rank, 64);
      EXPECT_EQ(pe.node.local_pes().size(), 64U);
      swap_files_with_everyone(pe);
    });
  }
  for (Process& process : processes) EXPECT_EQ(process.wait(), 0);
}

TEST(Node, ManyCyclesLeaveNoDescriptor) {
  const JobId id = make_job_id();
  const auto before = open_descriptors();
  for (const int size : {1, 3}) {
    run_threads(size, [&](int rank) {
      for (int cycle = 0; cycle < 50; ++cycle) {
        Pe pe(id, rank, size);
        swap_files_with_everyone(pe);
      }
    });
  }
  EXPECT_EQ(open_descriptors(), before);
}

TEST(Node, AFetchOfAWithdrawnKeyRunsOutAndSpoilsNoLaterOne) {
  const JobId id = make_job_id();
  run_threads(2, [&](int rank) {
    Pe pe(id, rank, 2, {}, Seconds(1));
    pe.node.offer(1, -1, bytes_of('a'));
    pe.node.withdraw(1);
    pe.bootstrap->barrier();
    EXPECT_PRED_FORMAT2(testing::IsSubstring, concat("lost: PE ", 1 - rank, " did not share"),
                        error_of([&] { pe.node.fetch(1 - rank, 1); }));
    pe.bootstrap->barrier();
    pe.node.offer(1, -1, bytes_of('a'));
    pe.node.offer(2, -1, bytes_of('b'));
    pe.bootstrap->barrier();
    const IpcHandle handle = pe.node.fetch(1 - rank, 2);
    EXPECT_FALSE(handle.fd);
    EXPECT_TRUE(handle.bytes == std::vector{std::byte{'b'}});
    pe.bootstrap->barrier();
  });
}

TEST(Node, EachWayToEndIsReportedOnce) {
  const JobId id = make_job_id();
  run_threads(5, [&](int rank) {
    Diary diary;
    Pe pe(id, rank, 5, diary.events());
    if (rank == 1) pe.node.announce_failure("out of luck");
    if (rank == 2) pe.node.announce_exit(-3);
    if (rank == 3) pe.node.say_goodbye();
    if (rank != 0) return;
    for (int peer = 1; peer < 5; ++peer) EXPECT_THROW(pe.node.fetch(peer, 0), PeerLost);
    const Lines lines = diary.wait_for(4);
    EXPECT_EQ(
        std::multiset(lines.begin(), lines.end()),
        (std::multiset<std::string>{"1 failed: out of luck", "2 exits -3", "3 left", "4 died"}));
  });
}

TEST(Node, AFetchDoesNotWaitForAnOfferThatAFailureHasStopped) {
  const JobId id = make_job_id();
  std::latch fetched(1);
  run_threads(3, [&](int rank) {
    Pe pe(id, rank, 3);
    if (rank == 1) fetched.wait();
    if (rank != 0) return;
    EXPECT_EQ(error_of([&] { pe.node.fetch(1, 0); }),
              "lost: PE 1 cannot share its memory, because PE 2 died or failed");
    fetched.count_down();
  });
}

/// Comes late to the links, with a wrong address for the last PE.
class Misinformed final : public Bootstrap {
 public:
  explicit Misinformed(Bootstrap& real) : real_(real) {}
  [[nodiscard]] int rank() const override { return real_.rank(); }
  [[nodiscard]] int size() const override { return real_.size(); }
  void allgather(const void* mine, void* all, std::size_t bytes, Patience patience) override {
    real_.allgather(mine, all, bytes, patience);
    static_cast<std::uint8_t*>(all)[(size() - 1) * bytes + sizeof(std::uint64_t)] ^= 1;
    std::this_thread::sleep_for(Seconds(0.5));
  }

 private:
  Bootstrap& real_;
};

TEST(Node, APeThatCannotMakeAllItsLinksTellsThoseWhoCould) {
  const JobId id = make_job_id();
  run_threads(3, [&](int rank) {
    const auto bootstrap = bootstrap_by_id(id, rank, 3, kPatience);
    if (rank == 0) {
      Diary diary;
      const Node node(*bootstrap, diary.events(), kPatience);
      const Lines lines = diary.wait_for(2);
      EXPECT_EQ(std::ranges::count(lines, "1 failed: PE 2 died or left during init"), 1);
      return;
    }
    Misinformed misinformed(*bootstrap);
    Bootstrap& used = rank == 1 ? misinformed : *bootstrap;
    EXPECT_NE(error_of([&] { const Node node(used, {}, kPatience); }), "");
  });
}

TEST(Node, AStalledFetchReportsItselfAndGoesOn) {
  const JobId id = make_job_id();
  OneStall stall;
  run_threads(2, [&](int rank) {
    const auto bootstrap = bootstrap_by_id(id, rank, 2, kPatience);
    Node node(*bootstrap, {}, kPatience, rank == 0 ? stall.after(0.4) : StallReport{});
    if (rank == 0) {
      node.fetch(1, 7);
    } else {
      EXPECT_EQ(stall.await(), "still waiting after 0.4 s for PE 1 to share its memory");
      node.offer(7, -1);
    }
    bootstrap->barrier();
  });
}

TEST(Node, ANetworkNamespaceIsAnotherMachine) {
  bool permitted = false;
  std::jthread([&] { permitted = ::unshare(CLONE_NEWNET) == 0; }).join();
  if (!permitted) GTEST_SKIP() << "cannot make a network namespace";
  const JobId id = make_job_id();
  run_threads(3, [&](int rank) {
    const auto bootstrap = bootstrap_by_id(id, rank, 3, kPatience);
    ASSERT_EQ(rank == 1 ? ::unshare(CLONE_NEWNET) : 0, 0);
    Node node(*bootstrap, {}, kPatience);
    EXPECT_EQ((std::vector{node.machine_of(0), node.machine_of(1), node.machine_of(2)}),
              (std::vector{0, 1, 0}));
    EXPECT_EQ(node.local_pes(), rank == 1 ? std::vector{1} : (std::vector{0, 2}));
    EXPECT_EQ(error_of([&] { node.fetch(3, 0); }), "PE 3 is no peer on this machine");
  });
}

TEST(Death, IsSeenThoughThePeLeavesAChild) {
  const JobId id = make_job_id();
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe(ends.data()), 0);
  const Descriptor test_over(ends[0]);
  Descriptor test_running(ends[1]);
  Process victim([&] {
    test_running = {};
    Pe pe(id, 1, 2);
    if (char byte = 0; ::fork() == 0) ::_exit(static_cast<int>(::read(test_over.get(), &byte, 1)));
    ::raise(SIGKILL);
  });
  Diary diary;
  const Pe pe(id, 0, 2, diary.events());
  EXPECT_EQ(diary.wait_for(1), Lines{"1 died"});
}

TEST(Death, OfAForkedChildIsNotThatOfItsParent) {
  const JobId id = make_job_id();
  Process parent([&] {
    auto pe = std::make_unique<Pe>(id, 1, 2);
    Process child([&] {
      pe->node.announce_failure("only the child");
      pe.reset();
    });
    EXPECT_EQ(child.wait(), 0);
    swap_files_with_everyone(*pe);
    pe->node.say_goodbye();
  });
  Diary diary;
  Pe pe(id, 0, 2, diary.events());
  swap_files_with_everyone(pe);
  EXPECT_EQ(diary.wait_for(1), Lines{"1 left"});
  EXPECT_EQ(parent.wait(), 0);
}

TEST(Death, IsBlamedOnTheFirstThoughTheOthersFollowAtOnce) {
  constexpr int kSize = 6;
  for (int victim = 0; victim < kSize; ++victim) {
    const JobId id = make_job_id();
    std::list<Process> processes;
    for (int rank = 0; rank < kSize; ++rank) {
      processes.emplace_back([&] {
        const Pe pe(id, rank, kSize, {.died = [&](int dead) { ::_exit(dead == victim ? 0 : 2); }});
        if (rank != victim) std::this_thread::sleep_for(kPatience);
        ::_exit(rank == victim ? 0 : 3);
      });
    }
    for (Process& process : processes) EXPECT_EQ(process.wait(), 0) << "victim " << victim;
  }
}

TEST(Death, AtARandomMomentOfRepeatedInitsHangsNobody) {
  std::mt19937 random(1);
  for (int round = 0; round < 6; ++round) {
    const JobId id = make_job_id();
    std::list<Process> processes;
    for (int rank = 0; rank < 3; ++rank) {
      processes.emplace_back([&] {
        const std::string error = error_of([&] {
          while (true) {
            const auto bootstrap = bootstrap_by_id(id, rank, 3, Seconds(0.3));
            const Node node(*bootstrap, {}, kPatience);
            bootstrap->barrier();
          }
        });
        EXPECT_TRUE(error.starts_with("lost: ")) << error;
      });
    }
    std::this_thread::sleep_for(std::chrono::microseconds(5000 + (random() % 5000)));
    processes.pop_back();
    for (Process& process : processes) EXPECT_EQ(process.wait(), 0) << "round " << round;
  }
}

}  // namespace
}  // namespace anyshmem::detail
