#include "launch.hpp"

#include "call_shape.hpp"
#include "rewrite.hpp"

namespace anyshmem::detail {
namespace {

using Index = Tokens::Index;

/// hipLaunchKernelGGL puts this before its kernel, which is in parentheses.
constexpr std::string_view kKernel = "__anyshmem_kernel__";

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
  const CallShape shape = shape_of_call(tokens, open);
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
