#pragma once

#include <anyshmem/detail/typed/operations.hpp>

namespace anyshmem::detail::openshmem {

/// The queue lock of Mellor-Crummey and Scott, in the two halves of a symmetric long. PEs get it in
/// their order of arrival. Each waits on its own memory, in the library's one wait loop, so a
/// waiter costs the holder neither messages nor, for long, its core.
class Lock {
 public:
  Lock(Call call, long* symmetric);

  void acquire() const;
  [[nodiscard]] bool try_acquire() const;
  void release() const;

 private:
  // A PE's own half: these bits, over the link to the PE behind it. A link is a PE's number plus 1.
  static constexpr std::uint32_t kQueued = 1U << 30;
  static constexpr std::uint32_t kGranted = 1U << 31;
  static constexpr std::uint32_t kHeld = kQueued | kGranted;

  /// Waits for the old value, so that the operation is complete on return.
  std::uint32_t apply(AtomicOp op, std::uint32_t* word, int pe, std::uint32_t operand,
                      std::uint32_t expected = 0) const;
  /// The threads of a PE share its one place in the queue.
  [[nodiscard]] bool claim_place() const;
  /// Returns the PE's own half, once `ready` holds for it or the job has failed.
  template <class Ready>
  std::uint32_t await_place(int behind, Ready ready) const;

  Call call_;
  std::uint32_t* tail_;  ///< In the home PE: the link to the last of the queue.
  std::uint32_t* place_;
  int me_ = -1;  ///< -1 if a check failed.
  int home_ = 0;
};

}  // namespace anyshmem::detail::openshmem
