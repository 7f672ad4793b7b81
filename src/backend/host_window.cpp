#include "backend/host_window.hpp"

#include "backend/memory_limits.hpp"

namespace anyshmem::detail {
namespace {

constexpr int kReadWrite = PROT_READ | PROT_WRITE;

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

void HostWindow::map_peer(int pe, Chunk chunk, int fd) {
  const std::scoped_lock lock(mutex_);
  map_memory(views_.at(pe).get() + chunk.offset, chunk.bytes, kReadWrite, MAP_SHARED | MAP_FIXED,
             fd);
}

void HostWindow::unmap(Chunk range) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [pe, pages] : views_)
    keep_only_addresses(pages.get() + range.offset, range.bytes);
}

Mapping<> HostWindow::map_again(Chunk range) const {
  return {map_memory(nullptr, range.bytes, kReadWrite, MAP_SHARED, file_.get(), range.offset),
          Unmap{range.bytes}};
}

}  // namespace anyshmem::detail
