// Commands in the slots of a ring, and floats in 16 bits.
#include <gtest/gtest.h>

#include <anyshmem/abi/command.hpp>
#include <anyshmem/detail/coll/arithmetic.hpp>
#include <cmath>
#include <limits>
#include <random>
#include <tuple>

namespace anyshmem::detail {
namespace {

auto fields(const Command& c) {
  return std::tuple(int(c.opcode), int(c.op), int(c.bytes), c.replies, c.ordered, c.pe, c.offset,
                    c.a, c.b);
}

TEST(Command, SurvivesPackingAndEveryWordTellsTheLap) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  for (int round = 0; round < 10'000; ++round) {
    const Command command{Opcode(random() % 7),
                          AtomicOp(random() % 9),
                          std::uint8_t(random() % (kInlineBytes + 1)),
                          random() % 2 == 0,
                          random() % 2 == 0,
                          int(random() % 65'537) - 1,
                          random() % (2 * kHostWindow),
                          random(),
                          random()};
    const std::uint64_t ticket = random() % (4 * kRingSlots);
    const Slot slot = pack(command, ticket);
    ASSERT_TRUE(fields(unpack(slot)) == fields(command)) << "in round " << round;
    for (const std::uint64_t word : slot.words) {
      // The first lap differs from a zeroed ring, and each later one from the one before.
      ASSERT_EQ((word & kLapBit) != 0, ticket / kRingSlots % 2 == 0);
    }
  }
}

/// A 16-bit float by the book. It takes the pattern of infinity for the next power of two, which
/// is how rounding treats it.
struct Format {
  int fraction_bits;
  int bias;

  [[nodiscard]] unsigned infinity() const { return 0x7fffU >> fraction_bits << fraction_bits; }
  [[nodiscard]] double value(unsigned bits) const {
    const auto exponent = int(bits >> fraction_bits);
    const unsigned one = 1U << fraction_bits;
    return std::ldexp(bits % one + (exponent == 0 ? 0 : one),
                      std::max(exponent, 1) - bias - fraction_bits);
  }
};

template <class T>
void check_conversions(Format format) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  for (const unsigned sign : {0U, 0x8000U}) {
    const float unit = sign == 0 ? 1.0F : -1.0F;
    const auto wide = [=](unsigned bits) { return widen(T{std::uint16_t(bits | sign)}); };
    const auto rounded = [=](float value) { return narrow<T>(unit * value).bits ^ sign; };
    for (unsigned bits = 0; bits < format.infinity(); ++bits) {
      const auto exact = float(format.value(bits));
      const auto halfway = float((format.value(bits) + format.value(bits + 1)) / 2);
      ASSERT_EQ(bit_cast<std::uint32_t>(wide(bits)), bit_cast<std::uint32_t>(unit * exact));
      ASSERT_EQ(rounded(exact), bits);
      ASSERT_EQ(rounded(std::nextafter(halfway, 0.0F)), bits);
      ASSERT_EQ(rounded(halfway), bits + bits % 2);
      ASSERT_EQ(rounded(std::nextafter(halfway, kInfinity)), bits + 1);
    }
    EXPECT_EQ(wide(format.infinity()), unit * kInfinity);
    EXPECT_EQ(rounded(kInfinity), format.infinity());
    EXPECT_EQ(rounded(std::numeric_limits<float>::max()), format.infinity());
    for (unsigned bits = format.infinity() + 1; bits < 0x8000; ++bits) {
      ASSERT_TRUE(std::isnan(wide(bits)));
    }
  }
  // The first would become infinity if it were cut short, and the last zero if it were rounded.
  for (const std::uint32_t nan : {0x7f80'0001U, 0x7fc0'0000U, 0xffff'ffffU}) {
    EXPECT_TRUE(std::isnan(widen(narrow<T>(bit_cast<float>(nan)))));
  }
}

TEST(Half, WidensExactlyAndRoundsToNearestEven) { check_conversions<Half>({10, 15}); }
TEST(Bfloat16, WidensExactlyAndRoundsToNearestEven) { check_conversions<Bfloat16>({7, 127}); }

}  // namespace
}  // namespace anyshmem::detail
