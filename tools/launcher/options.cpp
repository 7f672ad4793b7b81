#include "launcher/options.hpp"

#include <charconv>

namespace anyshmem::tools {

const char* const kRunHelp = R"(Usage: anyshmem-run -n N [options] program [arguments]

Starts N PEs of the program on this machine and deals the GPUs out among them.
If one fails, it is named and the others are stopped. PE 0 gets the standard input.

  -n N, -np N  the number of PEs
  --mpi        go through mpirun, for a program that calls MPI itself
  --no-mps     start no MPS server for PEs that share an NVIDIA GPU; they then take turns
  --version    print the version
  --help       print this

The exit status is that of the PE that failed first, or 128 plus the signal that ended it.
With ROCSHMEM_BACKEND=ro or ANYSHMEM_PES_PER_NODE the job goes through mpirun,
unless ANYSHMEM_TRANSPORT=ucx or there is no MPI.
For several machines, use mpirun or srun. anyshmem-info lists the settings.
)";

namespace {

int parse_pes(const std::string& option, const std::string& text) {
  constexpr int kMostPes = 1024;
  int pes = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, pes).ptr != end || pes < 1 || pes > kMostPes) {
    throw Error(option, " needs a number of PEs from 1 to ", kMostPes, ", not '", text, "'");
  }
  return pes;
}

/// Like mpirun, this also looks in the current folder.
std::string locate(const std::string& program) {
  if (find_program(program)) return program;
  if (auto here = find_program("./" + program)) return *here;
  std::error_code ignored;
  const auto status = std::filesystem::status(program, ignored);
  throw Error("cannot run '", program, "': ",
              !exists(status)        ? "no such program"
              : is_directory(status) ? "it is a folder"
                                     : "it is not executable");
}

}  // namespace

RunOptions::RunOptions(const Words& words) {
  auto word = words.begin();
  for (; word != words.end() && word->starts_with('-'); ++word) {
    const std::string& option = *word;
    const std::string name = option.substr(0, option.find('='));
    if (name == "-n" || name == "-np" || name == "--np") {
      if (name == option && ++word == words.end()) throw Error(name, " needs a number of PEs");
      pes = parse_pes(name, name == option ? *word : option.substr(name.size() + 1));
    } else if (option.starts_with("-n") && option.find_first_of("0123456789") == 2) {
      pes = parse_pes("-n", option.substr(2));
    } else if (option == "--mpi") {
      mpi = true;
    } else if (option == "--no-mps") {
      mps = false;
    } else if (option == "--help" || option == "-h") {
      help = true;
    } else if (option == "--version") {
      version = true;
    } else if (option == "--") {
      ++word;
      break;
    } else {
      throw Error("unknown option '", option, "'; see --help");
    }
  }
  if (help || version) return;

  command.assign(word, words.end());
  if (command.empty()) throw Error("no program to run; see --help");
  if (pes == 0) throw Error("give the number of PEs before the program, as in -n 2");
  command.front() = locate(command.front());
}

}  // namespace anyshmem::tools
