// The size of each structure of this folder, and the offset of its last member. Every compiler that
// builds a program checks them, so an option such as -fpack-struct cannot go unnoticed. If one has
// to change, so does kAbiNumber.
#pragma once

#include <anyshmem/abi/entry_points.hpp>
#include <anyshmem/abi/mailbox.hpp>
#include <anyshmem/abi/module.hpp>
#include <anyshmem/abi/report.hpp>
#include <anyshmem/abi/trace.hpp>

namespace anyshmem::detail {

#define ANYSHMEM_LAYOUT(Type, bytes, last, offset)                       \
  static_assert(sizeof(Type) == bytes && offsetof(Type, last) == offset, \
                "anyshmem's binary interface has another " #Type)

ANYSHMEM_LAYOUT(Version, 8, abi, 6);
ANYSHMEM_LAYOUT(Module::Symbols, 24, error, 16);
ANYSHMEM_LAYOUT(Call, 16, context, 8);
ANYSHMEM_LAYOUT(Target, 24, pe, 16);
ANYSHMEM_LAYOUT(Member, 32, peer_offset, 24);
ANYSHMEM_LAYOUT(Team, 256, timeout_ns, 88);
ANYSHMEM_LAYOUT(Job, 184, log, 176);
ANYSHMEM_LAYOUT(State, 1072, atomic_offsets, 560);
ANYSHMEM_LAYOUT(Allocations, 262176, live, 32);
ANYSHMEM_LAYOUT(Atomic, 24, expected, 16);
ANYSHMEM_LAYOUT(Command, 40, b, 32);
ANYSHMEM_LAYOUT(Reply, 32, owner, 16);
ANYSHMEM_LAYOUT(Ring, 2621568, head, 2621440);
ANYSHMEM_LAYOUT(RingTail, 256, known_head, 128);
ANYSHMEM_LAYOUT(MailboxOp, 32, data, 16);
ANYSHMEM_LAYOUT(Mailbox, 524800, entries, 512);
ANYSHMEM_LAYOUT(Site, 24, file, 16);
ANYSHMEM_LAYOUT(ErrorRecord, 40, d, 32);
ANYSHMEM_LAYOUT(Report, 288, ticket, 280);
ANYSHMEM_LAYOUT(HostStatus, 5120, fault, 4744);
ANYSHMEM_LAYOUT(SlowWait, 72, reported, 64);
ANYSHMEM_LAYOUT(SampledLoop, 96, wait, 24);
ANYSHMEM_LAYOUT(DeviceWaitState, 800, loops, 32);
ANYSHMEM_LAYOUT(TraceEvent, 48, in_kernel, 41);
ANYSHMEM_LAYOUT(TraceLog, 65792, names, 256);
ANYSHMEM_LAYOUT(Signal, 24, op, 16);
ANYSHMEM_LAYOUT(Strided, 56, each, 48);
ANYSHMEM_LAYOUT(Condition<int>, 56, is_vector, 48);
ANYSHMEM_LAYOUT(TeamRank, 8, size, 4);
ANYSHMEM_LAYOUT(Signature, 16, size, 8);
ANYSHMEM_LAYOUT(CopyCollective, 40, spares_root, 36);
ANYSHMEM_LAYOUT(VectorArgs, 24, offsets, 16);
ANYSHMEM_LAYOUT(Reduce<int>, 32, count, 24);
ANYSHMEM_LAYOUT(host::InitOptions, 48, gpu, 44);

#undef ANYSHMEM_LAYOUT

}  // namespace anyshmem::detail
