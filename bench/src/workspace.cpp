#include "workspace.hpp"

#include <algorithm>
#include <cstring>

#include "case.hpp"

namespace bench {
namespace {

constexpr int kThreads = 256;
constexpr std::size_t kSlack = 256;  // Room for a dest that starts off its alignment.

int groups_for(std::size_t words, const hipDeviceProp_t& device) {
  const auto most = static_cast<std::size_t>(device.multiProcessorCount) * 8;
  return static_cast<int>(std::min(most, words / kThreads + 1));
}

__global__ void fill(float* words, std::size_t count, int pe) {
  for (std::size_t i = blockIdx.x * kThreads + threadIdx.x; i < count;
       i += std::size_t{gridDim.x} * kThreads) {
    words[i] = pattern(pe, i);
  }
}

__global__ void compare(const char* dest, Expected expected, int* mismatch) {
  for (std::size_t i = blockIdx.x * kThreads + threadIdx.x; i < expected.bytes / sizeof(float);
       i += std::size_t{gridDim.x} * kThreads) {
    float sum = 0;
    for (int pe = expected.first_pe; pe < expected.first_pe + expected.pes; ++pe) {
      sum += pattern(pe, expected.source_offset / sizeof(float) + i);
    }
    float found = 0;
    memcpy(&found, dest + expected.dest_offset + i * sizeof(float), sizeof(found));
    if (found != sum) atomicExch(mismatch, 1);
  }
}

}  // namespace

void Workspace::prepare(std::size_t bytes) {
  if (!dest_ || dest_->size() < bytes + kSlack) {
    const std::size_t room = std::max(bytes, 4 * kMiB) + kSlack;
    source_.reset();
    dest_.reset();
    source_.emplace(room);
    dest_.emplace(room);
  }
  const std::size_t count = bytes / sizeof(float);
  fill<<<groups_for(count, device), kThreads, 0, stream()>>>(reinterpret_cast<float*>(source()),
                                                             count, pe);
  HIP_CHECK(hipMemsetAsync(dest(), 0xFF, bytes + kSlack, stream()));  // Not a number.
  stream_.synchronize();
  nvshmem_barrier_all();
}

bool Workspace::dest_holds(const Expected& expected) {
  mismatch_.set_bytes(0);
  compare<<<groups_for(expected.bytes / sizeof(float), device), kThreads, 0, stream()>>>(
      dest(), expected, mismatch_.get());
  stream_.synchronize();
  return mismatch_.download().front() == 0;
}

}  // namespace bench
