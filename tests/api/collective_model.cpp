#include "api/collective_model.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

namespace anyshmem::test {
namespace {

constexpr std::uint8_t kUntouched = 0x5a;
constexpr std::size_t kMargin = 32;

void append(Bytes& bytes, const Bytes& from, std::size_t first, std::size_t size) {
  bytes.insert(bytes.end(), from.data() + first, from.data() + first + size);
}

/// Rounds a positive number to the nearest 16-bit float with that many bits of fraction.
std::uint16_t to_small_float(double value, int fraction_bits) {
  const int exponent = std::ilogb(value);
  const int bias = (1 << (14 - fraction_bits)) - 1;
  const auto significand = std::lrint(std::ldexp(value, fraction_bits - exponent));
  return static_cast<std::uint16_t>(((exponent + bias - 1) << fraction_bits) + significand);
}

/// How to make operands from random bytes, combine them and store them. The operands are integers
/// so small that every order of combining them is exact, in float for the 16-bit types.
struct Arithmetic {
  const char* name;
  std::size_t width;
  double (*operand)(int);
  double (*combine)(double, double);
  void (*store)(double, std::uint8_t*);
};

template <typename T>
void store_as(double value, std::uint8_t* dest) {
  const auto typed = static_cast<T>(value);
  std::memcpy(dest, &typed, sizeof(T));
}

template <int kFractionBits>
void store_small_float(double value, std::uint8_t* dest) {
  store_as<std::uint16_t>(to_small_float(value, kFractionBits), dest);
}

double signed_operand(int byte) { return (byte - 128) * 101; }
double sum_of(double a, double b) { return a + b; }

/// In the order of Reduction.
const std::array<Arithmetic, 7> kArithmetic{{
    {"int sum", 4, signed_operand, sum_of, store_as<int>},
    {"float sum", 4, signed_operand, sum_of, store_as<float>},
    {"short xor", 2, signed_operand,
     [](double a, double b) -> double { return std::lrint(a) ^ std::lrint(b); }, store_as<short>},
    {"long min", 8, [](int byte) { return (byte - 128) * 1e10; },
     [](double a, double b) { return std::min(a, b); }, store_as<long>},
    {"double prod", 8, [](int byte) { return std::ldexp(byte % 2 - 0.5, byte % 7); },
     [](double a, double b) { return a * b; }, store_as<double>},
    {"half sum", 2, [](int byte) { return 1.0 + byte * (byte % 8); }, sum_of,
     store_small_float<10>},
    {"bfloat16 sum", 2, [](int byte) { return 1.0 + byte; }, sum_of, store_small_float<7>},
}};

/// Combines elements [first, first + count) of the given PEs' random bytes.
Bytes reduced(const Arithmetic& arithmetic, const std::vector<Bytes>& inputs, std::size_t first,
              std::size_t count) {
  Bytes result(count * arithmetic.width);
  for (std::size_t i = 0; i < count; ++i) {
    double value = arithmetic.operand(inputs[0][first + i]);
    for (std::size_t pe = 1; pe < inputs.size(); ++pe) {
      value = arithmetic.combine(value, arithmetic.operand(inputs[pe][first + i]));
    }
    arithmetic.store(value, &result[i * arithmetic.width]);
  }
  return result;
}

}  // namespace

CollectiveModel::CollectiveModel(std::size_t limit)
    : limit_(limit), sources_((limit + 16) * pes() + 4 * kMargin), dests_(sources_.size()) {}

Bytes CollectiveModel::input(int rank, std::size_t size) const {
  return pattern(size, serial_, rank);
}

void CollectiveModel::enter(Script& script, const Team& team, const Bytes& source,
                            std::size_t dest_size, std::size_t alignment, bool in_place) {
  const auto offset = [&] { return choose_.below(2) * choose_.below(16) / alignment * alignment; };
  dest_ = dests_.at(kMargin + offset());
  source_ = in_place ? dest_ : sources_.at(kMargin + offset());
  source_size_ = source.size();
  if (choose_.between(0, 6 * team.size()) == team.rank()) script.dawdle();
  script.store(dest_ - kMargin, Bytes(dest_size + 2 * kMargin, kUntouched)).store(source_, source);
}

void CollectiveModel::leave(Script& script, Bytes expected, const std::string& what) {
  if (source_ != dest_) script.store(source_, Bytes(source_size_));
  expected.insert(expected.begin(), kMargin, kUntouched);
  expected.insert(expected.end(), kMargin, kUntouched);
  script.expect(dest_ - kMargin, expected, "call " + std::to_string(serial_++) + ", " + what);
}

void CollectiveModel::broadcast(Script& script, const Team& team, std::size_t size, int root) {
  enter(script, team, input(team.rank(), size), size, 1);
  script.collective(Call::kBroadcast, team.handle, dest_, source_, size, root);
  leave(script, input(root, size), "broadcast from " + std::to_string(root));
}

void CollectiveModel::alltoall(Script& script, const Team& team, std::size_t size) {
  Bytes expected;
  for (int pe = 0; pe < team.size(); ++pe) {
    append(expected, input(pe, size * team.size()), size * team.rank(), size);
  }
  enter(script, team, input(team.rank(), expected.size()), expected.size(), 1);
  script.collective(Call::kAlltoall, team.handle, dest_, source_, size);
  leave(script, expected, "alltoall");
}

void CollectiveModel::fcollect(Script& script, const Team& team, std::size_t size) {
  Bytes expected;
  for (int pe = 0; pe < team.size(); ++pe) append(expected, input(pe, size), 0, size);
  enter(script, team, input(team.rank(), size), expected.size(), 1);
  script.collective(Call::kFcollect, team.handle, dest_, source_, size);
  leave(script, expected, "fcollect");
}

void CollectiveModel::alltoallv(Script& script, const Team& team, std::size_t most_ints) {
  const std::size_t n = team.size();
  const std::size_t rank = team.rank();
  const std::size_t slot = most_ints + 3;
  std::vector<std::size_t> counts(n * n);  // From each PE to each.
  for (std::size_t& count : counts) count = choose_.length(most_ints);

  // Pieces are sent from slots in reverse order, and received in order with a gap after each.
  const auto source_offset = [&](std::size_t from, std::size_t to) {
    return (n - 1 - to) * slot + from % 3;
  };
  std::vector<std::size_t> table(4 * n);
  Bytes expected;
  for (std::size_t pe = 0; pe < n; ++pe) {
    table[pe] = counts[pe * n + rank];
    table[n + pe] = expected.size() / 4;
    table[2 * n + pe] = counts[rank * n + pe];
    table[3 * n + pe] = source_offset(rank, pe);
    append(expected, input(static_cast<int>(pe), 4 * n * slot), 4 * source_offset(pe, rank),
           4 * table[pe]);
    expected.insert(expected.end(), 4, kUntouched);
  }
  enter(script, team, input(team.rank(), 4 * n * slot), expected.size(), 4);
  script.alltoallv(team.handle, dest_, source_, table);
  leave(script, expected, "alltoallv");
}

void CollectiveModel::reduce(Script& script, const Team& team, Reduction reduction,
                             std::size_t size, bool in_place) {
  const Arithmetic& arithmetic = kArithmetic.at(static_cast<std::size_t>(reduction));
  const std::size_t count = (size + arithmetic.width - 1) / arithmetic.width;
  std::vector<Bytes> inputs(team.size());
  for (int pe = 0; pe < team.size(); ++pe) inputs[pe] = input(pe, count);
  const Bytes source = reduced(arithmetic, {inputs[team.rank()]}, 0, count);
  enter(script, team, source, source.size(), arithmetic.width, in_place);
  script.reduce(Call::kReduce, reduction, team.handle, dest_, source_, count);
  leave(script, reduced(arithmetic, inputs, 0, count),
        arithmetic.name + std::string(in_place ? " in place" : ""));
}

void CollectiveModel::reduce_scatter(Script& script, const Team& team, std::size_t size,
                                     bool in_place) {
  const Arithmetic& arithmetic = kArithmetic.front();
  const std::size_t count = (size + 3) / 4;
  std::vector<Bytes> inputs(team.size());
  for (int pe = 0; pe < team.size(); ++pe) inputs[pe] = input(pe, count * team.size());
  enter(script, team, reduced(arithmetic, {inputs[team.rank()]}, 0, count * team.size()), count * 4,
        4, in_place);
  script.reduce(Call::kReduceScatter, Reduction::kIntSum, team.handle, dest_, source_, count);
  // In place, what becomes of the rest of the source is not promised.
  if (in_place) script.store(dest_ + count * 4, Bytes(kMargin, kUntouched));
  leave(script, reduced(arithmetic, inputs, count * team.rank(), count), "reduce-scatter");
}

void CollectiveModel::mix(Script& script, const Team& team, int calls) {
  const bool on_stream = script.scope() == Scope::kStream;
  const bool every_type = script.scope() != Scope::kThread && script.scope() != Scope::kWave;
  for (int call = 0; call < calls && team.rank() >= 0; ++call) {
    const std::size_t size = choose_.length(limit_);
    switch (choose_.below(on_stream ? 5 : 8)) {
      case 0: broadcast(script, team, size, choose_.between(0, team.size() - 1)); break;
      case 1: alltoall(script, team, size); break;
      case 2: fcollect(script, team, size); break;
      case 3:
      case 4: {
        const auto kind =
            static_cast<Reduction>(choose_.below(every_type ? kArithmetic.size() : 2));
        reduce(script, team, kind, size, choose_.below(2) == 0);
        break;
      }
      case 5: alltoallv(script, team, size / 4); break;
      case 6: reduce_scatter(script, team, size, choose_.below(2) == 0); break;
      default: script.sync(team.handle);
    }
  }
}

}  // namespace anyshmem::test
