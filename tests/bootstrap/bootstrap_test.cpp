#include "bootstrap/bootstrap.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <latch>
#include <locale>

#include "bootstrap/address.hpp"
#include "bootstrap/root.hpp"
#include "bootstrap/socket.hpp"
#include "bootstrap/wire.hpp"
#include "job.hpp"
#include "util/version.hpp"

namespace anyshmem::detail {
namespace {

using testing::IsSubstring;

std::unique_ptr<Bootstrap> join(const JobId& id, int rank, int size) {
  return bootstrap_by_id(id, rank, size, kPatience);
}

void expect_working(Bootstrap& bootstrap, int salt = 0) {
  const std::vector<int> all = bootstrap.allgather(bootstrap.rank() + salt);
  for (int pe = 0; pe < bootstrap.size(); ++pe) EXPECT_EQ(all.at(pe), pe + salt);
}

Socket dial(const JobId& id) {
  return Socket::connect(decode_unique_id(id).address(), SOCK_STREAM, deadline_after(kPatience))
      .first;
}

TEST(Bootstrap, GathersAnySizeLocallyAndOverTcp) {
  for (const char* interface : {"", "lo", "127.0.0.1"}) {
    for (const int size : {1, 2, 7}) {
      const JobId id = make_job_id(interface);
      run_threads(size, [&](int rank) {
        const auto bootstrap = join(id, rank, size);
        for (const std::size_t bytes : {0, 1, 16, 300'001}) {
          const std::string mine(bytes, static_cast<char>('a' + rank));
          std::string all(bytes * size, ' ');
          bootstrap->allgather(mine.data(), all.data(), bytes);
          std::string expected;
          for (int pe = 0; pe < size; ++pe) expected.append(bytes, static_cast<char>('a' + pe));
          EXPECT_TRUE(all == expected) << size << " PEs, " << bytes << " bytes";
        }
      });
    }
  }
}

TEST(Bootstrap, TwoJobsInitAgainAndAgainSideBySide) {
  const std::array jobs{new_local_job_id(), new_local_job_id()};
  run_threads(6, [&](int index) {
    const Launch launch{Launcher::kAnyshmemRun, index % 3, 3, index % 3, 3, jobs.at(index / 3)};
    for (int cycle = 0; cycle < 50; ++cycle) {
      expect_working(*bootstrap_by_launcher(launch, kPatience), (cycle * 100) + (index / 3 * 10));
    }
  });
}

TEST(Bootstrap, AProgramsLocaleChangesNeitherItsMachineNorTheMessages) {
  struct Grouping : std::numpunct<char> {
    [[nodiscard]] std::string do_grouping() const override { return "\3"; }
  };
  const JobId id = make_job_id();
  const std::locale before = std::locale::global({std::locale(), new Grouping});
  run_threads(2, [&](int rank) { expect_working(*join(id, rank, 2)); });
  EXPECT_EQ(error_of([&] { join(id, 1234, 2); }), "rank 1234 is outside a job of 2 PEs");
  std::locale::global(before);
}

TEST(Bootstrap, NamesThePesThatNeverArrive) {
  const JobId id = make_job_id();
  run_threads(
      2, [&](int index) { bootstrap_by_id(id, 1 + (2 * index), 4, Seconds(1)); },
      "lost: PE 0, PE 2 did not arrive at init within 1 s");
}

TEST(Bootstrap, NamesAPeThatStallsOrLeavesBetweenSteps) {
  const JobId id = make_job_id();
  std::latch reported(1);
  run_threads(2, [&](int rank) {
    const auto bootstrap = bootstrap_by_id(id, rank, 2, Seconds(1));
    if (rank == 1) return reported.wait();
    EXPECT_PRED_FORMAT2(IsSubstring, "lost: PE 1 did not reach the next step",
                        error_of([&] { bootstrap->barrier(); }));
    reported.count_down();
  });
  run_threads(3, [&](int rank) {
    const auto bootstrap = join(id, rank, 3);
    if (rank == 2) return;
    EXPECT_EQ(error_of([&] { bootstrap->barrier(); }), "lost: PE 2 died or left during init");
  });
}

TEST(Bootstrap, OnePeReportsEachStalledStepAndTheJobGoesOn) {
  for (const char* interface : {"", "lo"}) {
    const JobId id = make_job_id(interface);
    std::array<OneStall, 2> steps;
    run_threads(3, [&](int rank) {
      int step = 0;
      const auto say = [&](const std::string& text) { steps.at(step).after(0).say(text); };
      if (rank == 2) {
        EXPECT_PRED_FORMAT2(IsSubstring, "not arrived at init", steps[0].await());
      }
      const auto bootstrap = bootstrap_by_id(id, rank, 3, kPatience, {Seconds(0.2), say});
      step = 1;
      if (rank == 1) {
        EXPECT_PRED_FORMAT2(IsSubstring, "PE 1, ", steps[1].await());
      }
      expect_working(*bootstrap);
    });
  }
}

TEST(Bootstrap, ARootThatHasStoppedIsReported) {
  const JobId id = make_job_id();
  Socket listener = Socket::listen(decode_unique_id(id).address(), SOCK_STREAM);
  OneStall stall;
  const std::jthread observer([&] {
    EXPECT_EQ(stall.await(),
              "still waiting after 0.01 s for an answer from the first PE to arrive");
    listener = {};
  });
  EXPECT_PRED_FORMAT2(IsSubstring, "died or left",
                      error_of([&] { bootstrap_by_id(id, 0, 2, kPatience, stall.after(0.01)); }));
}

TEST(Bootstrap, NamesWhatThePesDisagreeOn) {
  const JobId id = make_job_id();
  run_threads(
      2, [&](int /*index*/) { join(id, 1, 2); }, "two processes claim to be PE 1");
  run_threads(
      2, [&](int rank) { join(id, rank, 2 + rank); }, "PE 1 says 3");
  run_threads(
      2,
      [&](int rank) {
        std::array<char, 8> bytes{};
        join(id, rank, 2)->allgather(bytes.data(), bytes.data(), 1 + rank);
      },
      "PE 0 sent 1 bytes, PE 1 sent 2");
}

TEST(Bootstrap, EveryPeNamesAPeerOfAnotherVersion) {
  const auto run = [](const VersionRecord& odd, const std::string& cause) {
    for (const char* interface : {"", "lo"}) {
      const JobId id = make_job_id(interface);
      run_threads(3, [&](int rank) {
        const auto bootstrap = join(id, rank, 3);
        if (rank == 1) return static_cast<void>(bootstrap->allgather(odd));
        const std::string error = error_of([&] { require_one_version(*bootstrap); });
        EXPECT_EQ(error.substr(0, error.find(", but this library is " + release_name(kVersion))),
                  cause);
      });
    }
  };
  run({.version = {7, 3, 1, 9}}, "PE 1 was built with anyshmem 7.3.1 (ABI 9)");
  run({.mark = machine_fingerprint()}, "PE 1 was built with anyshmem 0.1");
  VersionRecord patched;
  ++patched.version.patch_number;
  run(patched, "");
}

// With these, anyshmem-run starts programs of release 0.1, and their PEs reach the first allgather.
static_assert(kProtocol == 0x414e5902 && sizeof(UniqueIdData) == 128 && sizeof(Hello) == 52 &&
              sizeof(Frame) == 16);

TEST(Bootstrap, RefusesBadArgumentsAtOnce) {
  const JobId id = make_job_id();
  EXPECT_EQ(error_of([&] { join(id, 2, 2); }), "rank 2 is outside a job of 2 PEs");
  EXPECT_EQ(error_of([&] { join(id, 0, 0); }), "a job has from 1 to 65536 PEs, not 0");
  EXPECT_PRED_FORMAT2(IsSubstring, "did not come from", error_of([] { join({}, 0, 2); }));
  for (std::size_t i = 0; i < id.size(); ++i) {
    JobId damaged = id;
    damaged.at(i) ^= 1;
    EXPECT_PRED_FORMAT2(IsSubstring, "the unique id", error_of([&] { join(damaged, 0, 2); }));
  }
  UniqueIdData foreign = decode_unique_id(id);
  ++foreign.machine;
  EXPECT_PRED_FORMAT2(IsSubstring, "set ANYSHMEM_INTERFACE",
                      error_of([&] { join(encode_unique_id(foreign), 0, 2); }));
  EXPECT_PRED_FORMAT2(IsSubstring, "lo (127.0.0.1)", error_of([] { make_job_id("no-such"); }));
}

TEST(Address, AnInterfaceIsChosenFromAList) {
  const std::string loopback = Address::of_interface("lo").text();
  for (const char* list : {"no-such,lo", "=no-such, lo"}) {
    EXPECT_EQ(Address::of_interface(list).text(), loopback) << list;
  }
  for (const char* list : {"=l", ",", "no-such,nor-this"}) {
    EXPECT_THROW(Address::of_interface(list), Error) << list;
  }
}

TEST(Address, AnUnknownInterfaceNamesEverySettingThatChoosesOne) {
  const std::string message = error_of([] { Address::of_interface("no-such"); });
  for (const char* setting : {"ANYSHMEM_INTERFACE", "ROCSHMEM_BOOTSTRAP", "NVSHMEM_BOOTSTRAP"}) {
    EXPECT_PRED_FORMAT2(IsSubstring, setting, message);
  }
}

TEST(Access, NothingListensBeforeThePesComeOrAfterTheyHaveConnected) {
  EXPECT_FALSE(dial(make_job_id()));
  for (const char* interface : {"", "lo"}) {
    const JobId id = make_job_id(interface);
    run_threads(2, [&](int rank) {
      const auto bootstrap = join(id, rank, 2);
      if (rank == 0) {
        EXPECT_FALSE(dial(id));
      }
      bootstrap->barrier();
    });
  }
}

TEST(Access, UnknownConnectionsNeitherJoinNorStallInit) {
  for (const char* interface : {"", "lo"}) {
    const JobId id = make_job_id(interface);
    const UniqueIdData id_data = decode_unique_id(id);
    std::optional<BootstrapRoot> root;
    if (id_data.tcp_length == 0) {
      root.emplace(Socket::listen(id_data.address(), SOCK_STREAM), id_data.secret, -1);
    }
    const Deadline deadline = deadline_after(kPatience);
    std::vector<Socket> silent(300);
    std::ranges::generate(silent, [&] { return dial(id); });
    const Hello valid{kProtocol, 1, 2, 30'000, id_data.secret};
    ASSERT_EQ(silent.back().send(bytes_of(valid).first(20), deadline), Outcome::kDone);

    std::vector<Hello> wrong(5, valid);
    wrong[0].secret.front() ^= 1;
    wrong[1].secret.back() ^= 1;
    wrong[2].protocol = 0;
    wrong[3].rank = -1;
    wrong[4].size = 1 << 30;
    for (const Hello& hello : wrong) {
      const Socket connection = dial(id);
      ASSERT_EQ(connection.send(bytes_of(hello), deadline), Outcome::kDone);
      char answer = 0;
      EXPECT_EQ(connection.receive(writable_bytes_of(answer), deadline), Outcome::kClosed);
    }
    run_threads(2, [&](int rank) { expect_working(*join(id, rank, 2)); });
  }
}

TEST(Access, ManyPesThatAreSlowToSendAHelloAreNotDropped) {
  constexpr int kSize = 300;
  const JobId id = make_job_id();
  const UniqueIdData id_data = decode_unique_id(id);
  const BootstrapRoot root(Socket::listen(id_data.address(), SOCK_STREAM), id_data.secret, -1);
  const Deadline deadline = deadline_after(kPatience);
  std::vector<Socket> pes(kSize);
  const auto is_accepted = [&](int rank) {
    const Hello hello{kProtocol, rank, kSize, 30'000, id_data.secret};
    Frame accepted;
    return pes[rank].send(bytes_of(hello), deadline) == Outcome::kDone &&
           pes[rank].receive(writable_bytes_of(accepted), deadline) == Outcome::kDone;
  };
  pes[0] = dial(id);
  ASSERT_TRUE(is_accepted(0));
  for (int rank = 1; rank < kSize; ++rank) pes[rank] = dial(id);
  // The last first, to know that the root has let in all of them.
  for (int rank = kSize - 1; rank > 0; --rank) ASSERT_TRUE(is_accepted(rank)) << "PE " << rank;
}

TEST(Access, AnotherUserIsRefusedEvenWithTheId) {
  const JobId id = make_job_id();
  const UniqueIdData id_data = decode_unique_id(id);
  Acceptor acceptor(Socket::listen(id_data.address(), SOCK_STREAM), id_data.secret);
  constexpr uid_t kNobody = 65534;
  if (::geteuid() != 0 || Process([] { ::_exit(::setuid(kNobody) == 0 ? 0 : 1); }).wait() != 0) {
    GTEST_SKIP() << "cannot become another user";
  }
  // Unlike a PE, this does not look at who listens.
  const auto say_hello = [&] {
    const Descriptor raw(::socket(AF_UNIX, SOCK_STREAM, 0));
    const Address address = id_data.address();
    const Hello hello{kProtocol, 1, 2, 30'000, id_data.secret};
    ASSERT_EQ(::connect(raw.get(), address.get(), address.length), 0);
    ASSERT_EQ(::write(raw.get(), &hello, sizeof hello), static_cast<ssize_t>(sizeof hello));
  };
  Process other([&] {
    ASSERT_EQ(::setuid(kNobody), 0);
    EXPECT_PRED_FORMAT2(IsSubstring, "belongs to another user", error_of([&] { join(id, 1, 2); }));
    say_hello();
  });
  ASSERT_EQ(other.wait(), 0);
  EXPECT_EQ(acceptor.admit(1).size(), 0U);
  say_hello();
  EXPECT_EQ(acceptor.admit(1).size(), 1U);
}

TEST(Death, BeforeAllHaveArrivedIsNamedWhetherOrNotThePeHeldTheRoot) {
  const JobId id = make_job_id();
  const UniqueIdData id_data = decode_unique_id(id);
  const Deadline deadline = deadline_after(kPatience);
  // PE 1 by hand, to know when it is in.
  const auto arrive = [&] {
    Socket socket;
    while (!(socket = dial(id))) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    Frame accepted;
    const Hello hello{kProtocol, 1, 3, 30'000, id_data.secret};
    EXPECT_EQ(socket.send(bytes_of(hello), deadline), Outcome::kDone);
    EXPECT_EQ(socket.receive(writable_bytes_of(accepted), deadline), Outcome::kDone);
  };
  Process survivor(
      [&] { EXPECT_EQ(error_of([&] { join(id, 0, 3); }), "lost: PE 1 died or left during init"); });
  arrive();
  EXPECT_EQ(survivor.wait(), 0);

  // PE 2's root accepts this PE and then closes.
  const Socket listener = Socket::listen(id_data.address(), SOCK_STREAM);
  const std::jthread root([&] {
    pollfd watched = listener.readable();
    ASSERT_TRUE(wait_for({&watched, 1}, deadline));
    EXPECT_EQ(listener.accept().send(bytes_of(Frame{Frame::Kind::kAccepted, 2}), deadline),
              Outcome::kDone);
  });
  EXPECT_EQ(error_of([&] { join(id, 0, 3); }), "lost: PE 2 died or left during init");
}

}  // namespace
}  // namespace anyshmem::detail
