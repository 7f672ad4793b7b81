#include "compiler/driver.hpp"

#include <cstdio>
#include <fstream>

#include "compiler/cuda_source.hpp"
#include "rewrite.hpp"

namespace anyshmem::tools {
namespace {

namespace fs = std::filesystem;
using Goal = Arguments::Goal;
using Kind = Argument::Kind;

std::string content_of(const fs::path& path) {
  std::ostringstream stream;
  stream << std::ifstream(path).rdbuf();
  return stream.str();
}

/// Returns the flags that the unit needs. Compilers suppress these warnings inside macros, but
/// cannot recognize macros in preprocessed code.
Words rewrite_file(const fs::path& path) {
  const std::string unit = content_of(path);
  std::ofstream file(path);
  if (!(file << detail::rewrite_hip(detail::restore_label_comments(unit))).flush()) {
    throw Error("cannot write ", path);
  }
  const bool from_clang = unit.find("\"<command line>\"") != std::string::npos;
  if (!from_clang) return {"-Wno-address", "-Wno-tautological-compare"};
  return {"-Wno-address",     "-Wno-tautological-compare",     "-Wno-parentheses-equality",
          "-Wno-self-assign", "-Wno-constant-logical-operand", "-Wno-unused-value"};
}

/// Sources are compiled one by one, since nvcc would apply "-x cu" to objects and libraries too.
class Driver {
 public:
  Driver(const WrapperOptions& options, const Arguments& arguments, const Toolchain& toolchain)
      : options_(options), arguments_(arguments), toolchain_(toolchain) {}

  int build() { return arguments_.goal == Goal::kProgram ? build_program() : build_each(); }

 private:
  int build_program() {
    link_flags(toolchain_.device());  // A missing library should not cost a compilation.
    Words words;
    for (const Argument& argument : arguments_.list) {
      if (argument.kind == Kind::kSource) {
        const std::string object = scratch_file(argument.words.front(), ".o");
        if (const int status = compile_for_link(argument.words.front(), object)) return status;
        words.push_back(object);
      } else if (argument.kind != Kind::kDependency) {
        words += argument.words;
      }
    }
    return step(toolchain_.link(words + output_flags(arguments_.output)));
  }

  /// Files such as gcov's notes are named after the object, so that is made where g++ would put
  /// them.
  int compile_for_link(const std::string& source, const std::string& object) {
    if (!arguments_.has({"--coverage", "-coverage", "-ftest-coverage", "-fprofile-", "-fdump-",
                         "-fstack-usage", "-gsplit-dwarf"})) {
      return compile(source, "-c", object);
    }
    const fs::path program = arguments_.output.empty() ? "a" : arguments_.output;
    const std::string stem = fs::path(source).stem();
    const bool namesake =
        program.filename() == stem && arguments_.of({Kind::kSource, Kind::kOtherInput}).size() == 1;
    const std::string beside = concat(program.string(), namesake ? "" : "-" + stem, ".anyshmem-o");
    if (const int status = compile(source, "-c", beside)) return status;
    return step({"mv", "--", beside, object});
  }

  int build_each() {
    const Words sources = arguments_.of({Kind::kSource});
    const Words others = arguments_.of({Kind::kOtherInput});
    if (!arguments_.output.empty() && sources.size() + (others.empty() ? 0 : 1) > 1) {
      throw Error("-o with ", arguments_.goal_flag, " takes one source, not several");
    }
    for (const std::string& source : sources) {
      std::string output = arguments_.output;
      if (output.empty() && (arguments_.goal_flag == "-c" || arguments_.goal == Goal::kAssembly)) {
        output = fs::path(source).stem() += arguments_.goal == Goal::kObject ? ".o" : ".s";
      }
      if (const int status = compile(source, arguments_.goal_flag, output)) return status;
    }
    if (others.empty()) return 0;
    return step(Words{toolchain_.compiler(), arguments_.goal_flag} +
                arguments_.of({Kind::kGeneral, Kind::kPreprocessor, Kind::kDependency}) +
                toolchain_.includes() + others + output_flags(arguments_.output));
  }

