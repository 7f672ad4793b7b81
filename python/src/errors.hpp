// How a call becomes an exception: for a bad argument, a failure in the library, or Ctrl-C.
#pragma once

#include <anyshmem/binding.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

#include <sstream>
#include <string_view>

namespace anyshmem::python {

namespace nb = nanobind;

/// The name of the Python call that is being served.
using Call = const char*;

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

/// anyshmem.Error.
inline PyObject* error_type = nullptr;

template <class... Parts>
[[noreturn]] void raise(PyObject* type, Call call, const Parts&... parts) {
  PyErr_SetString(type, concat(call, ": ", parts...).c_str());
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
class GilRelease {
 public:
  GilRelease() : outer_(std::exchange(innermost_, this)) {
    ++count_;
    thread_ = PyEval_SaveThread();
  }
  GilRelease(const GilRelease&) = delete;
  GilRelease& operator=(const GilRelease&) = delete;
  ~GilRelease() {
    lock();
    --count_;
    innermost_ = outer_;
  }

  /// Whether a call is in the library, on another thread or beneath a signal handler.
  static bool any() { return count_ != 0; }

  static void forget_threads() { count_ = innermost_ != nullptr ? 1 : 0; }

  /// Runs `work` with the GIL, if this thread has given that up for its call.
  template <class Work>
  static auto with_gil(Work work) -> decltype(work()) {
    if (innermost_ == nullptr) return {};
    innermost_->lock();
    auto result = work();
    PyEval_SaveThread();
    return result;
  }

  /// Runs Python's signal handlers. If one raises, the exception stays set for check().
  static bool interrupted() {
    return with_gil([] { return PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0; });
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

  static inline thread_local GilRelease* innermost_ = nullptr;
  static inline int count_ = 0;  // The GIL guards it.
  GilRelease* outer_;            // Calls nest if a signal handler makes one.
  PyThreadState* thread_ = nullptr;
};

/// Raises a signal handler's exception, or else the library's pending failure, if there is one.
inline void check(PyObject* type = error_type) {
  const bool interrupted = PyErr_Occurred() != nullptr;
  const char* failure = anyshmem_last_error();
  if (!interrupted && failure == nullptr) return;
  if (!interrupted) PyErr_SetString(type, failure);
  anyshmem_clear_error();
  throw nb::python_error();
}

template <class Function, class... Arguments>
auto without_gil(Function function, Arguments... arguments) {
  const GilRelease released;
  return function(arguments...);
}

/// Calls the library or the GPU's runtime without the GIL, and raises if the library reports a
/// failure. That may also be one of a kernel, or of C++ code on this thread.
template <class Function, class... Arguments>
auto run(Function function, Arguments... arguments) {
  const auto result = without_gil(function, arguments...);
  check();
  return result;
}

}  // namespace anyshmem::python
