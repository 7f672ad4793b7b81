#pragma once

#include <map>
#include <optional>
#include <string>

#include "tokens.hpp"

namespace anyshmem::detail {

/// Changes to tokens, which leave all that is between the tokens as it was.
class Edits {
 public:
  struct Edit {
    std::string before;
    std::optional<std::string> text;
    std::string after;
  };

  Edit& operator[](Tokens::Index at) { return edits_[at]; }

  void replace(Tokens::Index first, Tokens::Index last, std::string text) {
    for (Tokens::Index at = first; at <= last; ++at) edits_[at].text = "";
    edits_[first].text = std::move(text);
  }

  /// `tokens` are those of `source`.
  [[nodiscard]] std::string apply(std::string_view source, const Tokens& tokens) const {
    std::string result;
    std::size_t copied = 0;
    for (const auto& [at, edit] : edits_) {
      const std::string_view token = tokens[at];
      const auto offset = static_cast<std::size_t>(token.data() - source.data());
      result.append(source.substr(copied, offset - copied)).append(edit.before);
      result.append(edit.text ? *edit.text : token).append(edit.after);
      copied = offset + token.size();
    }
    return result.append(source.substr(copied));
  }

 private:
  std::map<Tokens::Index, Edit> edits_;
};

}  // namespace anyshmem::detail
