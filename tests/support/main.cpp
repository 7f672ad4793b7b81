// Runs the same tests in the same order on every PE of a job.
#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>

#include "support/job.hpp"

namespace anyshmem::test {
namespace {

/// Prints every PE's failures and PE 0's progress.
///
/// After a failed expectation the PEs are still in step, so the run goes on. After a failed
/// assertion or an exception this PE has skipped calls that the others wait for, so it ends the
/// job.
class Reporter : public testing::EmptyTestEventListener {
  static constexpr int kFailuresShown = 4;

  void OnTestStart(const testing::TestInfo& test) override {
    name_ = std::string(test.test_suite_name()) + "." + test.name();
    failures_ = 0;
    if (place_before_init().pe == 0) std::printf("[ RUN    ] %s\n", name_.c_str());
  }

  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (!result.failed()) return;
    if (++failures_ <= kFailuresShown || result.fatally_failed()) {
      std::printf("[ FAILED ] PE %d: %s\n%s:%d: %s\n", place_before_init().pe, name_.c_str(),
                  result.file_name() != nullptr ? result.file_name() : "", result.line_number(),
                  result.message());
    }
    if (result.fatally_failed()) std::_Exit(EXIT_FAILURE);
  }

  void OnTestEnd(const testing::TestInfo& test) override {
    rocshmem_barrier_all();
    if (place_before_init().pe != 0) return;
    const testing::TestResult& result = *test.result();
    const char* verdict = result.Skipped() ? "  SKIP" : "    OK";
    std::printf("[ %s ] %s (%d ms)\n", result.Failed() ? "FAILED" : verdict, name_.c_str(),
                static_cast<int>(result.elapsed_time()));
  }

  std::string name_;
  int failures_ = 0;
};

}  // namespace
}  // namespace anyshmem::test

int main(int argc, char** argv) {
  using namespace anyshmem::test;  // NOLINT(google-build-using-namespace)
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  testing::InitGoogleTest(&argc, argv);
  if (GTEST_FLAG_GET(list_tests)) return RUN_ALL_TESTS();

  // A forked child would have none of the library's threads, so a death test starts afresh.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
  delete listeners.Release(listeners.default_result_printer());
  listeners.Append(new Reporter);

  place_before_init();
  rocshmem_init();
  const int status = RUN_ALL_TESTS();
  rocshmem_finalize();
  if (testing::UnitTest::GetInstance()->test_to_run_count() > 0) return status;
  std::puts("the filter selects no test");
  return EXIT_FAILURE;
}
