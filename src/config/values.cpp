#include "config/values.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <initializer_list>
#include <set>

namespace anyshmem::detail {
namespace {

std::string_view trim_blanks(std::string_view text) {
  // The last three are what pasting adds: two no-break spaces and a byte order mark, in UTF-8.
  static constexpr std::array<std::string_view, 7> kBlanks{
      " ", "\t", "\r", "\n", "\xc2\xa0", "\xe2\x80\xaf", "\xef\xbb\xbf"};
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view blank : kBlanks) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

struct Quantity {
  double number;
  std::string unit;

  [[nodiscard]] bool is_in(std::initializer_list<std::string_view> spellings) const {
    return std::ranges::find(spellings, unit) != spellings.end();
  }
};

std::optional<Quantity> parse_quantity(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || !std::isfinite(number) || std::signbit(number)) return std::nullopt;
  return Quantity{number, lower_case(trim_blanks({rest, text.data() + text.size()}))};
}

}  // namespace

std::string_view trim(std::string_view text) {
  text = trim_blanks(text);
  const bool in_quotes = text.size() >= 2 && text.front() == text.back() &&
                         (text.front() == '"' || text.front() == '\'');
  return in_quotes ? trim_blanks(text.substr(1, text.size() - 2)) : text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string printable(std::string_view text) {
  constexpr std::size_t kLongest = 200;
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string shown = "\"";
  for (const char c : text.substr(0, kLongest)) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte >= ' ' && byte <= '~') {
      shown += c;
    } else {
      shown += {'\\', 'x', kDigits[byte / 16], kDigits[byte % 16]};
    }
  }
  return shown + (text.size() > kLongest ? "...\"" : "\"");
}

std::optional<std::uint64_t> parse_unsigned(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  if (hexadecimal) text.remove_prefix(2);
  if (text.ends_with(".0")) text.remove_suffix(2);  // As a script prints the result of a division.
  std::uint64_t number = 0;
  const auto [rest, error] =
      std::from_chars(text.data(), text.data() + text.size(), number, hexadecimal ? 16 : 10);
  if (error != std::errc{} || rest != text.data() + text.size()) return std::nullopt;
  return number;
}

std::optional<std::uint64_t> parse_bytes(std::string_view text) {
  if (const auto exact = parse_unsigned(text)) return exact;
  auto quantity = parse_quantity(text);
  if (!quantity) return std::nullopt;

  double bytes = quantity->number;
  if (quantity->is_in({"", "b", "byte", "bytes"})) {
    // "1.5" has lost its unit, and "1.000" may mean a thousand.
    const bool has_point = text.find('.') != std::string_view::npos;
    const bool has_exponent =
        text.substr(0, text.size() - quantity->unit.size()).find_first_of("eE") !=
        std::string_view::npos;
    if (bytes != std::floor(bytes) || (has_point && !has_exponent)) return std::nullopt;
  } else {
    const std::size_t power = std::string_view("kmgtp").find(quantity->unit.front());
    quantity->unit.erase(0, 1);
    if (power == std::string_view::npos || !quantity->is_in({"", "b", "i", "ib"})) {
      return std::nullopt;
    }
    bytes = std::ceil(std::ldexp(bytes, 10 * static_cast<int>(power + 1)));
  }
  if (bytes >= 0x1p64) return std::nullopt;
  return static_cast<std::uint64_t>(bytes);
}

std::optional<double> parse_seconds(std::string_view text) {
  const auto quantity = parse_quantity(text);
  if (!quantity) return std::nullopt;
  if (quantity->is_in({"ms", "msec"})) return quantity->number / 1000;
  if (quantity->is_in({"", "s", "sec", "secs", "second", "seconds"})) return quantity->number;
  if (quantity->is_in({"m", "min", "mins", "minute", "minutes"})) return quantity->number * 60;
  if (quantity->is_in({"h", "hour", "hours"})) return quantity->number * 3600;
  return std::nullopt;
}

std::vector<std::string_view> split_at(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t start = 0, end = 0; start <= text.size(); start = end + 1) {
    end = std::min(text.find(separator, start), text.size());
    pieces.push_back(trim(text.substr(start, end - start)));
  }
  return pieces;
}

std::optional<std::vector<std::vector<int>>> parse_groups(std::string_view text, unsigned most) {
  std::vector<std::vector<int>> groups;
  for (const std::string_view group : split_at(text, ',')) {
    std::set<int> members;
    for (const std::string_view range : split_at(group, '+')) {
      const std::vector<std::string_view> ends = split_at(range, '-');
      const auto first = parse_unsigned(ends.front());
      const auto last = parse_unsigned(ends.back());
      if (ends.size() > 2 || !first || !last || *first > *last || *last > most) return std::nullopt;
      for (auto member = *first; member <= *last; ++member) members.insert(int(member));
    }
    groups.emplace_back(members.begin(), members.end());
  }
  return groups;
}

}  // namespace anyshmem::detail
