#include "compiler/cuda_source.hpp"

#include <algorithm>
#include <cctype>
#include <iomanip>
#include <map>
#include <sstream>

#include "tokens.hpp"

namespace anyshmem::tools {
namespace {

enum class Spelling { kFlag, kValue, kForHost, kHostCompiler };

/// A kFlag is dropped, and a kValue with its value.
const std::map<std::string, Spelling> kNvccOptions = [] {
  std::map<std::string, Spelling> options;
  const auto add = [&](Spelling spelling, const char* names) {
    for (const std::string& name : split(names)) options[name] = spelling;
  };
  add(Spelling::kFlag,
      "-lineinfo --generate-line-info -G --device-debug -dlto --dlink-time-opt -use_fast_math "
      "--use_fast_math --expt-relaxed-constexpr -expt-relaxed-constexpr --extended-lambda "
      "-extended-lambda --expt-extended-lambda -forward-unknown-to-host-compiler "
      "--forward-unknown-to-host-compiler -Wno-deprecated-gpu-targets -res-usage --resource-usage "
      "-allow-unsupported-compiler -m64 -lcuda -lcudart -lcudart_static -lcudadevrt -lnvidia-ml "
      "-lnvToolsExt");
  add(Spelling::kValue,
      "-arch --gpu-architecture -code --gpu-code -gencode --generate-code -Xptxas --ptxas-options "
      "-Xnvlink -Xfatbin -Xcudafe -maxrregcount --maxrregcount -cudart --cudart -t --threads "
      "-diag-suppress --diag-suppress -ftz --ftz -fmad --fmad -prec-div --prec-div -prec-sqrt "
      "--prec-sqrt");
  add(Spelling::kForHost, "-Xcompiler --compiler-options");
  add(Spelling::kHostCompiler, "-ccbin --compiler-bindir");
  return options;
}();

/// The CPU's assembly has none of PTX's types, scopes and spaces behind a dot.
bool is_ptx(std::string_view text) {
  const Words marks = split(
      ".u16 .u32 .u64 .s32 .s64 .b16 .b32 .b64 .f16 .f32 .f64 .sync .sys .gl "
      ".gpu .cta .shared .async \"trap;");
  return std::ranges::any_of(
      marks, [&](const std::string& mark) { return text.find(mark) != std::string_view::npos; });
}

/// Counts the lines from the last of the preprocessor's markers.
std::string place_of(std::string_view unit, std::size_t offset) {
  const std::size_t marker = unit.rfind("\n# ", offset) + 1;  // Else the unit's first line.
  std::istringstream text(std::string(unit.substr(marker + 1, unit.find('\n', marker) - marker)));
  long line = 0;
  std::string file;
  text >> line >> std::quoted(file);
  return concat(file, ':', line - 1 + std::count(&unit[marker], &unit[offset], '\n'));
}

}  // namespace

void respell_nvcc_options(Words& words, WrapperOptions& options) {
  Words rest;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string name = word->substr(0, word->find('='));
    const auto value = [&] {
      if (name != *word) return word->substr(name.size() + 1);
      if (word + 1 == words.end()) throw Error(name, " needs a value");
      return *++word;
    };
    const auto known = kNvccOptions.find(name);
    if (name == "-Xlinker" || name == "--linker-options") {
      rest.push_back("-Wl," + value());
    } else if (name == "-std" || name == "--std") {
      // The headers need C++17, which takes nearly all older source too.
      const std::string dialect = value();
      rest.push_back("-std=" + (dialect == "c++11" || dialect == "c++14" ? "c++17" : dialect));
    } else if (known == kNvccOptions.end()) {
      const bool threads = name.starts_with("-t") && std::isdigit(name[2]) != 0;
      if (!threads) rest.push_back(*word);
    } else if (known->second == Spelling::kValue) {
      value();
    } else if (known->second == Spelling::kForHost) {
      std::string flags = value();
      if (!flags.starts_with("-Wl,")) std::ranges::replace(flags, ',', ' ');
      rest += split(flags);
    } else if (known->second == Spelling::kHostCompiler) {
      // hipcc has no host compiler, so there the home's MPI stands in for an MPI wrapper.
      const std::string compiler = value();
      if (options.device != Device::kCpu || std::filesystem::is_directory(compiler)) continue;
      options.compiler = compiler;
      if (std::filesystem::path(compiler).filename().string().starts_with("mpi"))
        options.with_mpi = false;
    }
  }
  words = std::move(rest);

  // Device code is linked with the program here, so this step only has an object to leave.
  if (std::erase(words, "-dlink") + std::erase(words, "--device-link") != 0) {
    const std::string output = Arguments(words).output;
    words = {"-c", "-x", "c", "/dev/null", "-o", output.empty() ? "a_dlink.o" : output};
  }
}

std::string find_inline_ptx(std::string_view unit) {
  const detail::Tokens tokens(unit);
  for (detail::Tokens::Index at = 0; at < tokens.size(); ++at) {
    if (!tokens.is_any(at, {"asm", "__asm", "__asm__"})) continue;
    auto text = at + 1;
    while (tokens.is_word(text)) ++text;
    for (++text; tokens[text].ends_with('"'); ++text) {
      if (is_ptx(tokens[text])) return place_of(unit, tokens[at].data() - unit.data());
    }
  }
  return "";
}

}  // namespace anyshmem::tools
