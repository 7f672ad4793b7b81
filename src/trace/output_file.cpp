#include "trace/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>
#include <random>

#include "config/values.hpp"
#include "util/error.hpp"

namespace anyshmem::detail::trace {

template <class Result>
Result OutputFile::check(Result result) const {
  if (result >= 0) return result;
  const std::string cause = describe_errno(errno);
  throw Error("ANYSHMEM_TRACE: cannot write ", printable(path_.native()), ": ", cause);
}

OutputFile::OutputFile(const std::filesystem::path& path)
    : path_(path), draft_(path.parent_path() / concat(".anyshmem-trace-", std::random_device()())) {
  struct stat status {};
  if (::stat(path_.c_str(), &status) != 0) {
    if (errno != ENOENT) check(-1);
  } else if (S_ISREG(status.st_mode)) {
    check(::access(path_.c_str(), W_OK));
  } else {
    // Renaming would replace a device or a pipe, not write to it.
    throw Error("ANYSHMEM_TRACE: ", printable(path_.native()), " is not a regular file");
  }
  file_ = Descriptor(check(::open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)));
}

OutputFile::~OutputFile() {
  if (!draft_.empty()) ::unlink(draft_.c_str());
}

void OutputFile::write(std::string_view text) {
  bytes_ += text.size();
  if (!is_within_file_limit(bytes_)) check(-1);
  while (!text.empty()) {
    const ssize_t written = ::write(file_.get(), text.data(), text.size());
    if (written >= 0 || errno != EINTR) text.remove_prefix(check(written));
  }
}

void OutputFile::publish() {
  check(::fsync(file_.get()));
  check(std::rename(draft_.c_str(), path_.c_str()));
  draft_.clear();
}

}  // namespace anyshmem::detail::trace
