#include "compiler/arguments.hpp"

#include <algorithm>
#include <cctype>
#include <fstream>

namespace anyshmem::tools {
namespace {

using Kind = Argument::Kind;
using Names = std::initializer_list<std::string_view>;

bool is_any(std::string_view word, Names names) {
  return std::find(names.begin(), names.end(), word) != names.end();
}

bool starts_with_any(std::string_view word, Names prefixes) {
  return std::any_of(prefixes.begin(), prefixes.end(),
                     [&](std::string_view prefix) { return word.starts_with(prefix); });
}

/// Options of gcc, clang and nvcc whose value may be the next word.
bool takes_value(std::string_view option) {
  // clang-format off
  return is_any(option, {
      "-o", "-x", "-I", "-D", "-U", "-L", "-l", "-B", "-T", "-u", "-z", "-MF", "-MT", "-MQ",
      "-include", "-imacros", "-isystem", "-iquote", "-idirafter", "-isysroot", "--sysroot",
      "--param", "-target", "-mllvm", "-Xclang", "-Xlinker", "-Xassembler", "-Xpreprocessor",
      "-Xcompiler", "-Xptxas", "-Xcudafe", "-Xfatbin", "-Xnvlink", "-arch", "-code", "-gencode",
      "-ccbin", "-std", "-rdc", "-cudart", "-maxrregcount", "-diag-suppress", "--compiler-options",
      "--linker-options", "--ptxas-options", "--gpu-architecture", "--generate-code",
      "--default-stream", "--std", "--threads"});
  // clang-format on
}

Kind kind_of_option(std::string_view option) {
  if (option.starts_with("-M")) return Kind::kDependency;
  if (starts_with_any(option, {"-I", "-D", "-U", "-include", "-imacros", "-isystem", "-iquote",
                               "-idirafter", "-Wp,", "-Xpreprocessor"})) {
    return Kind::kPreprocessor;
  }
  const bool library = option.starts_with("-l") && !is_any(option, {"-lineinfo", "-lib", "-link"});
  if (library || starts_with_any(option, {"-L", "-Wl,", "-Xlinker", "-fuse-ld", "-static"}) ||
      is_any(option, {"-shared", "-rdynamic", "-pie", "-no-pie", "-s", "-T", "-u", "-z"})) {
    return Kind::kLinker;
  }
  return Kind::kGeneral;
}

std::optional<Arguments::Goal> goal_of(std::string_view option) {
  using Goal = Arguments::Goal;
  if (is_any(option, {"-c", "-cubin", "-ptx", "-fatbin", "--genco"})) return Goal::kObject;
  if (option == "-S") return Goal::kAssembly;
  if (option == "-fsyntax-only") return Goal::kSyntax;
  if (is_any(option, {"-E", "-M", "-MM"})) return Goal::kPreprocessed;
  return std::nullopt;
}

bool is_hip_source(const std::string& file, std::string_view language) {
  if (language != "none") return is_any(language, {"c++", "cu", "cuda", "hip"});
  return is_any(std::filesystem::path(file).extension().string(),
                {".cpp", ".cc", ".cxx", ".c++", ".C", ".cu", ".hip"});
}

/// Splits a response file as gcc does: at white space, with quotes and backslashes.
Words read_response_file(std::istream& file) {
  Words words;
  bool in_word = false;
  char open_quote = 0;
  for (char letter = 0; file.get(letter);) {
    if (open_quote == 0 && std::isspace(static_cast<unsigned char>(letter)) != 0) {
      in_word = false;
      continue;
    }
    if (!in_word) words.emplace_back();
    in_word = true;
    if (letter == '\\') {
      if (file.get(letter)) words.back() += letter;
    } else if (open_quote == 0 && (letter == '"' || letter == '\'')) {
      open_quote = letter;
    } else if (letter == open_quote) {
      open_quote = 0;
    } else {
      words.back() += letter;
    }
  }
  return words;
}

}  // namespace

WrapperOptions take_wrapper_options(Words& words) {
  WrapperOptions options;
  Words rest;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string name = word->substr(0, word->find('='));
    const auto value = [&] {
      if (name.size() + 1 < word->size()) return word->substr(name.size() + 1);
      if (name != *word || word + 1 == words.end()) throw Error(name, " needs a value");
      return *++word;
    };
    if (takes_value(*word) && word + 1 != words.end()) {  // As in -Xlinker -h, it is not ours.
      rest.push_back(*word);
      rest.push_back(*++word);
    } else if (name == "--device") {
      options.device = parse_device(value());
    } else if (name == "--compiler") {
      options.compiler = value();
    } else if (name == "--launcher") {
      options.launcher.push_back(value());
    } else if (name == "--gpu") {
      options.gpus.push_back(value());
    } else if (name == "--as") {
      options.home = value();
    } else if (*word == "--no-mpi") {
      options.with_mpi = false;
    } else if (is_any(name, {"--offload-arch", "--amdgpu-target"})) {
      options.for_hipcc.push_back(concat(name, '=', value()));
    } else if (is_any(name,
                      {"--rocm-path", "--hip-path", "--rocm-device-lib-path", "--offload-compress",
                       "--gpu-max-threads-per-block", "-parallel-jobs", "-munsafe-fp-atomics"})) {
      options.for_hipcc.push_back(*word);
    } else if (*word == "--in-front-of") {
      options.in_front = true;
    } else if (*word == "--in-front-of-linker") {
      options.in_front_of_linker = true;
    } else if (is_any(*word, {"--show", "-show", "--showme", "-showme"})) {
      options.show = true;
    } else if (starts_with_any(*word, {"--showme:", "-showme:"})) {
      options.query = word->substr(word->find(':') + 1);
    } else if (is_any(*word, {"--help", "-h"})) {
      options.help = true;
    } else if (word->starts_with('@')) {
      std::ifstream file(word->substr(1));
      if (!file) throw Error("cannot read the response file '", word->substr(1), "'");
      rest += read_response_file(file);
    } else {
      rest.push_back(*word);
    }
  }
  words = std::move(rest);
  return options;
}

