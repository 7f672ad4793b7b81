#include "call_shape.hpp"

#include <algorithm>
#include <vector>

namespace anyshmem::detail {
namespace {

using Index = Tokens::Index;

struct Item {
  Index first;
  Index last;
};

void append(std::string& list, const std::string& item) {
  list += (list.empty() ? "" : ", ") + item;
}

class Shaper {
 public:
  explicit Shaper(const Tokens& tokens) : tokens_(tokens) {}

  CallShape shape(Index open) {
    const std::vector<Item> items = split(open);
    bool has_zero = false;
    bool needs_values = false;
    std::string arguments;
    for (const Item& item : items) {
      has_zero |= is_zero(item);
      // GCC warns of a NULL that is stored as the integer that it is.
      needs_values |= is_list(item) || (is_zero(item) && tokens_[item.first] == "__null");
      append(arguments, respell(item, false));
    }
    if (unsure_ || !(has_zero || needs_values)) return {};
    if (!needs_values || has_pack_) {
      return has_list_ ? CallShape{} : CallShape{parameters_, arguments, true, std::nullopt, 0};
    }
    if ((values_ + arguments).find('\n') != std::string::npos) return {};
    return {parameters_, arguments, true, values_, items.size()};
  }

 private:
  /// What stands between the commas of the bracket at `open`.
  std::vector<Item> split(Index open) {
    const Index close = tokens_.partner(open).value_or(open);
    std::vector<Item> items;
    Index first = open + 1;
    for (Index at = first; at <= close; ++at) {
      if (at == close || tokens_[at] == ",") {
        if (first < at) items.push_back({first, at - 1});
        first = at + 1;
      } else if (tokens_.opens(at)) {
        at = tokens_.partner(at).value_or(close);
      } else if (tokens_[at] == "<" && tokens_.is_angle(at)) {
        at = skip_template(at);
      }
    }
    return items;
  }

  /// What follows a `>` shows whether it closed template arguments or compared, in most cases.
  Index skip_template(Index open) {
    const auto close = tokens_.partner(open);
    if (!close || tokens_.is_word(*close + 1) || tokens_.is_number(*close + 1)) return open;
    if (tokens_.is_any(*close + 1, {"(", "{", "::", ",", ")", "}", "."})) return *close;
    unsure_ |= tokens_.find(open, {","}).value_or(*close) < *close;
    return open;
  }

  [[nodiscard]] bool is_list(Item item) const {
    return tokens_[item.first] == "{" && tokens_.partner(item.first) == item.last;
  }

  [[nodiscard]] bool is_zero(Item item) const {
    const std::string_view token = tokens_[item.first];
    return item.first == item.last &&
           (token == "__null" ||
            (token[0] == '0' && token.find_first_not_of("0xXuUlL") == std::string_view::npos));
  }

  /// The item with the lambda's parameters in place of its values.
  std::string respell(Item item, bool in_list) {
    unsure_ |= has_pack_;  // Nothing tells where a pack ends.
    if (in_list && tokens_[item.first] == "." && tokens_[item.first + 2] == "=" &&
        item.first + 2 < item.last) {
      return tokens_.join(item.first, item.first + 2) + respell({item.first + 3, item.last}, true);
    }
    if (is_list(item)) {
      has_list_ = true;
      std::string list;
      for (const Item& inner : split(item.first)) append(list, respell(inner, true));
      return "{" + list + "}";
    }
    std::string text = tokens_.join(item.first, item.last);
    if (is_zero(item)) {
      append(parameters_, "auto&");
      append(values_, "0");
      return text;
    }
    const std::string name = "anyshmem_argument" + std::to_string(names_++);
    append(values_, text);
    if (tokens_.spell(item.last - 2, {".", ".", "."})) {
      has_pack_ = true;
      append(parameters_, "auto&... " + name);
      return name + "...";
    }
    append(parameters_, "auto& " + name);
    return in_list ? "::anyshmem::detail::cpu::element(" + name + ")" : name;
  }

  const Tokens& tokens_;
  std::string parameters_;
  std::string values_;
  int names_ = 0;
  bool has_list_ = false;
  bool has_pack_ = false;
  bool unsure_ = false;
};

}  // namespace

CallShape shape_of_call(const Tokens& tokens, Index open) { return Shaper(tokens).shape(open); }

}  // namespace anyshmem::detail
