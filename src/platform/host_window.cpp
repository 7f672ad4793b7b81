#include "platform/host_window.hpp"

#include <unistd.h>

#include <cstring>
#include <fstream>

namespace anyshmem::detail {
namespace {

constexpr int kReadWrite = PROT_READ | PROT_WRITE;

Descriptor make_sparse_file(std::uint64_t bytes) {
  Descriptor file(check_system(::memfd_create("anyshmem", MFD_CLOEXEC), "memfd_create"));
  check_system(::ftruncate(file.get(), off_t(bytes)), "cannot size shared memory to ", bytes);
  return file;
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
  pins_.emplace(chunk.offset, gpu_->pin(views_.at(pe).base + chunk.offset, chunk.bytes));
}

void HostWindow::discard(Chunk chunk) {
  const std::scoped_lock lock(mutex_);
  pins_.erase(chunk.offset);
}

// Not memcpy: a sanitizer would object to the padding that it puts between globals.
__attribute__((no_sanitize("address", "thread"))) static void copy_pages(std::byte* to,
                                                                         const std::byte* from,
                                                                         std::size_t bytes) {
  auto* words = reinterpret_cast<volatile std::uint64_t*>(to);
  for (std::size_t i = 0; i < bytes / 8; ++i) {
    // Both sides start zeroed, and pages that stay so take no memory.
    const std::uint64_t word = reinterpret_cast<const volatile std::uint64_t*>(from)[i];
    if (word != 0) words[i] = word;
  }
}

void HostWindow::adopt(std::byte* pages, Chunk range) {
  const std::scoped_lock lock(mutex_);
  adopted_.reserve(adopted_.size() + 1);
  check_system(::madvise(base_ + range.offset, range.bytes, MADV_REMOVE), "madvise");
  copy_pages(base_ + range.offset, pages, range.bytes);
  map_memory(pages, range.bytes, kReadWrite, MAP_SHARED | MAP_FIXED, file_.get(), range.offset);
  adopted_.emplace_back(pages, Disown{range.bytes});
}

void HostWindow::Disown::operator()(std::byte* pages) const {
  // If either step fails the pages stay shared, and keep their contents all the same.
  void* own = ::mmap(nullptr, bytes, kReadWrite, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (own == MAP_FAILED) return;
  copy_pages(static_cast<std::byte*>(own), pages, bytes);
  if (::mremap(own, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, pages) == MAP_FAILED) {
    ::munmap(own, bytes);
  }
}

std::uint64_t host_memory_bytes() {
  auto bytes = std::uint64_t(check_system(::sysconf(_SC_PHYS_PAGES), "sysconf")) * ::getpagesize();
  std::uint64_t limit = 0;
  if (std::ifstream("/sys/fs/cgroup/memory.max") >> limit) bytes = std::min(bytes, limit);
  return bytes;
}

}  // namespace anyshmem::detail