bool take_relocatable(Words& words) {
  bool relocatable = false;
  Words rest;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string name = word->substr(0, word->find('='));
    if (is_any(name, {"-rdc", "--relocatable-device-code"})) {
      const bool apart = name == *word && word + 1 != words.end();
      const std::string value = apart ? *++word : word->substr(word->find('=') + 1);
      if (!is_any(value, {"true", "false"})) throw Error(name, " takes true or false");
      relocatable = value == "true";
    } else if (is_any(*word, {"-fgpu-rdc", "-fno-gpu-rdc"})) {
      relocatable = *word == "-fgpu-rdc";
    } else if (is_any(*word, {"-dc", "--device-c"})) {
      relocatable = true;
      rest.emplace_back("-c");
    } else if (*word != "--hip-link") {
      rest.push_back(*word);
      if (takes_value(*word) && word + 1 != words.end()) rest.push_back(*++word);
    }
  }
  words = std::move(rest);
  return relocatable;
}

Arguments::Arguments(Words words) : relocatable(take_relocatable(words)) {
  std::string language = "none";
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (!word->starts_with('-') || *word == "-") {
      if (is_hip_source(*word, language)) {
        list.push_back({Kind::kSource, {*word}});
      } else if (language == "none") {
        list.push_back({Kind::kOtherInput, {*word}});
      } else {
        list.push_back({Kind::kOtherInput, {"-x", language, *word, "-x", "none"}});
      }
      continue;
    }

    Words option = {*word};
    if (takes_value(*word)) {
      if (word + 1 == words.end()) throw Error(*word, " needs a value");
      option.push_back(*++word);
    }
    const std::string& name = option.front();
    const auto value = [&] { return option.size() == 2 ? option.back() : name.substr(2); };
    if (const auto wanted = goal_of(name)) {
      if (*wanted >= goal) goal = *wanted, goal_flag = name;
    } else if (name.starts_with("-x")) {
      language = value();
    } else if (name.starts_with("-o") && !name.starts_with("-opt")) {
      output = value();
    } else {
      list.push_back({kind_of_option(name), option});
    }
  }
}

Words Arguments::of(std::initializer_list<Kind> kinds) const {
  Words words;
  for (const Argument& argument : list) {
    if (std::find(kinds.begin(), kinds.end(), argument.kind) != kinds.end()) {
      words += argument.words;
    }
  }
  return words;
}

bool Arguments::has(Names prefixes) const {
  return std::any_of(list.begin(), list.end(), [&](const Argument& argument) {
    const Words& words = argument.words;
    return starts_with_any(words.size() == 2 ? words[0] + '=' + words[1] : words[0], prefixes);
  });
}

bool Arguments::has_inputs() const { return !of({Kind::kSource, Kind::kOtherInput}).empty(); }

}  // namespace anyshmem::tools
