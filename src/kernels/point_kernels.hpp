// The kernels for single values, strided transfers and waits on sets. As in kernels.hpp, each
// function queues one, and the arguments have been checked.
#pragma once

#include <anyshmem/abi/arguments.hpp>
#include <anyshmem/abi/report.hpp>

#include "kernels/permit.hpp"

namespace anyshmem::detail::kernels {

/// A call's name as a kernel's argument, since a GPU cannot read the host's text.
struct CallName {
  char text[Report::kNameBytes];
};

/// A Condition on integers of any type.
struct AnyCondition {
  Condition<std::uint64_t> condition;
  unsigned width;
  bool is_signed;
};

void put_word(const CallName& name, void* dest, std::uint64_t word, unsigned width, int pe,
              const StreamCall& queue);
/// The work-groups share the blocks.
void move_strided(const CallName& name, bool puts, const Strided& blocks, int pe, unsigned groups,
                  const StreamCall& queue);
void await_all(const CallName& name, const AnyCondition& condition, const StreamCall& queue);

}  // namespace anyshmem::detail::kernels
