#include "fiber.hpp"

#include <atomic>

#include "util/rounding.hpp"

// Weak, so that the library follows a sanitized program without being built for it.
//
// The thread sanitizer is not told of switches. To it a work-group is then one thread, which is
// true to how they are ordered. It would spend a megabyte on each fiber, and stop at 8,128.
extern "C" {
#define ANYSHMEM_WEAK __attribute__((weak, visibility("default")))
ANYSHMEM_WEAK void __sanitizer_start_switch_fiber(void** state, const void* bottom, size_t size);
ANYSHMEM_WEAK void __sanitizer_finish_switch_fiber(void* state, const void** bottom, size_t* size);
ANYSHMEM_WEAK void __asan_unpoison_memory_region(const volatile void* address, size_t size);
ANYSHMEM_WEAK void* __asan_get_current_fake_stack();
ANYSHMEM_WEAK void* __asan_addr_is_in_fake_stack(void* stack, void* at, void** begin, void** end);
}

namespace anyshmem::detail::cpu {
namespace {

namespace context = boost::context::detail;

bool address_sanitizer() { return __asan_unpoison_memory_region != nullptr; }

/// Linux 6.13's MADV_GUARD_INSTALL, a guard that does not split the mapping.
constexpr int kInstallGuard = 102;

/// A guard made by mprotect costs two of the 65,530 mappings that a process may have by default.
/// Past this many, a guard is only spare room, so that a large launch still runs.
constexpr int kMaxSplitMappings = 20000;
std::atomic<int> split_mappings = 0;

}  // namespace

Stack::Stack(std::size_t bytes) : size_(round_up(bytes, kGrainBytes)) {
  void* mapping = ::mmap(nullptr, kGuardBytes + size_, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  check_system(mapping == MAP_FAILED ? -1 : 0, "mapping a stack of ", size_,
               " bytes (ANYSHMEM_CPU_STACK)");
  mapping_ = {static_cast<std::byte*>(mapping), Unmap{kGuardBytes + size_}};
  if (::madvise(mapping, kGuardBytes, kInstallGuard) != 0 && split_mappings < kMaxSplitMappings) {
    splits_mapping_ = ::mprotect(mapping, kGuardBytes, PROT_NONE) == 0;
    if (splits_mapping_) ++split_mappings;
  }
}

Stack::~Stack() {
  if (address_sanitizer()) __asan_unpoison_memory_region(bottom(), size_);
  if (splits_mapping_) --split_mappings;
}

Fiber::Fiber(Entry entry, std::size_t stack_bytes)
    : fresh_(true), entry_(entry), stack_(std::in_place, stack_bytes) {}

void Fiber::prepare() {
  // Stacks that began at one offset in their pages would all compete for the same cache sets.
  static thread_local std::size_t made = 0;
  const std::size_t size = stack_->size() - made++ * 320 % 2048;
  if (address_sanitizer()) __asan_unpoison_memory_region(stack_->bottom(), stack_->size());
  sanitizer_ = {stack_->bottom(), size, nullptr};
  context_ = context::make_fcontext(stack_->bottom() + size, size,
                                    [](context::transfer_t from) { arrive(from).entry_(); });
  fresh_ = false;
}

bool Fiber::holds(const void* address) const {
  if (stack_ && address >= stack_->bottom() && address < stack_->bottom() + stack_->size()) {
    return true;
  }
  // To catch uses after return, the address sanitizer may keep variables apart from the stack.
  return address_sanitizer() &&
         __asan_addr_is_in_fake_stack(__asan_get_current_fake_stack(), const_cast<void*>(address),
                                      nullptr, nullptr) != nullptr;
}

void Fiber::switch_to(Fiber& next) {
  if (next.fresh_) next.prepare();
  successor_ = &next;
  if (address_sanitizer()) {
    __sanitizer_start_switch_fiber(&sanitizer_.state, next.sanitizer_.bottom, next.sanitizer_.size);
  }
  arrive(context::jump_fcontext(next.context_, this));
}

Fiber& Fiber::arrive(context::transfer_t transfer) {
  Fiber& previous = *static_cast<Fiber*>(transfer.data);
  Fiber& self = *previous.successor_;
  previous.context_ = transfer.fctx;
  if (address_sanitizer()) {
    __sanitizer_finish_switch_fiber(self.sanitizer_.state, &previous.sanitizer_.bottom,
                                    &previous.sanitizer_.size);
  }
  return self;
}

}  // namespace anyshmem::detail::cpu
