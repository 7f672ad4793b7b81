// The serial model: every rank's input follows from a seed, and from that any rank's output.
#pragma once

#include <anyshmem/experts.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <set>
#include <vector>

namespace test {

template <class... Numbers>
std::uint32_t mix(Numbers... numbers) {
  std::uint64_t state = 1;
  for (const std::uint64_t number : {std::uint64_t(numbers)...}) {
    state = (state ^ state >> 29 ^ number) * 0x9e3779b97f4a7c15 + 1;
  }
  return std::uint32_t((state ^ state >> 31) * 0xbf58476d1ce4e5b9 >> 32);
}

inline std::uint32_t bits_of(float value) {
  std::uint32_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

inline float widen(std::uint16_t bfloat) {
  const std::uint32_t bits = std::uint32_t{bfloat} << 16;
  float value = 0;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

inline std::uint16_t narrow(float value) {
  const std::uint32_t bits = bits_of(value);
  const bool rounds_up = (bits & 0xffff) > 0x8000 || (bits & 0x1ffff) == 0x18000;
  return std::uint16_t((bits >> 16) + (rounds_up ? 1 : 0));
}

/// Searches the format's values for the nearest, and of two takes the even one.
inline std::uint8_t to_e4m3(float value) {
  static const std::vector<double> kValues = [] {
    std::vector<double> all(0x7f);
    for (int code = 0; code < 0x7f; ++code) {
      all[code] = code < 8 ? std::ldexp(code, -9) : std::ldexp(8 + code % 8, code / 8 - 10);
    }
    return all;
  }();
  if (std::isnan(value)) return 0x7f;
  const double size = std::min<double>(std::fabs(value), kValues.back());
  auto code = std::lower_bound(kValues.begin(), kValues.end(), size) - kValues.begin();
  if (code > 0) {
    const double middle = (kValues[code - 1] + kValues[code]) / 2;
    if (size < middle || (size == middle && code % 2 != 0)) --code;
  }
  return std::uint8_t(code | (std::signbit(value) ? 0x80 : 0));
}

/// Runs of 128 have sizes of their own, from far below the least scale to huge.
inline std::vector<std::uint16_t> made_up_row(std::uint32_t seed, std::size_t hidden,
                                              bool has_specials) {
  constexpr std::uint16_t kSpecials[] = {0, 0x8000, 0x7f80, 0xff80, 0x7fc1, 0xff81, 1, 0x43e0};
  std::vector<std::uint16_t> row(hidden);
  for (std::size_t i = 0; i < hidden; ++i) {
    const std::uint32_t random = mix(seed, i);
    const std::uint32_t top = has_specials ? 100 + mix(seed, i / 128, 1) % 60 : 135;
    row[i] = has_specials && random % 509 == 0
                 ? kSpecials[random >> 29]
                 : std::uint16_t((random & 0x807f) | (top - (random >> 16) % 20) << 7);
  }
  return row;
}

struct Token {
  std::vector<std::uint8_t> values;
  std::vector<std::uint32_t> scales;
};

inline std::size_t words_of(int format, std::size_t hidden) {
  if (format == ANYSHMEM_KEEP_BF16) return 0;
  return format == ANYSHMEM_TO_FP8_UE8M0 ? (hidden + 511) / 512 : hidden / 128;
}

inline Token given_token(std::uint32_t seed, std::size_t hidden, int format) {
  const bool is_fp8 = format == ANYSHMEM_KEEP_FP8;
  Token token{std::vector<std::uint8_t>(is_fp8 ? hidden : 2 * hidden), {}};
  std::memcpy(token.values.data(), made_up_row(seed, hidden, true).data(), token.values.size());
  for (std::size_t word = 0; is_fp8 && word < hidden / 128; ++word) {
    token.scales.push_back(mix(seed, word, 2));
  }
  return token;
}

inline Token delivered_token(std::uint32_t seed, std::size_t hidden, int format) {
  if (format < ANYSHMEM_TO_FP8) return given_token(seed, hidden, format);
  const std::vector<std::uint16_t> row = made_up_row(seed, hidden, true);
  Token token{{}, std::vector<std::uint32_t>(words_of(format, hidden))};
  for (std::size_t run = 0; run < hidden / 128; ++run) {
    float largest = 1e-4F;
    for (int i = 0; i < 128; ++i) largest = std::max(largest, std::fabs(widen(row[run * 128 + i])));
    float scale = largest / 448;
    float factor = 448 / largest;
    if (format != ANYSHMEM_TO_FP8) {
      scale = float(std::exp2(std::ceil(std::log2(double{scale}))));
      factor = 1 / scale;
    }
    for (int i = 0; i < 128; ++i)
      token.values.push_back(to_e4m3(widen(row[run * 128 + i]) * factor));
    if (format == ANYSHMEM_TO_FP8_UE8M0) {
      token.scales[run / 4] |= bits_of(scale) >> 23 << 8 * (run % 4);
    } else {
      token.scales[run] = bits_of(scale);
    }
  }
  return token;
}

/// One batch of all ranks.
struct Model {
  std::uint32_t seed;
  int ranks;
  int experts;
  int top_k;
  int max_tokens;
  bool by_rank;
  bool is_packed = false;
  bool is_ragged = true;  ///< Ranks have any number of tokens, which may lack experts.
  std::set<int> masked{};

  [[nodiscard]] int local_experts() const { return (experts + ranks - 1) / ranks; }
  [[nodiscard]] int groups() const { return by_rank ? 1 : local_experts(); }
  [[nodiscard]] int expert_rows() const { return by_rank || is_packed ? 0 : ranks * max_tokens; }

  [[nodiscard]] int tokens(int rank) const {
    const std::uint32_t random = mix(seed, rank, 3);
    if (!is_ragged || random % 4 == 0) return max_tokens;
    return random % 4 == 1 ? 0 : int(random / 4 % (max_tokens + 1));
  }
  /// Low experts are the popular ones, and a token may choose one twice.
  [[nodiscard]] int choice(int rank, int token, int k) const {
    const std::uint32_t random = mix(seed, rank, token, k);
    if (is_ragged && (random % 8 == 0 || mix(seed, rank, token, 4) % 16 == 0)) return -1;
    return int(random / 16 % (random % 16 < 3 ? std::min(experts, 3) : experts));
  }
  [[nodiscard]] float weight(int rank, int token, int k) const {
    return float(mix(seed, rank, token, k, 5) % 1000) / 999;
  }
  /// The rank of a choice's expert, or -1.
  [[nodiscard]] int rank_of(int rank, int token, int k) const {
    const int expert = choice(rank, token, k);
    return expert < 0 ? -1 : expert / local_experts();
  }

  struct Arrival {
    int source;
    int token;
    int group;
    std::size_t row;
  };
  [[nodiscard]] std::vector<Arrival> arrivals(int rank) const {
    std::vector<std::vector<Arrival>> grouped(groups());
    for (int source = 0; source < ranks; ++source) {
      for (int token = 0; masked.count(source) == 0 && token < tokens(source); ++token) {
        std::set<int> chosen;
        for (int k = 0; k < top_k; ++k) {
          if (rank_of(source, token, k) == rank) chosen.insert(group_of(source, token, k));
        }
        for (const int group : chosen) grouped[group].push_back({source, token, group, 0});
      }
    }
    std::vector<Arrival> all;
    for (const std::vector<Arrival>& group : grouped) {
      for (std::size_t i = 0; i < group.size(); ++i) {
        const std::size_t row =
            expert_rows() != 0 ? std::size_t(group[i].group) * expert_rows() + i : all.size();
        all.push_back({group[i].source, group[i].token, group[i].group, row});
      }
    }
    return all;
  }
  [[nodiscard]] int group_of(int rank, int token, int k) const {
    return by_rank ? 0 : choice(rank, token, k) % local_experts();
  }

  /// The choices of a token whose results are added, in that order.
  [[nodiscard]] std::vector<int> summands(int rank, int token) const {
    std::vector<int> chosen;
    std::set<int> left_out = masked;
    for (int k = 0; k < top_k; ++k) {
      const int holder = rank_of(rank, token, k);
      if (holder < 0 || left_out.count(holder) != 0) continue;
      chosen.push_back(k);
      if (by_rank) left_out.insert(holder);
    }
    if (by_rank && ranks <= top_k) {
      std::sort(chosen.begin(), chosen.end(),
                [&](int a, int b) { return rank_of(rank, token, a) < rank_of(rank, token, b); });
    }
    return chosen;
  }

  /// The same in parts that are summed first. `leaders` has for each rank the first of those that
  /// make a part together, or -1 for a rank whose results come one by one.
  [[nodiscard]] std::vector<std::vector<int>> parts(int rank, int token,
                                                    const std::vector<int>& leaders) const {
    std::map<int, std::vector<int>> by_place;
    std::map<int, int> first_choices;
    for (const int k : summands(rank, token)) {
      const int holder = rank_of(rank, token, k);
      const int leader = leaders[holder];
      const int first = leader < 0 ? k : first_choices.emplace(leader, k).first->second;
      by_place[!by_rank || ranks > top_k ? first : leader < 0 ? holder : leader].push_back(k);
    }
    std::vector<std::vector<int>> all;
    all.reserve(by_place.size());
    for (const auto& each : by_place) all.push_back(each.second);
    return all;
  }
};

}  // namespace test
