#include "support/memory.hpp"

#include <cstdlib>
#include <cstring>
#include <exception>

namespace anyshmem::test {

std::shared_ptr<void> allocate(std::size_t size, Memory memory) {
  void* data = nullptr;
  switch (memory) {
    case Memory::kHeap:
      data = rocshmem_calloc(size, 1);
      if (data == nullptr) throw std::bad_alloc();
      // A PE that an exception has taken out of step must not enter a collective.
      return {data, [](void* block) {
                if (std::uncaught_exceptions() == 0) rocshmem_free(block);
              }};
    case Memory::kDevice:
      check(hipMalloc(&data, size));
      check(hipMemset(data, 0, size));
      check(hipStreamSynchronize(nullptr));
      return {data, [](void* block) { check(hipFree(block)); }};
    case Memory::kPinned:
      check(hipHostMalloc(&data, size, hipHostMallocDefault));
      std::memset(data, 0, size);
      return {data, [](void* block) { check(hipHostFree(block)); }};
    case Memory::kPageable: break;
  }
  return {std::calloc(size, 1), [](void* block) { std::free(block); }};
}

std::string difference(const std::uint8_t* actual, const Bytes& expected) {
  if (expected.empty() || std::memcmp(actual, expected.data(), expected.size()) == 0) return "";
  std::size_t first = 0;
  std::size_t count = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (actual[i] != expected[i] && count++ == 0) first = i;
  }
  return std::to_string(count) + " of " + std::to_string(expected.size()) + " bytes differ; byte " +
         std::to_string(first) + " is " + std::to_string(actual[first]) + ", not " +
         std::to_string(expected[first]);
}

}  // namespace anyshmem::test
