#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace anyshmem::detail {

/// The tokens of C++ source, as views into it, without comments and directives. Punctuation comes
/// one character at a time, except for `::` and `->`.
class Tokens {
 public:
  /// Signed, so that looking before the first token is as harmless as looking past the last.
  using Index = std::ptrdiff_t;

  explicit Tokens(std::string_view source);

  [[nodiscard]] Index size() const { return std::ssize(tokens_); }

  /// Empty out of range.
  std::string_view operator[](Index at) const {
    return at >= 0 && at < size() ? tokens_[static_cast<std::size_t>(at)] : std::string_view();
  }

  /// An identifier or a keyword.
  [[nodiscard]] bool is_word(Index at) const;
  [[nodiscard]] bool is_number(Index at) const;
  /// Whether a `<` or `>` could enclose template arguments, unlike those in `<<`, `>=` and `1 <`.
  [[nodiscard]] bool is_angle(Index at) const;
  [[nodiscard]] bool is_any(Index at, std::initializer_list<std::string_view> choices) const;
  [[nodiscard]] bool spell(Index from, std::initializer_list<std::string_view> sequence) const;
  [[nodiscard]] bool opens(Index at) const { return is_any(at, {"(", "[", "{"}); }
  [[nodiscard]] bool closes(Index at) const { return is_any(at, {")", "]", "}"}); }

  /// The other end of the bracket at `at`, which may be an angle bracket.
  [[nodiscard]] std::optional<Index> partner(Index at) const;

  /// The first of `wanted` from `from` on that is outside all brackets opened since. The search
  /// ends with the statement or the enclosing bracket.
  [[nodiscard]] std::optional<Index> find(Index from,
                                          std::initializer_list<std::string_view> wanted) const;

  /// The tokens from `first` to `last` on one line.
  [[nodiscard]] std::string join(Index first, Index last) const;

 private:
  /// Whether the next token follows this one with nothing between.
  [[nodiscard]] bool touches_next(Index at) const {
    return (*this)[at].end() == (*this)[at + 1].begin();
  }

  std::vector<std::string_view> tokens_;
};

}  // namespace anyshmem::detail
