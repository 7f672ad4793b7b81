// The C interface for bindings: the job, memory, and point-to-point calls.
#include <cstring>

#include "api/binding_entry.hpp"
#include "api/services.hpp"
#include "diag/call_site.hpp"
#include "util/interrupt.hpp"
#include "util/version.hpp"

namespace anyshmem::detail::binding {
namespace {

static_assert(ANYSHMEM_UNIQUE_ID_BYTES == host::kUniqueIdBytes);
static_assert(+ANYSHMEM_SET == Signal::kSet && +ANYSHMEM_ADD == Signal::kAdd);
static_assert(+ANYSHMEM_EQ == kEqual && +ANYSHMEM_GT == kGreater && +ANYSHMEM_LE == kLessEqual);
static_assert(TeamHandle{ANYSHMEM_SHARED} == TeamHandle::kShared &&
              TeamHandle{ANYSHMEM_NODE} == TeamHandle::kMachine &&
              TeamHandle{ANYSHMEM_SAME_LOCAL_RANK} == TeamHandle::kSameLocalRank);

constexpr auto kBlocking = Completion::kBlocking;
using Lease = std::shared_ptr<void>;

/// Runs a body that the failure of an earlier job does not concern, and that never ends a job.
template <class Body>
int attempt(const char* call, Body body) {
  try {
    return body();
  } catch (const std::exception& error) {
    return host::refuse({call}, error.what());
  }
}

void check_version(std::uint32_t code) {
  const Version theirs{std::uint16_t(code >> 16), std::uint8_t(code >> 8), std::uint8_t(code),
                       kAbiNumber};
  if (is_compatible(theirs)) return;
  throw Error("the binding was built with anyshmem ", release_name(theirs),
              ", but this library is ", release_name(kVersion), "; build both with one version");
}

template <class T>
std::uint64_t wait_on_host(Call call, const anyshmem_condition& on, bool blocks) {
  const auto* variables = static_cast<const T*>(on.variables);
  const auto value = bit_cast<T>(Bits<T>(on.value));
  if (on.quorum == ANYSHMEM_ONE) {
    if (!blocks) return test(Library{}, call, variables, on.comparison, value) != 0;
    return bit_cast<Bits<T>>(wait_until(Library{}, call, variables, on.comparison, value));
  }
  using enum Quorum;
  const auto quorum = decode<Quorum>(
      "quorum", on.quorum, {{ANYSHMEM_ALL, kAll}, {ANYSHMEM_ANY, kAny}, {ANYSHMEM_SOME, kSome}});
  return await<T>(Library{}, call, blocks ? WaitMode::kWait : WaitMode::kTest, quorum,
                  {variables, on.count, on.ignored, on.comparison, value, nullptr, on.indices});
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

const char* anyshmem_last_error() { return last_error(); }
void anyshmem_clear_error() { clear_error(); }
bool anyshmem_job_has_failed() { return failure::has_failed(); }

int anyshmem_set_hooks(const char* call, uint32_t version, bool (*interrupted)(),
                       void (*site)(char*, size_t)) {
  return attempt(call, [&] {
    check_version(version);
    interrupt_check = interrupted;
    static std::atomic<decltype(site)> write_site;
    write_site = site;
    interpreter_site = [] {
      std::array<char, 512> text{};
      if (const auto write = write_site.load()) write(text.data(), text.size() - 1);
      return std::string(text.data());
    };
    return ANYSHMEM_OK;
  });
}

int anyshmem_unique_id(const char* call, void* id) {
  return host::make_unique_id({call}, static_cast<std::uint8_t*>(id));
}

int anyshmem_init(const char* call, const anyshmem_init_options* options) {
  return attempt(call, [&] {
    check_version(pointee(options).version);
    const host::InitOptions ours{.id = static_cast<const std::uint8_t*>(options->unique_id),
                                 .rank = options->rank,
                                 .size = options->size,
                                 .mpi_comm = options->mpi_comm,
                                 .returns_failure = true,
                                 .returns_errors = true,
                                 .host_heap = options->host_heap,
                                 .binds_at_once = true};
    if (!options->only_confirms) return host::init({call}, ours);
    return status_of(call, [&] { host::confirm_job({call}, ours); });
  });
}

int anyshmem_finalize(const char* call) {
  return status_of(call, [&] { host::finalize({call}); });
}

void anyshmem_global_exit(int status) { host::global_exit(status); }

void anyshmem_stop_kernels() {
  if (Runtime::current == nullptr) return;
  runtime().monitor().stop_kernels();
  failure::wind_down();
}

int anyshmem_module_init(const char* call, void* module) {
  return status_of(call, [&] { runtime().modules().prepare(module); });
}

int anyshmem_dump_stats(const char* call) {
  return status_of(call, [&] { host::dump_stats({call}); });
}

int anyshmem_reset_stats(const char* call) {
  return status_of(call, [&] { host::reset_stats({call}); });
}

int anyshmem_allocate(const char* call, size_t bytes, size_t alignment, bool zeroed, void** block) {
  return status_of(call, [&] {
    void*& result = pointee(block);
    result = host::allocate({call}, bytes, 1, alignment, zeroed);
  });
}

int anyshmem_free(const char* call, void* block) {
  return status_of(call, [&] { host::release({call}, block); });
}

bool anyshmem_is_symmetric(const void* data, size_t bytes) {
  return state().job != nullptr && is_allocated(*state().job->allocations, address_of(data), bytes);
}

int anyshmem_peer_pointer(const char* call, const void* symmetric, int pe, void** pointer) {
  return status_of(call,
                   [&] { pointee(pointer) = peer_pointer(Library{}, {call}, symmetric, pe); });
}

int anyshmem_copy(const char* call, void* dest, const void* source, size_t bytes) {
  return status_of(
      call, [&] { in_job({call}, [&] { AccessPool::current->copy(dest, source, bytes); }); });
}

int anyshmem_lease_heap(const char* call, anyshmem_lease* lease, int* gpu, bool* in_host_memory) {
  return status_of(call, [&] {
    pointee(gpu) = runtime().platform().facts().ordinal;
    pointee(in_host_memory) = AccessPool::heap_is_host;
    anyshmem_lease& result = pointee(lease);
    result = address_of(new Lease(runtime().keep_window()));
  });
}

int anyshmem_lease_gpu(const char* call, anyshmem_lease* lease) {
  return attempt(call, [&] {
    pointee(lease) = 0;
    if (Runtime::current == nullptr) return ANYSHMEM_OK;
    if (const Lease scope = runtime().platform().make_current())
      *lease = address_of(new Lease(scope));
    return ANYSHMEM_OK;
  });
}

void anyshmem_end_lease(anyshmem_lease lease) { delete pointer_to<Lease>(lease); }

int anyshmem_put(const char* call, void* dest, const void* source, size_t bytes,
                 const anyshmem_signal* signal, int pe, anyshmem_stream stream) {
  return status_of(call, [&] {
    const Signal update = signal ? Signal{signal->address, signal->value, signal->op} : Signal{};
    if (stream != ANYSHMEM_NO_STREAM) {
      return host::put_on_stream({call}, dest, source, bytes, signal ? &update : nullptr, pe,
                                 pointer_to(stream));
    }
    if (signal == nullptr) return put(Library{}, {call}, dest, source, bytes, pe, kBlocking);
    put_signal(Library{}, {call}, dest, source, bytes, update, pe, kBlocking);
  });
}

int anyshmem_get(const char* call, void* dest, const void* source, size_t bytes, int pe,
                 anyshmem_stream stream) {
  return status_of(call, [&] {
    if (stream == ANYSHMEM_NO_STREAM)
      return get(Library{}, {call}, dest, source, bytes, pe, kBlocking);
    host::get_on_stream({call}, dest, source, bytes, pe, pointer_to(stream));
  });
}

int anyshmem_atomic(const char* call, int op, int dtype, void* target, uint64_t value,
                    uint64_t expected, void* old, int pe, anyshmem_stream stream) {
  const auto act = [&]<class T>(T) {
    using enum AtomicOp;
    // clang-format off
    const auto ours = decode<AtomicOp>("op", op, {
        {ANYSHMEM_SET, old ? kSwap : kSet}, {ANYSHMEM_FETCH, kFetch},
        {ANYSHMEM_ADD, std::is_integral_v<T> ? kAdd : kAddFloat},
        {ANYSHMEM_COMPARE_SWAP, kCompareSwap}, {ANYSHMEM_AND, kAnd}, {ANYSHMEM_OR, kOr},
        {ANYSHMEM_XOR, kXor}});
    // clang-format on
    if (!std::is_integral_v<T> && op >= ANYSHMEM_AND && op <= ANYSHMEM_XOR) reject("dtype", dtype);
    const Atomic work{ours, sizeof(T), old || op >= ANYSHMEM_FETCH, Bits<T>(value),
                      Bits<T>(expected)};
    if (stream != ANYSHMEM_NO_STREAM) {
      return host::atomic_on_stream({call}, target, work, old, pe, pointer_to(stream));
    }
    const auto seen = Bits<T>(atomic(Library{}, {call}, target, work, pe));
    if (old != nullptr) std::memcpy(old, &seen, sizeof seen);
  };
  return status_of(
      call, [&] { with_type<long, unsigned long, int, unsigned, float, double>(dtype, act); });
}

int anyshmem_fence(const char* call, anyshmem_stream stream) {
  // On a stream either one costs a kernel, so the stronger one serves for both.
  if (stream != ANYSHMEM_NO_STREAM) return anyshmem_quiet(call, stream);
  return status_of(call, [&] { fence(Library{}, {call}); });
}

int anyshmem_quiet(const char* call, anyshmem_stream stream) {
  return status_of(call, [&] {
    if (stream == ANYSHMEM_NO_STREAM) return quiet(Library{}, {call});
    host::quiet_on_stream({call}, pointer_to(stream));
  });
}

int anyshmem_wait(const char* call, const anyshmem_condition* condition, bool blocks,
                  uint64_t* result, anyshmem_stream stream) {
  return status_of(call, [&] {
    const anyshmem_condition& on = pointee(condition);
    if (stream == ANYSHMEM_NO_STREAM) {
      return with_type<long, int, short, signed char, unsigned long, unsigned, unsigned short,
                       unsigned char, float, double>(on.dtype, [&]<class T>(T) {
        const std::uint64_t answer = wait_on_host<T>({call}, on, blocks);
        if (result != nullptr) *result = answer;
      });
    }
    if (!blocks || on.quorum != ANYSHMEM_ONE || on.dtype != ANYSHMEM_U64) {
      throw Error("a stream can only wait, and only for one unsigned variable of 64 bits");
    }
    host::wait_on_stream({call}, static_cast<const std::uint64_t*>(on.variables), on.comparison,
                         on.value, pointer_to(stream));
  });
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace anyshmem::detail::binding
