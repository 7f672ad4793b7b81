#include "support/script.hpp"

#include <gtest/gtest.h>

#include <array>
#include <utility>

namespace anyshmem::test {

Script& Script::add(const Step& step) {
  steps_.push_back(step);
  return *this;
}

Script& Script::add_with_data(Step step, const void* aligned_like, const Bytes& bytes) {
  const auto address = reinterpret_cast<std::uintptr_t>(aligned_like);
  step.data_offset = data_.size() + (address - data_.size()) % kGranule;
  data_.resize(step.data_offset);
  data_.insert(data_.end(), bytes.begin(), bytes.end());
  return add(step);
}

Script& Script::store(void* dest, const Bytes& bytes) {
  return add_with_data({Call::kStore, dest, nullptr, bytes.size()}, dest, bytes);
}

Script& Script::expect(const void* source, Bytes bytes, std::string what) {
  add_with_data({Call::kLoad, nullptr, source, bytes.size()}, source, Bytes(bytes.size(), 0xee));
  expectations_.push_back({steps_.back().data_offset, std::move(bytes), std::move(what)});
  return *this;
}

Script& Script::alltoallv(rocshmem_team_t team, void* dest, const void* source,
                          const std::vector<std::size_t>& table) {
  return add_with_data({Call::kAlltoallv, dest, source, table.size() / 4, 0, team}, nullptr,
                       bytes_of(table));
}

Script& Script::reduce(Call call, Reduction reduction, rocshmem_team_t team, void* dest,
                       const void* source, std::size_t count) {
  Step step{call, dest, source, count, 0, team};
  step.reduction = reduction;
  return add(step);
}

void Script::prepare() {
  if (scope() == Scope::kHost || stream_) return;
  data_.push_back(0);  // An array cannot be empty.
  device_data_.emplace(data_, Memory::kDevice);
  if (scope() != Scope::kStream) device_steps_.emplace(steps_, Memory::kDevice);
  stream_ = std::make_unique<Stream>();
}

void Script::start() {
  prepare();
  if (scope() == Scope::kHost) {
    thread_ = std::thread([this, device = current_device()] {
      check(hipSetDevice(device));
      perform_on_host(steps_, data_.data());
    });
  } else if (scope() == Scope::kStream) {
    perform_on_stream(steps_, device_data_->at(), stream_->get());
  } else {
    perform_in_kernel(group_, device_steps_->at(), steps_.size(), device_data_->at(),
                      stream_->get());
  }
}

void Script::finish() {
  if (scope() == Scope::kHost) {
    thread_.join();
  } else {
    stream_->synchronize();
    data_ = device_data_->read();
  }
  check_expectations();
}

void Script::run() {
  start();
  finish();
}

void Script::check_expectations() const {
  constexpr std::array kScopes{"host", "thread", "wave", "work-group", "stream"};
  for (const Expectation& expected : expectations_) {
    const std::string fault = difference(data_.data() + expected.data_offset, expected.bytes);
    if (fault.empty()) continue;
    ADD_FAILURE() << kScopes.at(static_cast<int>(scope())) << " of " << group_.threads << ": "
                  << expected.what << ": " << fault;
    return;
  }
}

void run_together(std::vector<Script>& scripts) {
  for (Script& script : scripts) script.prepare();
  for (Script& script : scripts) script.start();
  for (Script& script : scripts) script.finish();
}

}  // namespace anyshmem::test
