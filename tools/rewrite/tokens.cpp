#include "tokens.hpp"

#include <algorithm>
#include <cctype>

namespace anyshmem::detail {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// GCC's preprocessor spells a letter beyond ASCII with a backslash and its number.
bool is_word_character(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || c == '_' || c == '$' || c == '\\' || byte >= 0x80;
}

// Each function below gives the length of what starts `text`.

std::size_t through(std::string_view text, std::string_view end, std::size_t from) {
  const std::size_t found = text.find(end, from);
  return found == std::string_view::npos ? text.size() : found + end.size();
}

/// Up to `end` or the end of the line, whichever comes first without a backslash before it.
std::size_t through_unescaped(std::string_view text, char end) {
  std::size_t at = 1;
  while (at < text.size() && text[at] != end && text[at] != '\n') at += text[at] == '\\' ? 2 : 1;
  return std::min(at + 1, text.size());
}

std::size_t blank_length(std::string_view text) {
  if (std::isspace(static_cast<unsigned char>(text[0])) != 0) return 1;
  if (text[0] == '#' || text.starts_with("//")) return through_unescaped(text, '\n');
  return text.starts_with("/*") ? through(text, "*/", 2) : 0;
}

std::size_t number_length(std::string_view text) {
  std::size_t at = 1;
  while (at < text.size() && (is_word_character(text[at]) || text[at] == '.' || text[at] == '\'')) {
    ++at;
  }
  return at;
}

std::size_t word_or_raw_string_length(std::string_view text) {
  const auto length =
      static_cast<std::size_t>(std::ranges::find_if_not(text, is_word_character) - text.begin());
  const std::string_view word = text.substr(0, length);
  const bool raw = word == "R" || word == "LR" || word == "uR" || word == "UR" || word == "u8R";
  if (!raw || !text.substr(length).starts_with('"')) return length;
  const std::size_t open = text.find('(', length);
  if (open == std::string_view::npos) return length;
  std::string end(1, ')');
  end.append(text.substr(length + 1, open - length - 1)).push_back('"');
  return through(text, end, open);
}

std::size_t token_length(std::string_view text) {
  if (text[0] == '"' || text[0] == '\'') return through_unescaped(text, text[0]);
  if (is_digit(text[0])) return number_length(text);
  if (is_word_character(text[0])) return word_or_raw_string_length(text);
  return text.starts_with("::") || text.starts_with("->") ? 2 : 1;
}

}  // namespace

Tokens::Tokens(std::string_view source) {
  while (!source.empty()) {
    std::size_t length = blank_length(source);
    if (length == 0) {
      length = token_length(source);
      tokens_.push_back(source.substr(0, length));
    }
    source.remove_prefix(length);
  }
}

bool Tokens::is_word(Index at) const {
  const std::string_view token = (*this)[at];
  return !token.empty() && !is_digit(token[0]) && std::ranges::all_of(token, is_word_character);
}

bool Tokens::is_number(Index at) const { return !(*this)[at].empty() && is_digit((*this)[at][0]); }

bool Tokens::is_angle(Index at) const {
  const auto joins = [&](Index first, std::string_view left, std::string_view right) {
    return spell(first, {left, right}) && touches_next(first);
  };
  if ((*this)[at] == ">") return !joins(at, ">", "=") && !joins(at - 1, "=", ">");
  return (*this)[at] == "<" && is_word(at - 1) && !joins(at, "<", "<") && !joins(at, "<", "=");
}

bool Tokens::is_any(Index at, std::initializer_list<std::string_view> choices) const {
  return std::ranges::find(choices, (*this)[at]) != choices.end();
}

bool Tokens::spell(Index from, std::initializer_list<std::string_view> sequence) const {
  return std::ranges::all_of(sequence,
                             [&](std::string_view one) { return (*this)[from++] == one; });
}

std::optional<Tokens::Index> Tokens::partner(Index at) const {
  const bool angled = is_any(at, {"<", ">"});
  if (angled && !is_angle(at)) return std::nullopt;
  const Index step = opens(at) || (*this)[at] == "<" ? 1 : -1;
  Index brackets = 0;
  Index angles = 0;
  for (; at >= 0 && at < size(); at += step) {
    if (opens(at)) brackets += step;
    if (closes(at)) brackets -= step;
    if (angled && brackets == 0) {
      if ((*this)[at] == ";") break;
      if (is_angle(at)) angles += (*this)[at] == "<" ? step : -step;
    }
    if (brackets < 0) break;
    if (brackets == 0 && angles == 0) return at;
  }
  return std::nullopt;
}

std::optional<Tokens::Index> Tokens::find(Index from,
                                          std::initializer_list<std::string_view> wanted) const {
  for (Index at = from; at < size(); ++at) {
    if (is_any(at, wanted)) return at;
    if (closes(at) || (*this)[at] == ";") break;
    if (opens(at)) at = partner(at).value_or(size());
  }
  return std::nullopt;
}

std::string Tokens::join(Index first, Index last) const {
  std::string line((*this)[first]);
  for (Index at = first + 1; at <= last; ++at) {
    if (!touches_next(at - 1)) line += ' ';
    line += (*this)[at];
  }
  return line;
}

}  // namespace anyshmem::detail
