#include "backend/host_window.hpp"

#include "backend/memory_limits.hpp"

namespace anyshmem::detail {
namespace {

constexpr int kReadWrite = PROT_READ | PROT_WRITE;

Mapping<> reserve_addresses(std::size_t bytes, std::size_t alignment) {
  std::byte* padded =
      map_memory(nullptr, bytes + alignment, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS);
  const std::size_t head = -address_of(padded) % alignment;
  if (head != 0) Unmap{head}(padded);
  Unmap{alignment - head}(padded + head + bytes);
  return {padded + head, Unmap{bytes}};
}

}  // namespace

HostWindow::HostWindow(Node& node, std::uint64_t key, std::uint64_t bytes, Platform* gpu)
    : node_(node),
      key_(key),
      bytes_(bytes),
      gpu_(gpu),
      file_(make_sparse_file(bytes)),
      base_(view(kSelf, file_.get())) {
  node_.offer(key_, file_.get());
}

std::byte* HostWindow::view(int pe, int fd) {
  Mapping<> pages =
      reserve_addresses(bytes_, pe == kSelf ? window_alignment(bytes_) : kWindowGranule);
  std::byte* base = map_memory(pages.get(), bytes_, PROT_NONE, MAP_SHARED | MAP_FIXED, fd);
  // After the program's mlockall(MCL_FUTURE), the whole file would take memory at once.
  check_system(::munlock(base, bytes_), "munlock");
  check_system(::mprotect(base, bytes_, kReadWrite), "mprotect");
  // A core dump would read, and so allocate, every page of the file.
  check_system(::madvise(base, bytes_, MADV_DONTDUMP), "madvise");
  const std::scoped_lock lock(mutex_);
  views_.insert_or_assign(pe, std::move(pages));
  return base;
}

std::byte* HostWindow::attach(int pe) { return view(pe, node_.fetch(pe, key_).fd.get()); }

void HostWindow::follow(int pe, Chunk chunk) {
  if (gpu_ == nullptr) return;
  const std::scoped_lock lock(mutex_);
  pins_.emplace(chunk.offset,
                gpu_->pin(views_.at(pe).get() + chunk.offset, chunk.bytes, PinFor::kKernels));
}

void HostWindow::discard(Chunk chunk) {
  const std::scoped_lock lock(mutex_);
  pins_.erase(chunk.offset);
  // Unlike fallocate, this tells an MPI that has registered the pages. If the kernel refuses, as
  // for pages that the program has locked, they merely stay.
  static_cast<void>(::madvise(base_ + chunk.offset, chunk.bytes, MADV_REMOVE));
}

Mapping<> HostWindow::map_again(Chunk range) const {
  return {map_memory(nullptr, range.bytes, kReadWrite, MAP_SHARED, file_.get(), range.offset),
          Unmap{range.bytes}};
}

}  // namespace anyshmem::detail
