// HIP's calls that share memory of hipMalloc with other processes. The first handle to an
// allocation moves its pages into a file, which the others open through /proc.
#include <sys/stat.h>
#include <compat/cpu/detail/shared_memory.hpp>

#include <cstdlib>
#include <cstring>

#include "device_pages.hpp"
#include "regions.hpp"
#include "streams.hpp"
#include "util/mapping.hpp"
#include "util/rounding.hpp"

/// Null unless the program runs under the address sanitizer.
extern "C" [[gnu::weak, gnu::visibility("default")]] void* __asan_get_current_fake_stack();

namespace anyshmem::detail::cpu {

void DevicePages::operator()(void* start) const {
  // If the pages cannot be made private again, malloc must not get them back.
  constexpr int kPrivate = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
  if (file && ::mmap(start, bytes, PROT_READ | PROT_WRITE, kPrivate, -1, 0) == MAP_FAILED) return;
  std::free(start);
}

std::shared_ptr<void> allocate_on_device(std::size_t bytes) {
  const std::size_t page = ::getpagesize();
  // Padding would hide a short overrun from the sanitizer.
  const std::size_t taken =
      &__asan_get_current_fake_stack != nullptr ? bytes : round_up(bytes, page);
  void* start = nullptr;
  if (::posix_memalign(&start, page, taken) != 0) return nullptr;
  if (taken % page != 0) return {start, std::free};
  return {start, DevicePages{taken}};
}

}  // namespace anyshmem::detail::cpu

inline namespace anyshmem_cpu {

using namespace anyshmem::detail::cpu;

namespace {

/// What a hipIpcMemHandle_t holds. The inode tells the file from a later one with its number.
struct ExportedFile {
  pid_t process;
  int fd;
  dev_t device;
  ino_t inode;
  std::size_t bytes;
};
static_assert(sizeof(ExportedFile) <= sizeof(hipIpcMemHandle_t));

struct ExportLock {
  std::mutex mutex;
};

void move_into_file(void* start, DevicePages& pages) {
  namespace detail = anyshmem::detail;
  synchronize_device();  // What a kernel stored during the move would be lost.
  auto file = std::make_shared<detail::Descriptor>(detail::make_sparse_file(pages.bytes));
  const std::size_t page = ::getpagesize();
  for (std::size_t offset = 0; offset < pages.bytes; offset += page) {
    const char* from = static_cast<const char*>(start) + offset;
    // Pages of zeros stay holes, and so take no memory.
    if (from[0] == 0 && std::memcmp(from, from + 1, page - 1) == 0) continue;
    require(::pwrite(file->get(), from, page, off_t(offset)) == ssize_t(page), hipErrorOutOfMemory);
  }
  detail::map_memory(start, pages.bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                     file->get());
  pages.file = std::move(file);
}

}  // namespace

hipError_t hipIpcGetMemHandle(hipIpcMemHandle_t* handle, void* pointer) {
  return hip_call([&] {
    const Regions::Region region = regions().around(pointer);
    require(handle != nullptr && region.type == hipMemoryTypeDevice &&
            region.origin == Regions::Origin::kOwn);
    auto* pages = std::get_deleter<DevicePages>(region.storage);
    require(pages != nullptr, hipErrorNotSupported);
    const std::lock_guard lock(anyshmem::detail::per_process<ExportLock>().mutex);
    if (!pages->file) move_into_file(region.storage.get(), *pages);
    struct stat file {};
    require(::fstat(pages->file->get(), &file) == 0, hipErrorUnknown);
    const ExportedFile exported{::getpid(), pages->file->get(), file.st_dev, file.st_ino,
                                region.bytes};
    *handle = {};
    std::memcpy(handle->reserved, &exported, sizeof exported);
  });
}

hipError_t hipIpcOpenMemHandle(void** pointer, hipIpcMemHandle_t handle, unsigned flags) {
  namespace detail = anyshmem::detail;
  return hip_call([&] {
    ExportedFile exported{};
    std::memcpy(&exported, handle.reserved, sizeof exported);
    require(pointer != nullptr && flags == hipIpcMemLazyEnablePeerAccess &&
            exported.process != ::getpid());
    // The file is opened for use only once it is known to be the right one.
    const std::string path = detail::concat("/proc/", exported.process, "/fd/", exported.fd);
    const detail::Descriptor found(::open(path.c_str(), O_PATH | O_CLOEXEC));
    struct stat status {};
    require(found && ::fstat(found.get(), &status) == 0 && status.st_dev == exported.device &&
                status.st_ino == exported.inode && exported.bytes <= std::size_t(status.st_size),
            hipErrorInvalidHandle);
    const detail::Descriptor file(
        ::open(detail::concat("/proc/self/fd/", found.get()).c_str(), O_RDWR | O_CLOEXEC));
    require(bool(file), hipErrorInvalidHandle);
    const std::shared_ptr<void> view(
        detail::map_memory(nullptr, exported.bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get()),
        detail::Unmap{exported.bytes});
    regions().add(view.get(),
                  {exported.bytes, hipMemoryTypeDevice, view, Regions::Origin::kOpened});
    *pointer = view.get();
  });
}

hipError_t hipIpcCloseMemHandle(void* pointer) {
  return hip_call([&] {
    const auto held = regions().take(pointer, [](const Regions::Region& region) {
      return region.origin == Regions::Origin::kOpened;
    });
    synchronize_device();
  });
}

}  // namespace anyshmem_cpu
