#include "launch.hpp"

#include <vector>

#include "rewrite.hpp"

namespace anyshmem::detail {
namespace {

using Index = Tokens::Index;

/// hipLaunchKernelGGL puts this before its kernel, which is in parentheses.
constexpr std::string_view kKernel = "__anyshmem_kernel__";

/// How the threads of a launch call a kernel that its arguments must pick. Braces and null pointer
/// constants have no type in which they could be stored, so the call spells them again.
struct CallShape {
  /// Those of a lambda that is given the stored values.
  std::string parameters = "auto&... anyshmem_arguments";
  /// What that lambda passes to the kernel.
  std::string arguments = "anyshmem_arguments...";
  /// Whether those have braces or null pointer constants.
  bool has_literals = false;
  /// The values to store, if the arguments as they are written cannot be.
  std::optional<std::string> values;
  /// How many arguments are written, if there are `values`.
  std::size_t count = 0;
};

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

  /// `open` is the parenthesis before the arguments.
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

class KernelFinder {
 public:
  KernelFinder(const Tokens& tokens, const Names& kernels) : tokens_(tokens), kernels_(kernels) {}

  /// Where the postfix expression that ends at `last` starts: `a::b<c>`, `(*f)`, `t.f[i]`.
  [[nodiscard]] std::optional<Index> start(Index last) const {
    if (tokens_.is_any(last, {")", "]", ">"})) {
      const auto open = tokens_[last] == ">" ? template_start(last) : tokens_.partner(last);
      if (!open) return std::nullopt;
      if (tokens_[last] != ")") return start(*open - 1);
      if (tokens_.is_word(*open - 1) && !tokens_.is_any(*open - 1, {"else", "do", "return"})) {
        return start(*open - 1);  // A call, or the head of an `if` or a loop.
      }
      if (tokens_.spell(*open - 3, {"(", "void", ")"})) return open;
      return start(*open - 1).value_or(*open);
    }
    if (!is_name(last)) return std::nullopt;
    const Index joint = tokens_[last - 1] == "template" ? last - 2 : last - 1;
    if (!tokens_.is_any(joint, {"::", ".", "->"})) return last;
    if (tokens_.spell(joint - 1, {"}", "."})) {  // A member of a temporary.
      return start(tokens_.partner(joint - 1).value_or(0) - 1);
    }
    if (tokens_.spell(joint - 3, {"(", "void", ")"})) return joint;
    return start(joint - 1).value_or(joint);
  }

 private:
  /// A word that can be part of an expression, unlike one that introduces it.
  [[nodiscard]] bool is_name(Index at) const {
    return tokens_.is_word(at) && !tokens_.is_any(at, {"if", "constexpr", "else", "for", "while",
                                                       "do", "switch", "return"});
  }

  /// In `k<n < 4>` only the kernel's name tells which `<` is the bracket.
  [[nodiscard]] std::optional<Index> template_start(Index close) const {
    Index unopened = 0;
    for (Index at = close; at >= 0 && !tokens_.opens(at) && tokens_[at] != ";"; --at) {
      if (tokens_.closes(at)) at = tokens_.partner(at).value_or(0);
      if (!tokens_.is_angle(at)) continue;
      unopened += tokens_[at] == ">" ? 1 : -1;
      if (unopened > 0 || tokens_[at] == ">") continue;
      if (kernels_.contains(tokens_[at - 1])) return at;
    }
    return tokens_.partner(close);
  }

  const Tokens& tokens_;
  const Names& kernels_;
};

/// The last `>>>(` of the statement, since earlier ones close templates in the configuration.
std::optional<Index> configuration_end(const Tokens& tokens, Index from) {
  std::optional<Index> end;
  for (auto at = tokens.find(from, {"<", ">"}); at; at = tokens.find(*at + 1, {"<", ">"})) {
    if (tokens.spell(*at, {"<", "<", "<"})) break;
    if (tokens.spell(*at, {">", ">", ">", "("})) end = at;
  }
  return end;
}

/// Whether the expression that starts at `at` is one of the templates, with its arguments.
bool names_any(const Tokens& tokens, Index at, const Names& templates) {
  while (tokens.is_any(at, {"(", "::"}) || tokens[at + 1] == "::") ++at;
  return templates.contains(tokens[at]) && tokens[at + 1] == "<";
}

}  // namespace

void rewrite_launch(const Tokens& tokens, Index at, const Kernels& kernels, Edits& edits) {
  if (!tokens.spell(at, {"<", "<", "<"}) || tokens[at - 1] == "operator") return;
  auto start = KernelFinder(tokens, kernels.all).start(at - 1);
  const auto end = configuration_end(tokens, at + 3);
  if (!start || !end) return;
  if (tokens[*start] == kKernel) edits[(*start)++].text = "";

  const Index open = *end + 3;
  const CallShape shape = Shaper(tokens).shape(open);
  const std::string kernel = tokens.join(*start, at - 1);
  const std::string probe = "anyshmem_probe(" + kernel + ")";
  const std::string resolve =
      shape.has_literals && names_any(tokens, *start, kernels.with_default_types)
          ? "nullptr"
          : "[&](auto anyshmem_probe) -> decltype(" + probe + ") { return " + probe + "; }";
  edits[*start].before += " ::anyshmem::detail::cpu::configure(" + resolve + ", [&](" +
                          shape.parameters + ") -> decltype(" + kernel + "(" + shape.arguments +
                          ")) { ";
  edits.replace(at, at + 2, "(" + shape.arguments + "); }, ");
  edits.replace(*end, *end + 2, ")");
  if (!shape.values) return;
  edits[open].before += ".template with_braces<" + std::to_string(shape.count) +
                        ">([&](const auto& anyshmem_launch) { anyshmem_launch";
  edits[tokens.partner(open).value_or(open)].after +=
      "; }, [&](const auto& anyshmem_launch) { anyshmem_launch(" + rewrite_hip(*shape.values) +
      "); })";
}

}  // namespace anyshmem::detail
