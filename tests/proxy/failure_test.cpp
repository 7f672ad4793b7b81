// How a proxy fails on bad input, and how it is abandoned.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "job.hpp"
#include "transport/messages/record.hpp"

namespace anyshmem::detail::test {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(Failure, ABadCommandIsNamedAndFailsClose) {
  Command too_long = write(0, 0, 0);
  too_long.bytes = 17;
  const std::vector<std::pair<Command, const char*>> cases{
      {write(1, 0, 0), "names PE 1, but the job has 1"},
      {replying(bare_command(Opcode::kQuiet, 1)), "names PE 1, but the job has 1"},
      {write(-1, 0, 0), "names PE -1"},
      {write(0, 2 * kHostWindow, 0), "outside the symmetric heap"},
      {atomic(0, 4, AtomicOp::kAdd, 1), "8 bytes at offset 4 of the heap of PE 0 is misaligned"},
      {atomic(0, 0, AtomicOp::kAdd, 1, 0, 3), "malformed"},
      {too_long, "malformed"}};
  for (const auto& [command, text] : cases) {
    Job job(kChaosOneNode, 1);
    job[0].kernels.post(command);
    EXPECT_THAT(job.error(), HasSubstr(text));
    EXPECT_THAT([&] { job.close(); }, ThrowsMessage<Error>(HasSubstr(text)));
  }
}

TEST(Failure, AMalformedFrameIsNamed) {
  constexpr auto record = [](messages::Kind kind, std::uint64_t bytes, std::uint64_t offset = 0) {
    return offset | static_cast<std::uint64_t>(kind) << 48 | bytes << 57;
  };
  using enum messages::Kind;
  const std::vector<std::pair<std::vector<std::uint64_t>, const char*>> cases{
      {{}, "no header"},
      {{1000}, "out of sequence"},
      {{std::uint64_t{1} << 32}, "credit that it never had"},
      {{0, record(kPut, 9), 0}, "cut short"},
      {{0, record(kGet, messages::kLongSize), 1 << 20}, "size is invalid"},
      {{0, record(kPiece, 8)}, "size is invalid"},
      {{0, record(kAtomic, 8, 4), 0}, "misaligned"},
      {{0, record(kReply, 8), 0}, "fits no request"},
      {{0, std::uint64_t{15} << 48}, "no known kind"}};
  for (const auto& [words, text] : cases) {
    Job job(kHost, 2);
    TestChannel(job.fabric, 1, 1)
        .send(0, messages::kFrameTag, std::as_bytes(std::span(words)), std::uint64_t{0xFF} << 32);
    EXPECT_THAT(job.error(), HasSubstr("PE 1 sent a malformed message: "));
    EXPECT_THAT(job.error(), HasSubstr(text));
  }
}

TEST(Failure, AbandonEndsACloseThatAPeerNeverJoins) {
  Job job(kHost, 2);
  auto closing = std::async(std::launch::async, [&] { job[0].proxy->close(); });
  job[0].proxy->abandon();
  EXPECT_THROW(closing.get(), Error);
}

}  // namespace
}  // namespace anyshmem::detail::test
