#include "api/openshmem/statics.hpp"

#include <pthread.h>
#include <unistd.h>

#include <span>

#include "api/entry.hpp"
#include "util/executable.hpp"

namespace anyshmem::detail::openshmem {

Mirror mirror;

namespace {

/// The child of a fork has variables of its own.
const int kForgetsMirror = ::pthread_atfork(nullptr, nullptr, [] { mirror = {}; });

struct Pages {
  std::uintptr_t begin;
  std::uintptr_t end;
};

/// The executable's data, wherever the loader has put it. The standard leaves out shared objects.
struct Image {
  Pages whole{UINTPTR_MAX, 0};
  std::vector<Pages> constant;
  std::vector<Pages> writable;
};

Image find_image() {
  const dl_phdr_info executable = find_executable();
  const std::uintptr_t page = ::getpagesize();
  const std::span headers(executable.dlpi_phdr, executable.dlpi_phnum);
  // The loader protects the start of the data once it has relocated it, in whole pages only.
  std::uintptr_t protected_end = 0;
  for (const auto& header : headers) {
    if (header.p_type != PT_GNU_RELRO) continue;
    protected_end = (executable.dlpi_addr + header.p_vaddr + header.p_memsz) / page * page;
  }
  Image image;
  for (const auto& header : headers) {
    // Constants lie among the code only if the linker has made one segment of all that is
    // read-only.
    const bool only_code = (header.p_flags & PF_X) != 0 && header.p_offset != 0;
    if (header.p_type != PT_LOAD || (header.p_flags & PF_R) == 0 || only_code) continue;
    const std::uintptr_t start = executable.dlpi_addr + header.p_vaddr;
    const Pages pages{start / page * page, round_up(start + header.p_memsz, page)};
    const std::uintptr_t split = (header.p_flags & PF_W) == 0
                                     ? pages.end
                                     : std::clamp(protected_end, pages.begin, pages.end);
    if (pages.begin < split) image.constant.push_back({pages.begin, split});
    if (split < pages.end) image.writable.push_back({split, pages.end});
    image.whole = {std::min(image.whole.begin, pages.begin), std::max(image.whole.end, pages.end)};
  }
  return image;
}

}  // namespace

std::size_t mirror_bytes() {
  const Pages whole = find_image().whole;
  return whole.end - whole.begin;
}

std::string describe_unshared(std::uintptr_t address) {
  const std::optional<int> first_with_other_executable =
      runtime().membership().first_with_other_executable();
  const Pages whole = find_image().whole;
  if (!first_with_other_executable || address < whole.begin || address >= whole.end) return "";
  return concat("a global or static variable, which is not symmetric because PE ",
                *first_with_other_executable, " runs another executable; use shmem_malloc");
}

Statics::Statics(Call call, bool is_fresh) {
  if (kForgetsMirror != 0) throw Error("pthread_atfork has failed");
  const auto& window = dynamic_cast<HostWindow&>(runtime().window());
  const Image image = find_image();
  const void* block =
      host::allocate(call, image.whole.end - image.whole.begin, 1, ::getpagesize(), !is_fresh);
  if (block == nullptr) throw Error("the heap has no room for the global and static variables");
  runtime().heap().give_to_executable(block);

  const std::uintptr_t peer_offset = address_of(block) - image.whole.begin;
  for (const auto [begin, end] : image.constant) {
    copy_to_zeroed(pointer_to(begin + peer_offset), pointer_to(begin), end - begin);
  }
  for (const auto [begin, end] : image.writable) {
    const Chunk range{begin + peer_offset - address_of(window.base()), end - begin};
    segments_.emplace_back(pointer_to(begin), window.map_again(range), window.file(), range.offset);
  }
  mirror = {image.whole.begin, image.writable.empty() ? image.whole.end : image.writable[0].begin,
            image.whole.end, peer_offset};
}

}  // namespace anyshmem::detail::openshmem
