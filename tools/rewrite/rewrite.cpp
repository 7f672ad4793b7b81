// The generated code calls into include/compat/cpu/detail/launch.hpp, and the markers come from
// qualifiers.hpp beside it.
#include "rewrite.hpp"

#include <map>
#include <set>

#include "tokens.hpp"

namespace anyshmem::detail {
namespace {

using Index = Tokens::Index;

constexpr std::string_view kGlobal = "__anyshmem_global__";
constexpr std::string_view kDevice = "__anyshmem_device__";
constexpr std::string_view kShared = "__anyshmem_shared__";

class Rewriter {
 public:
  explicit Rewriter(std::string_view source) : source_(source), tokens_(source) {}

  std::string run() {
    for (Index at = 0; at < tokens_.size(); ++at) {
      const std::string_view token = tokens_[at];
      if (token == "<") launch(at);
      if (token == "void") cast_of_kernel(at);
      if (token == "while" && at < device_code_end_) spin_loop(at);
      if (token == kGlobal || token == kDevice) device_function(at);
      if (token == kShared) shared_variable(at);
      // The standard library has this word inside attributes, so it cannot be a macro.
      if (token == "__noinline__" && !tokens_.is_any(at - 1, {"(", ",", "::"})) {
        edits_[at].text = "__attribute__((noinline))";
      }
    }
    return edited();
  }

 private:
  struct Edit {
    std::string before;
    std::optional<std::string> text;
    std::string after;
  };

  [[nodiscard]] std::string edited() const {
    std::string result;
    std::size_t copied = 0;
    for (const auto& [at, edit] : edits_) {
      const std::string_view token = tokens_[at];
      const auto offset = static_cast<std::size_t>(token.data() - source_.data());
      result.append(source_.substr(copied, offset - copied)).append(edit.before);
      result.append(edit.text ? *edit.text : token).append(edit.after);
      copied = offset + token.size();
    }
    return result.append(source_.substr(copied));
  }

  void replace(Index first, Index last, std::string text) {
    for (Index at = first; at <= last; ++at) edits_[at].text = "";
    edits_[first].text = std::move(text);
  }

  /// A word that can be part of an expression, unlike one that introduces it.
  [[nodiscard]] bool is_name(Index at) const {
    return tokens_.is_word(at) &&
           !tokens_.is_any(at, {"if", "constexpr", "else", "for", "while", "do", "return"});
  }

  /// Where the postfix expression that ends at `last` starts: `a::b<c>`, `(*f)`, `t.f[i]`.
  [[nodiscard]] std::optional<Index> expression_start(Index last) const {
    if (tokens_.is_any(last, {")", "]", ">"})) {
      const auto open = tokens_.partner(last);
      if (!open) return std::nullopt;
      if (tokens_[last] != ")") return expression_start(*open - 1);
      if (tokens_.is_word(*open - 1) && !tokens_.is_any(*open - 1, {"else", "do", "return"})) {
        return expression_start(*open - 1);  // A call, or the head of an `if` or a loop.
      }
      return expression_start(*open - 1).value_or(*open);
    }
    if (!is_name(last)) return std::nullopt;
    const Index joint = tokens_[last - 1] == "template" ? last - 2 : last - 1;
    if (!tokens_.is_any(joint, {"::", ".", "->"})) return last;
    return expression_start(joint - 1).value_or(joint);
  }

  /// The last `>>>(` of the statement, since earlier ones close templates in the configuration.
  [[nodiscard]] std::optional<Index> configuration_end(Index from) const {
    std::optional<Index> end;
    for (auto at = tokens_.find(from, {"<", ">"}); at; at = tokens_.find(*at + 1, {"<", ">"})) {
      if (tokens_.spell(*at, {"<", "<", "<"})) break;
      if (tokens_.spell(*at, {">", ">", ">", "("})) end = at;
    }
    return end;
  }

  /// `kernel<<<configuration>>>` becomes what hipLaunchKernelGGL expands to.
  void launch(Index at) {
    if (!tokens_.spell(at, {"<", "<", "<"}) || tokens_[at - 1] == "operator") return;
    const auto start = expression_start(at - 1);
    const auto end = configuration_end(at + 3);
    if (!start || !end) return;
    const std::string probe = "anyshmem_probe(" + tokens_.join(*start, at - 1) + ")";
    edits_[*start].before += " ::anyshmem::detail::cpu::configure([&](auto anyshmem_probe) -> " +
                             ("decltype(" + probe + ") { return " + probe + "; }, ") +
                             "[&](auto&... anyshmem_arguments) { ";
    replace(at, at + 2, "(anyshmem_arguments...); }, ");
    replace(*end, *end + 2, ")");
  }

