// HIP's virtual-memory and IPC calls, which behave alike on every device.
#include "support/virtual_memory.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <array>

namespace anyshmem::test {
namespace {

/// Leaves no error behind for a later test.
bool hip_refuses(hipError_t result) {
  static_cast<void>(hipGetLastError());
  return result != hipSuccess;
}

TEST(VirtualMemory, AnImportedDescriptorMapsTheSameMemoryAndKeepsItAlive) {
  EXPECT_NE(device_attribute(hipDeviceAttributeVirtualMemoryManagementSupported), 0);
  const std::size_t size = 2 * granule_bytes();
  const Bytes bytes = pattern(1000, me());
  hipMemAllocationProp properties = memory_on_own_gpu();
  properties.allocFlags.gpuDirectRDMACapable = 1;
  int fd = -1;
  {
    const VirtualArray first({1, 2}, properties);
    copy(first.at(first.size() - bytes.size()), bytes.data(), bytes.size());
    hipDeviceptr_t start = nullptr;
    std::size_t found = 0;
    check(hipMemGetAddressRange(&start, &found, first.at(first.size() - 1)));
    EXPECT_EQ(start, first.at(granule_bytes()));
    EXPECT_EQ(found, size);
    hipMemGenericAllocationHandle_t handle{};
    check(hipMemRetainAllocationHandle(&handle, start));
    check(hipMemExportToShareableHandle(&fd, handle, hipMemHandleTypePosixFileDescriptor, 0));
    check(hipMemRelease(handle));
  }
  hipMemGenericAllocationHandle_t handle{};
  check(hipMemImportFromShareableHandle(&handle, reinterpret_cast<void*>(std::intptr_t{fd}),
                                        hipMemHandleTypePosixFileDescriptor));
  EXPECT_EQ(::close(fd), 0);
  void* second = nullptr;
  check(hipMemAddressReserve(&second, size, 0, nullptr, 0));
  check(hipMemMap(second, size, 0, handle, 0));
  const std::array<hipMemAccessDesc, 2> access{
      {{properties.location, hipMemAccessFlagsProtReadWrite},
       {{hipMemLocationTypeHost, 0}, hipMemAccessFlagsProtReadWrite}}};
  check(hipMemSetAccess(second, size, access.data(), access.size()));
  EXPECT_EQ(read(static_cast<std::uint8_t*>(second) + size - bytes.size(), bytes.size()), bytes);
  check(hipMemUnmap(second, size));
  check(hipMemAddressFree(second, size));
  check(hipMemRelease(handle));
}

TEST(VirtualMemory, MistakesAreRefusedAndLeaveTheMappingAlone) {
  const hipMemAllocationProp properties = memory_on_own_gpu(hipMemHandleTypeNone);
  const VirtualArray array({2}, properties);
  const Bytes bytes = pattern(64, me());
  copy(array.at(), bytes.data(), bytes.size());
  const Array<> plain(64, Memory::kDevice);
  hipMemGenericAllocationHandle_t handle{};
  EXPECT_TRUE(hip_refuses(hipMemCreate(&handle, granule_bytes() + 1, &properties, 0)));
  EXPECT_TRUE(hip_refuses(hipMemRetainAllocationHandle(&handle, plain.at())));
  check(hipMemRetainAllocationHandle(&handle, array.at(1)));
  int fd = -1;
  EXPECT_TRUE(hip_refuses(
      hipMemExportToShareableHandle(&fd, handle, hipMemHandleTypePosixFileDescriptor, 0)));
  EXPECT_TRUE(hip_refuses(hipMemMap(array.at(), array.size(), 0, handle, 0)));
  EXPECT_TRUE(hip_refuses(hipMemUnmap(array.at(), granule_bytes())));
  check(hipMemRelease(handle));
  EXPECT_EQ(read(array.at(), bytes.size()), bytes);
}

/// Each PE reads what the next one had written before it made its handle, and then overwrites it.
void check_ipc(std::size_t size) {
  const Array<> own(pattern(size, me()), Memory::kDevice);
  std::vector<hipIpcMemHandle_t> handle(1);
  check(hipIpcGetMemHandle(handle.data(), own.at()));
  const Array<hipIpcMemHandle_t> handles(handle);
  void* opened = nullptr;
  check(hipIpcOpenMemHandle(&opened, handles.read_from(next())[0], hipIpcMemLazyEnablePeerAccess));
  EXPECT_EQ(read(static_cast<std::uint8_t*>(opened), size), pattern(size, next()));
  copy(opened, pattern(size, me(), 1).data(), size);
  check(hipIpcCloseMemHandle(opened));
  rocshmem_barrier_all();
  EXPECT_EQ(difference(own, pattern(size, previous(), 1)), "");
}

TEST(Ipc, APeerReadsAndWritesMemoryOfHipMalloc) {
  if (pes() == 1) GTEST_SKIP() << "a process cannot open its own handle";
  check_ipc(std::size_t{1} << 17);
}

TEST(Ipc, SharesMemoryOfAnyLength) {
  if (pes() == 1) GTEST_SKIP() << "a process cannot open its own handle";
  check_ipc(Choices().length(100'000) + 1);
}

}  // namespace
}  // namespace anyshmem::test
