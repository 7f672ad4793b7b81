#include "util/executable.hpp"

#include <anyshmem/detail/arch/word.hpp>
#include <fstream>
#include <span>
#include <string>
#include <string_view>

#include "util/rounding.hpp"

namespace anyshmem::detail {
namespace {

/// The linker's digest of the whole build. Empty if it has left none.
std::string_view build_id(const dl_phdr_info& executable) {
  for (const auto& header : std::span(executable.dlpi_phdr, executable.dlpi_phnum)) {
    if (header.p_type != PT_NOTE) continue;
    const std::uint64_t alignment = header.p_align == 8 ? 8 : 4;
    const std::uintptr_t start = executable.dlpi_addr + header.p_vaddr;
    for (std::uintptr_t at = start; at + sizeof(Elf64_Nhdr) <= start + header.p_memsz;) {
      const Elf64_Nhdr& note = *pointer_to<const Elf64_Nhdr>(at);
      const std::string_view owner(pointer_to<const char>(at + sizeof note), note.n_namesz);
      at = round_up(at + sizeof note + note.n_namesz, alignment);
      if (note.n_type == NT_GNU_BUILD_ID && owner.starts_with(ELF_NOTE_GNU)) {
        return {pointer_to<const char>(at), note.n_descsz};
      }
      at = round_up(at + note.n_descsz, alignment);
    }
  }
  return {};
}

std::uint64_t take_fingerprint() {
  std::uint64_t fingerprint = 0;
  const auto mix = [&](std::uint64_t part) {
    fingerprint = (fingerprint ^ part) * 0x9e3779b97f4a7c15 + 1;
  };
  const std::hash<std::string_view> hash;
  const dl_phdr_info executable = find_executable();
  for (const auto& header : std::span(executable.dlpi_phdr, executable.dlpi_phnum)) {
    if (header.p_type == PT_LOAD) mix(header.p_vaddr + header.p_memsz);
  }
  if (const std::string_view id = build_id(executable); !id.empty()) {
    mix(hash(id));
    return fingerprint;
  }
  // This hashes the file, since a debugger's breakpoints change the memory. A file that may be run
  // but not read is known by its segments alone.
  std::ifstream file("/proc/self/exe", std::ios::binary);
  for (std::string block(1 << 18, 0); file;) {
    file.read(block.data(), std::ssize(block));
    mix(hash({block.data(), static_cast<std::size_t>(file.gcount())}));
  }
  return fingerprint;
}

}  // namespace

dl_phdr_info find_executable() {
  dl_phdr_info executable{};
  const auto take_first = [](dl_phdr_info* info, std::size_t /*size*/, void* to) {
    *static_cast<dl_phdr_info*>(to) = *info;
    return 1;
  };
  ::dl_iterate_phdr(take_first, &executable);
  return executable;
}

std::uint64_t executable_fingerprint() {
  static const std::uint64_t fingerprint = take_fingerprint();
  return fingerprint;
}

}  // namespace anyshmem::detail
