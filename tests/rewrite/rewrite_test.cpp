// The text that the rewriter makes. That it compiles and runs is for tests/emulator to show.
#include "rewrite.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>
#include <string>

namespace anyshmem::detail {
namespace {

std::string between(const std::string& text, const std::string& open, const std::string& close) {
  const std::size_t start = text.find(open);
  if (start == std::string::npos) return "(none)";
  const std::size_t from = start + open.size();
  return text.substr(from, text.find(close, from) - from);
}

std::string launched(const std::string& source) {
  return between(rewrite_hip(source), "{ return anyshmem_probe(", "); }, ");
}

bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

TEST(Launch, FindsTheKernelExpressionAfterAnyStatementHead) {
  for (const std::string kernel :
       {"k", "::k", "a::b::k", "k<int, 4>", "a<T>::template k<v<int>, (1 > 2)>", "(*f)", "(k<1>)",
        "table[i + 1]", "this->f", "get(1).all[2]", "pick<3>()", "k<1 << 8>", "k<n >= 4>",
        "k<1 < n>", "S{}.f", "donn\\U000000e9es", "k<a[1], T{}>"}) {
    for (const std::string head : {"", "x = 1; ", "if (a < b) ", "if constexpr (c) ", "} else ",
                                   "for (;;) ", "case 1: ", "do ", "return ", "a ? b() : "}) {
      EXPECT_EQ(launched(head + kernel + "<<<1, 2>>>(x);"), kernel) << head;
    }
  }
}

TEST(Launch, KeepsTheConfigurationWhole) {
  for (const std::string configuration :
       {"1, 2", "dim3(1, 2), dim3{3}, n * sizeof(v<int>), s", "n >> 1, 1 << 5", "a > b ? 1 : 2, 3",
        "f<a<b<c>>>(1), 2", "1, size<a<int>>", "p->x, p->y"}) {
    const std::string result = rewrite_hip("k<<<" + configuration + ">>>(x);");
    EXPECT_TRUE(result.ends_with("}, " + configuration + ")(x);")) << result;
  }
}

TEST(Launch, MayBeSpacedOrRepeated) {
  EXPECT_EQ(launched("k << <1, 2>> > (x);"), "k");
  EXPECT_FALSE(contains(rewrite_hip("a<<<1, 2>>>(), b<<<3, 4>>>([] { c<<<5, 6>>>(); });"), "<<<"));
}

TEST(Launch, KeepsEveryTokenOnItsLine) {
  const std::string result = rewrite_hip("ns::\n# 7 \"a.h\"\nk<A,\nB>\n<<<g,\nb>>>\n(x);");
  EXPECT_EQ(std::ranges::count(result, '\n'), 6);
  EXPECT_TRUE(contains(result, "ns::\n# 7 \"a.h\"\nk<A,\nB>\n"));
  EXPECT_TRUE(result.ends_with("g,\nb)\n(x);"));
}

TEST(Rewrite, LeavesOtherTextAlone) {
  for (const std::string source : {
           R"x(puts("k<<<1, 2>>>(y) \" k<<<1, 2>>>(y)");)x",
           "auto s = u8R\"x(\n)\" k<<<1, 2>>>(x)\n)x\";",
           "// k<<<1, 2>>>(x);\n/* k<<<1, 2>>>(x); */",
           "#pragma message k<<<1, 2>>>(x)\n",
           "friend S& operator<<<a<b<T>>>(S&, T);",
           "v<v<v<int>>>(3);",
           "k<<<1, 2;",
           "<<<1, 2>>>(x);",
           "void f(void*) const; g((void*)p, (const void*)&q);",
           "__attribute__((__noinline__, cold)) [[__gnu__::__noinline__]] void f();",
           "void host() { while (*flag); }",
       }) {
    EXPECT_EQ(rewrite_hip(source), source);
  }
}

TEST(Rewrite, IsNotMisledByQuotesInLiterals) {
  EXPECT_EQ(launched("int n = 1'000; k<<<n, '\"'>>>('\\'');"), "k");
  EXPECT_EQ(launched("FOOR\"(\"; k<<<1, 1>>>();"), "k");
}