  int compile(const std::string& source, const std::string& goal_flag, const std::string& output) {
    if (source != "-" && !fs::exists(source)) throw Error("no such file: '", source, "'");
    const Words flags =
        arguments_.of({Kind::kGeneral, Kind::kPreprocessor}) + dependency_flags(source);
    const Words goal = Words{goal_flag} + output_flags(output);
    if (toolchain_.device() != Device::kCpu || arguments_.goal == Goal::kPreprocessed) {
      const int status = step(options_.launcher + toolchain_.compile(flags + goal, source));
      if (status != 0 && toolchain_.device() == Device::kHip) look_for_ptx(source);
      return status;
    }

    // Rewriting after the preprocessor reaches launches in headers and macros too.
    const std::string unit = scratch_file(source, ".ii");
    const Words preprocess = {"-E", "-DANYSHMEM_REWRITING", "-o", unit};
    if (const int status = step(toolchain_.compile(flags + preprocess, source))) return status;
    const Words warnings = options_.show ? Words{} : rewrite_file(unit);
    const int status =
        step(options_.launcher + Words{toolchain_.compiler()} + toolchain_.defaults() +
             arguments_.of({Kind::kGeneral}) + warnings + goal + Words{unit});
    if (status != 0) name_ptx(unit);
    return status;
  }

  /// A compiler takes PTX for faulty assembly of its own processor.
  void name_ptx(const fs::path& unit) const {
    const std::string place = find_inline_ptx(content_of(unit));
    if (place.empty()) return;
    std::fprintf(
        stderr,
        "anyshmem-c++: %s: inline PTX works only on NVIDIA GPUs, and this build is for the "
        "%s device\n",
        place.c_str(), name_of(toolchain_.device()));
  }

  void look_for_ptx(const std::string& source) {
    if (source == "-") return;
    const std::string unit = scratch_file(source, ".ii");
    const Words preprocess =
        arguments_.of({Kind::kGeneral, Kind::kPreprocessor}) + Words{"-E", "--cuda-device-only"};
    // The errors have been printed once already. With several GPUs, clang would refuse an -o.
    run(Words{"sh", "-c", R"(exec "$@" >"$0" 2>/dev/null)", unit} +
        toolchain_.compile(preprocess, source));
    name_ptx(unit);
  }

  /// The compiler would name the dependency file and its target after our scratch files.
  [[nodiscard]] Words dependency_flags(const std::string& source) const {
    Words flags = arguments_.of({Kind::kDependency});
    if (!arguments_.has({"-MD", "-MMD"})) return flags;
    fs::path target = arguments_.output;
    if (target.empty()) target = fs::path(source).stem() += ".o";
    if (!arguments_.has({"-MT", "-MQ"})) flags += {"-MQ", target};
    if (!arguments_.has({"-MF"})) flags += {"-MF", target.replace_extension(".d")};
    return flags;
  }

  static Words output_flags(const std::string& output) {
    return output.empty() ? Words{} : Words{"-o", output};
  }

  std::string scratch_file(const std::string& source, const char* suffix) {
    return scratch_.path() /
           concat(scratch_files_++, '-', fs::path(source).stem().string(), suffix);
  }

  [[nodiscard]] int step(const Words& command) const {
    if (!options_.show) return run(command);
    std::puts(quote(command).c_str());
    return 0;
  }

  const WrapperOptions& options_;
  const Arguments& arguments_;
  const Toolchain& toolchain_;
  TemporaryFolder scratch_;
  int scratch_files_ = 0;
};

}  // namespace

int build_hip(const WrapperOptions& options, const Arguments& arguments,
              const Toolchain& toolchain) {
  return Driver(options, arguments, toolchain).build();
}

}  // namespace anyshmem::tools
