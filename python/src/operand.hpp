// An array argument, of any library, checked for the part that it plays in a call.
#pragma once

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

  template <class T = void>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(data_);
  }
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

  void require_dtype_of(const Operand& other) const;
  /// This has the dtype of `other`, and `times` as many elements.
  void require_like(const Operand& other, std::size_t times = 1) const;
  /// With `may_coincide`, the two may start at the same address.
  void require_apart(const Operand& other, bool may_coincide) const;

 private:
  void take(const Array& array);
  void take(const dlpack::Tensor& tensor);
  void take_foreign(nb::handle object, bool written);

  Call call_;
  const char* name_;
  void* data_ = nullptr;
  Dtype dtype_;
  std::span<const std::int64_t> shape_;
  cupy::Extents extents_{};  // Where `shape_` points, for a CuPy array.
  std::size_t size_ = 1;
  bool can_queue_ = false;
  std::shared_ptr<Block> block_;  // These keep the memory while the GIL is released.
  nb::ndarray<nb::ro> imported_;
};

}  // namespace anyshmem::python
