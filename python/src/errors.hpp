// How a call becomes an exception: for a bad argument, a failure in the library, or Ctrl-C.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <anyshmem/embedding.hpp>
#include <span>
#include <string_view>

#include "util/error.hpp"

namespace anyshmem::python {

namespace nb = nanobind;
namespace host = detail::host;
using detail::Call;
using detail::concat;
using detail::Library;

/// anyshmem.Error.
inline PyObject* error_type = nullptr;

template <class... Parts>
[[noreturn]] void raise(PyObject* type, Call call, const Parts&... parts) {
  PyErr_SetString(type, concat(call.name, ": ", parts...).c_str());
  throw nb::python_error();
}

template <class T>
struct Choice {
  std::string_view name;
  T value;
};

template <class T, std::size_t kCount>
T choose(Call call, const char* argument, const Choice<T> (&choices)[kCount],
         std::string_view name) {
  for (const Choice<T>& choice : choices) {
    if (choice.name == name) return choice.value;
  }
  std::string names;
  for (const Choice<T>& choice : choices) names += concat(names.empty() ? "" : ", ", choice.name);
  raise(PyExc_ValueError, call, argument, " is '", name, "', but must be one of ", names);
}

/// Lets other Python threads run while this one is in the library.
class Unlocked {
 public:
  Unlocked() : outer_(std::exchange(innermost_, this)) {
    ++count_;
    thread_ = PyEval_SaveThread();
  }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() {
    lock();
    --count_;
    innermost_ = outer_;
  }

  /// Whether a call is in the library: another thread's, or one that a signal handler has cut into.
  static bool any() { return count_ != 0; }

  static void forget_threads() { count_ = innermost_ != nullptr ? 1 : 0; }

  /// Runs `work` with the GIL, if this thread has given that up for its call.
  template <class Work>
  static auto relocked(Work work) -> decltype(work()) {
    if (innermost_ == nullptr) return {};
    innermost_->lock();
    auto result = work();
    PyEval_SaveThread();
    return result;
  }

  /// Runs Python's signal handlers. If one raises, the exception stays set for check().
  static bool interrupted() {
    return relocked([] { return PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0; });
  }

 private:
  /// An exiting interpreter ends a daemon thread that asks for the GIL by unwinding its stack. Our
  /// frames would abort the process, so the thread sleeps here instead.
  void lock() const {
    try {
      PyEval_RestoreThread(thread_);
    } catch (...) {
      for (;;) ::pause();
    }
  }

  static inline thread_local Unlocked* innermost_ = nullptr;
  static inline int count_ = 0;  // The GIL guards it.
  Unlocked* outer_;              // A signal handler may call us.
  PyThreadState* thread_ = nullptr;
};

/// Raises what the library has to report, if anything.
inline void check(PyObject* type = error_type) {
  const bool interrupted = PyErr_Occurred() != nullptr;
  const char* failure = last_error();
  if (!interrupted && failure == nullptr) return;
  if (!interrupted) PyErr_SetString(type, failure);
  clear_error();
  throw nb::python_error();
}

template <class Work>
auto without_gil(Work work) {
  const Unlocked unlocked;
  return work();
}

/// Calls the library.
template <class Work>
auto run(Work work) {
  if constexpr (std::is_void_v<decltype(work())>) {
    without_gil(work);
    check();
  } else {
    const auto result = without_gil(work);
    check();
    return result;
  }
}

}  // namespace anyshmem::python