TEST(Shared, StaticArraysBecomeThreadLocal) {
  EXPECT_EQ(rewrite_hip("extern int a; __anyshmem_shared__ int b[4];"),
            "extern int a; thread_local int b[4];");
}

TEST(Shared, EveryExternArrayBecomesAReference) {
  const std::string result =
      rewrite_hip("{ __anyshmem_shared__ extern p<a, b> x[], y[][N[1]]; int z[]; }");
  EXPECT_FALSE(contains(result, "extern"));
  EXPECT_EQ(between(result, "p<a, b> ", " = "), "(&x)[]");
  EXPECT_EQ(between(result, "decltype(x)>(), ", " = "), "(&y)[][N[1]]");
  EXPECT_TRUE(result.ends_with("decltype(y)>(); int z[]; }")) << result;
}

TEST(Shared, AnExternArrayIsDefinedOnceInEachScope) {
  const auto definitions = [](std::string source) {
    for (auto at = source.find('@'); at != std::string::npos; at = source.find('@')) {
      source.replace(at, 1, "extern __anyshmem_shared__ int pool[];");
    }
    const std::string result = rewrite_hip(source);
    int count = 0;
    for (auto at = result.find("(&pool)"); at != std::string::npos; ++count) {
      at = result.find("(&pool)", at + 1);
    }
    return count;
  };
  EXPECT_EQ(definitions("@ extern \"C\" { @ } @"), 1);
  EXPECT_EQ(definitions("namespace a::b { @ } namespace a { namespace b { @ } }"), 1);
  EXPECT_EQ(definitions("@ namespace a { @ } void f() { @ @ { @ } } void g() { @ }"), 5);
}

TEST(Cast, OfAKernelRecordsItsType) {
  const std::string declared = "__anyshmem_global__ void __attribute__((cold)) k(int);";
  const auto recorded = [&](const std::string& use) {
    return between(rewrite_hip(declared + use), "remember(", "));");
  };
  EXPECT_EQ(recorded("p = (void*)k;"), "k");
  EXPECT_EQ(recorded("p = (void const*)&n::k<int, 2>;"), "&n::k<int, 2>");
  EXPECT_EQ(recorded("p = reinterpret_cast<const void*>(k);"), "(k)");
  EXPECT_EQ(recorded("p = (void*)other;"), "(none)");
  EXPECT_TRUE(contains(rewrite_hip("hipLaunchKernel((void*)any, g);"), "remember(any))"));
}

TEST(SpinLoop, YieldsIfItHasNoBodyOrReadsAVolatile) {
  const auto yields = [](const std::string& loop) {
    return contains(rewrite_hip("__anyshmem_device__ void f() { " + loop + " }"), "spin()");
  };
  EXPECT_TRUE(yields("while (*flag == 0);"));
  EXPECT_TRUE(yields("while ((v = *flag) != 1) {}"));
  EXPECT_TRUE(yields("do { v = *flag; } while (v <= 0);"));
  EXPECT_TRUE(yields("while (*(volatile int*)flag == 0) ++tries;"));
  EXPECT_FALSE(yields("while (i < n) ++i;"));
  EXPECT_FALSE(yields("do { f(); } while (0);"));
  EXPECT_FALSE(yields("while (int v = next());"));
}

TEST(Rewrite, KeepsTheLineCountOfAnyTokenSoup) {
  constexpr std::array kPieces{"<<<",
                               ">>>",
                               "<",
                               ">",
                               "(",
                               ")",
                               "[",
                               "]",
                               "{",
                               "}",
                               ";",
                               ",",
                               "::",
                               "k",
                               " ",
                               "\n",
                               "\"",
                               "'",
                               "\\",
                               "R\"(",
                               "/*",
                               "*/",
                               "#",
                               "(void*)",
                               " while",
                               " extern ",
                               " __anyshmem_shared__ ",
                               " __anyshmem_global__ ",
                               "k<<<1,",
                               "2>>>()"};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): failures must repeat.
  for (int round = 0; round < 20000; ++round) {
    std::string source;
    for (auto left = random() % 24; left > 0; --left) source += kPieces[random() % kPieces.size()];
    ASSERT_EQ(std::ranges::count(rewrite_hip(source), '\n'), std::ranges::count(source, '\n'))
        << source;
  }
}

}  // namespace
}  // namespace anyshmem::detail
