// The generated code calls into include/compat/cpu/detail/launch.hpp, and the markers come from
// qualifiers.hpp beside it.
#include "rewrite.hpp"

#include <set>
#include <vector>

#include "launch.hpp"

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
      if (token == "<") rewrite_launch(tokens_, at, kernels_, edits_);
      if (token == "{") enter_scope(at);
      if (token == "}" && scopes_.size() > 1) scopes_.pop_back();
      if (token == "void") cast_of_kernel(at);
      if (token == "while" && at < device_code_end_) spin_loop(at);
      if (token == kGlobal || token == kDevice) device_function(at);
      if (token == kShared) shared_variable(at);
      // The standard library has this word inside attributes, so it cannot be a macro.
      if (token == "__noinline__" && !tokens_.is_any(at - 1, {"(", ",", "::"})) {
        edits_[at].text = "__attribute__((noinline))";
      }
    }
    return edits_.apply(source_, tokens_);
  }

 private:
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
                  tokens_.is_any(cast - 2, {"hipLaunchKernel", "hipLaunchCooperativeKernel",
                                            "nvshmemx_collective_launch"});
    for (Index word = first; word <= *last; ++word) wanted |= kernels_.all.contains(tokens_[word]);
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
      if (tokens_.is_word(*open - 1)) kernels_.all.insert(tokens_[*open - 1]);
      if (has_default_type(at)) kernels_.with_default_types.insert(tokens_[*open - 1]);
      break;
    }
  }

  /// Whether the declaration has something like `class T =` before `at`.
  [[nodiscard]] bool has_default_type(Index at) const {
    for (; at > 0 && !tokens_.is_any(at, {";", "{", "}"}); --at) {
      if (tokens_[at] == "=" && tokens_.is_any(at - 2, {"class", "typename"})) return true;
    }
    return false;
  }

  /// A loop with no body, or on a volatile read, waits for a thread that may need its turn first.
  void spin_loop(Index at) {
    const auto close = tokens_[at + 1] == "(" ? tokens_.partner(at + 1) : std::nullopt;
    if (!close || (*close == at + 3 && tokens_.is_any(at + 2, {"0", "false"}))) return;
    bool spins = tokens_[*close + 1] == ";" || tokens_.spell(*close + 1, {"{", "}"});
    for (Index word = at; word < *close; ++word) spins |= tokens_[word] == "volatile";
    if (!spins) return;
    // With its condition untouched, a compiler still sees that a loop on a constant never ends.
    const std::string spin = "::anyshmem::detail::cpu::spin()";
    if (const auto body = body_of_loop(at, *close)) {
      edits_[*body].after += spin + ";";
      return;
    }
    // A condition that declares a variable cannot be an operand.
    const auto equals = tokens_.find(at + 2, {"="});
    if (equals && tokens_.is_word(*equals - 1) && tokens_[*equals + 1] != "=") return;
    edits_[at + 1].after += "(";
    edits_[*close].before += ") && (" + spin + ", true)";
  }

  /// The brace that opens the body of the loop whose `while` and condition reach from `at` to
  /// `close`.
  [[nodiscard]] std::optional<Index> body_of_loop(Index at, Index close) const {
    if (tokens_[close + 1] == "{") return close + 1;
    const auto open = tokens_[at - 1] == "}" ? tokens_.partner(at - 1) : std::nullopt;
    return open && tokens_[*open - 1] == "do" ? open : std::nullopt;
  }

  /// A namespace has the same name each time that it is opened. Any other scope has its own.
  void enter_scope(Index open) {
    Index head = open - 1;
    while (tokens_[head] != "namespace" && (tokens_.is_word(head) || tokens_[head] == "::")) --head;
    std::string scope = scopes_.back();
    if (tokens_[head] == "namespace") {
      scope += "::";
      while (++head < open) scope += tokens_[head];
    } else if (!tokens_.spell(open - 2, {"extern", "\"C\""})) {
      scope = std::to_string(open);
    }
    scopes_.push_back(std::move(scope));
  }

  /// `extern __shared__ T name[];` becomes a reference to the work-group's dynamic block. Since a
  /// reference is defined only once, a repeated declaration gets a name that nothing uses.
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
        if (!dynamic_arrays_.insert(scopes_.back() + "::" + name).second) {
          name = "anyshmem_repeated" + std::to_string(stop);
        }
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
  Edits edits_;
  Kernels kernels_;
  std::vector<std::string> scopes_{""};
  std::set<std::string> dynamic_arrays_;  ///< With their scopes.
  Index device_code_end_ = 0;
};

}  // namespace

std::string rewrite_hip(std::string_view source) { return Rewriter(source).run(); }

}  // namespace anyshmem::detail