  /// A cast to `void*` loses the parameter types that hipLaunchKernel needs to copy the arguments,
  /// so the operand goes through a function that records them. `at` is the cast's `void`.
  void cast_of_kernel(Index at) {
    const Index open = tokens_[at - 1] == "const" ? at - 2 : at - 1;
    const Index close = tokens_[at + 1] == "const" ? at + 3 : at + 2;
    if (tokens_[close - 1] != "*") return;
    const bool named = tokens_.spell(open - 1, {"reinterpret_cast", "<"}) && tokens_[close] == ">";
    if (!named && (tokens_[open] != "(" || tokens_[close] != ")")) return;

    const Index cast = named ? open - 1 : open;
    const Index first = close + 1;
    const auto last = operand_end(first);
    if (!last) return;
    bool wanted = tokens_[cast - 1] == "(" &&
                  tokens_.is_any(cast - 2, {"hipLaunchKernel", "hipLaunchCooperativeKernel"});
    for (Index word = first; word <= *last; ++word) wanted |= kernels_.contains(tokens_[word]);
    if (!wanted) return;
    edits_[first].before += "(::anyshmem::detail::cpu::remember(";
    edits_[*last].after += "))";
  }

  /// The end of a cast's operand of the form `(...)` or `&a::b<c>[i]`, if nothing more follows.
  [[nodiscard]] std::optional<Index> operand_end(Index first) const {
    Index at = tokens_[first] == "&" ? first + 1 : first;
    while (tokens_.is_word(at) || tokens_.is_any(at, {"::", "<", "(", "[", ".", "->"})) {
      if (tokens_.is_any(at, {"<", "(", "["})) at = tokens_.partner(at).value_or(tokens_.size());
      ++at;
    }
    if (at == first || !tokens_.is_any(at, {",", ")", ";", "}", ":"})) return std::nullopt;
    return at - 1;
  }

  /// Drops the marker, and notes a kernel's name and how far the function's body reaches.
  void device_function(Index at) {
    edits_[at].text = "";
    if (const auto body = tokens_.find(at, {"{"})) {
      device_code_end_ = std::max(device_code_end_, tokens_.partner(*body).value_or(0));
    }
    if (tokens_[at] != kGlobal) return;
    for (auto open = tokens_.find(at, {"("}); open;
         open = tokens_.find(tokens_.partner(*open).value_or(tokens_.size()) + 1, {"("})) {
      if (tokens_[*open - 1] == "__attribute__") continue;
      if (tokens_.is_word(*open - 1)) kernels_.insert(tokens_[*open - 1]);
      break;
    }
  }

  /// A loop with no body, or on a volatile read, waits for a thread that may need its turn first.
  void spin_loop(Index at) {
    const auto close = tokens_[at + 1] == "(" ? tokens_.partner(at + 1) : std::nullopt;
    if (!close || (*close == at + 3 && tokens_.is_any(at + 2, {"0", "false"}))) return;
    bool spins = tokens_[*close + 1] == ";" || tokens_.spell(*close + 1, {"{", "}"});
    for (Index word = at; word < *close; ++word) spins |= tokens_[word] == "volatile";
    if (!spins) return;
    // A condition that declares a variable cannot be an operand.
    const auto equals = tokens_.find(at + 2, {"="});
    if (equals && tokens_.is_word(*equals - 1) && tokens_[*equals + 1] != "=") return;
    edits_[at + 1].after += "(";
    edits_[*close].before += ") && ::anyshmem::detail::cpu::spin()";
  }

  /// `extern __shared__ T name[];` becomes a reference to the work-group's dynamic block.
  void shared_variable(Index at) {
    edits_[at].text = "thread_local";
    const auto end = tokens_.find(at, {";"});
    Index first = at;
    while (first > 0 && !tokens_.is_any(first - 1, {";", "{", "}"})) --first;
    const auto keyword = tokens_.find(first, {"extern"});
    if (!end || !keyword) return;

    std::string name;
    for (auto next = tokens_.find(at, {"[", ",", ";"}); next && *next <= *end;) {
      Index stop = *next;
      if (tokens_.spell(stop, {"[", "]"}) && tokens_.is_word(stop - 1)) {
        name = tokens_[stop - 1];
        edits_[stop - 1].text = "(&" + name + ")";
        edits_[*keyword].text = "static __attribute__((unused))";
      } else if (tokens_[stop] != "[" && !name.empty()) {
        edits_[stop].before += " = ::anyshmem::detail::cpu::dynamic_shared<decltype(";
        edits_[stop].before += name + ")>()";
        name.clear();
      }
      if (tokens_[stop] == "[") stop = tokens_.partner(stop).value_or(*end);
      next = tokens_.find(stop + 1, {"[", ",", ";"});
    }
  }

  std::string_view source_;
  Tokens tokens_;
  std::map<Index, Edit> edits_;
  std::set<std::string_view> kernels_;
  Index device_code_end_ = 0;
};

}  // namespace

std::string rewrite_hip(std::string_view source) { return Rewriter(source).run(); }

}  // namespace anyshmem::detail
