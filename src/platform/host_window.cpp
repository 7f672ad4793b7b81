#include "platform/host_window.hpp"

#include <unistd.h>

#include <cstring>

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
  const std::size_t padded = bytes_ + kWindowGranule;
  Mapping<> reservation(map_memory(nullptr, padded, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS),
                        Unmap{padded});
  std::byte* base = pointer_to(round_up(address_of(reservation.get()), kWindowGranule));
  map_memory(base, bytes_, kReadWrite, MAP_SHARED | MAP_FIXED, fd);
  // A core dump would read, and so allocate, every page of the file.
  check_system(::madvise(base, bytes_, MADV_DONTDUMP), "madvise");
  const std::scoped_lock lock(mutex_);
  views_.insert_or_assign(pe, View{std::move(reservation), base});
  return base;
}

std::byte* HostWindow::attach(int pe) { return view(pe, node_.fetch(pe, key_).fd.get()); }

void HostWindow::follow(int pe, Chunk chunk) {
  if (gpu_ == nullptr) return;
  const std::scoped_lock lock(mutex_);
  pins_.emplace(chunk.offset,
                gpu_->pin(views_.at(pe).base + chunk.offset, chunk.bytes, PinFor::kKernels));
}

void HostWindow::discard(Chunk chunk) {
  const std::scoped_lock lock(mutex_);
  pins_.erase(chunk.offset);
}

Mapping<> HostWindow::map_again(Chunk range) const {
  return {map_memory(nullptr, range.bytes, kReadWrite, MAP_SHARED, file_.get(), range.offset),
          Unmap{range.bytes}};
}

}  // namespace anyshmem::detail
