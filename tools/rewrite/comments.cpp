// GCC reads a comment such as "fall through" before a label. The preprocessor's -C would keep
// those, but also changes what some macros and directives mean.
#include <algorithm>
#include <fstream>
#include <iomanip>
#include <map>
#include <sstream>

#include "rewrite.hpp"
#include "tokens.hpp"

namespace anyshmem::detail {
namespace {

bool is_label(const Tokens& tokens, Tokens::Index at) {
  return tokens[at] == "case" || tokens.spell(at, {"default", ":"});
}

/// The comments in the text between two tokens, on one line.
std::string comments_in(std::string_view gap) {
  std::string comments;
  for (std::size_t at = gap.find('/'); at < gap.size(); at = gap.find('/', at)) {
    const bool block = gap.substr(at).starts_with("/*");
    if (!block && !gap.substr(at).starts_with("//")) {
      ++at;
      continue;
    }
    const std::size_t end = std::min(gap.find(block ? "*/" : "\n", at + 2), gap.size());
    std::string text(gap.substr(at + 2, end - at - 2));
    std::ranges::replace_if(
        text, [](char c) { return c == '\n' || c == '\r' || c == '/' || c == '*'; }, ' ');
    comments += "/*" + text + "*/";
    at = end + (block ? 2 : 0);
  }
  return comments;
}

/// For each line of a file, the comments before each of its labels.
using Comments = std::map<long, std::vector<std::string>>;

Comments read_comments(const std::string& file) {
  std::ostringstream stream;
  stream << std::ifstream(file).rdbuf();
  const std::string source = stream.str();
  const Tokens tokens(source);
  Comments comments;
  long line = 1;
  const char* counted = source.data();
  for (Tokens::Index at = 1; at < tokens.size(); ++at) {
    if (!is_label(tokens, at)) continue;
    line += std::count(counted, tokens[at].begin(), '\n');
    counted = tokens[at].begin();
    comments[line].push_back(comments_in({tokens[at - 1].end(), counted}));
  }
  return comments;
}

std::string with_comments(const std::string& line, const std::vector<std::string>& comments) {
  const Tokens tokens(line);
  std::string result;
  const char* copied = line.data();
  auto comment = comments.begin();
  for (Tokens::Index at = 0; at < tokens.size() && comment != comments.end(); ++at) {
    if (!is_label(tokens, at)) continue;
    result.append(copied, tokens[at].begin()).append(*comment++);
    copied = tokens[at].begin();
  }
  return result.append(copied, line.data() + line.size());
}

}  // namespace

std::string restore_label_comments(const std::string& unit) {
  std::map<std::string, Comments> files;
  std::string file;
  bool in_system_header = false;
  long number = 1;
  std::string result;
  std::istringstream lines(unit);
  for (std::string line; std::getline(lines, line); ++number) {
    if (line.starts_with("# ")) {  // A line marker: # number "file" flags
      std::istringstream marker(line.substr(2));
      marker >> number >> std::quoted(file);
      --number;
      in_system_header = line.ends_with(" 3") || line.ends_with(" 3 4");
    } else if (!in_system_header && (line.find("case") != std::string::npos ||
                                     line.find("default") != std::string::npos)) {
      if (!files.contains(file)) files[file] = read_comments(file);
      line = with_comments(line, files[file][number]);
    }
    result.append(line).push_back('\n');
  }
  return result;
}

}  // namespace anyshmem::detail
