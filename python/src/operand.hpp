// An array argument, of any library, checked for what the call needs of it.
#pragma once

#include <nanobind/ndarray.h>

#include <span>

#include "array.hpp"
#include "cupy.hpp"

namespace anyshmem::python {

class Operand {
 public:
  /// What the call needs of it, besides being contiguous.
  static constexpr unsigned kLocal = 0;
  static constexpr unsigned kSymmetric = 1;
  static constexpr unsigned kWritten = 2;
  static constexpr unsigned kSingle = 4;

  Operand(Call call, const char* name, nb::handle object, unsigned needs);
  Operand(const Operand&) = delete;
  Operand& operator=(const Operand&) = delete;

  [[nodiscard]] void* data() const { return data_; }
  [[nodiscard]] const char* name() const { return name_; }
  [[nodiscard]] Dtype dtype() const { return dtype_; }
  [[nodiscard]] Shape shape() const { return {shape_.begin(), shape_.end()}; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t bytes() const { return size_ * bytes_of(dtype_); }
  /// Whether work on a stream may use it. Other host memory could be gone by then, if a GPU can
  /// reach it at all.
  [[nodiscard]] bool can_queue() const { return can_queue_; }
  /// Null unless it is an Array.
  [[nodiscard]] const Block* block() const { return block_.get(); }

  void require_dtype(std::span<const Dtype> allowed) const;
  void require_dtype_of(const Operand& other) const;
  /// Requires the dtype of `other`, and `times` as many elements.
  void require_like(const Operand& other, std::size_t times = 1) const;
  /// With `may_coincide`, the two may start at the same address.
  void require_apart(const Operand& other, bool may_coincide) const;

 private:
  void take(const Array& array);
  void take(const DLTensor& tensor);
  void take_foreign(nb::handle object, bool written);

  Call call_;
  const char* name_;
  void* data_ = nullptr;
  Dtype dtype_ = 0;
  std::span<const std::int64_t> shape_;
  cupy::Extents extents_{};  // Where `shape_` points, for a CuPy array.
  std::size_t size_ = 1;
  bool can_queue_ = false;
  std::shared_ptr<Block> block_;  // These keep the memory while the GIL is released.
  nb::ndarray<nb::ro> imported_;
};

/// A signal is one word of 64 bits. int64 is allowed since PyTorch can do little with uint64.
struct SignalOperand : Operand {
  SignalOperand(Call call, nb::handle object)
      : Operand(call, "signal", object, kSymmetric | kSingle) {
    require_dtype({{ANYSHMEM_U64, ANYSHMEM_I64}});
  }
};

}  // namespace anyshmem::python
