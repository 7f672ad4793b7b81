// Chooses the primitives of the processor that this compiler pass makes code for. A GPU compiler
// reads each source twice, and its host pass gets the same primitives as the cpu device.
//
// Each header gives, in `anyshmem::detail::device`:
//   kIsGpu                                        whether this pass is for a GPU
//   thread_rank, group_size, group_rank, ...      flat positions in the launch
//   sync_group, sync_wave, *_broadcast, *_agrees  barriers, and what can ride on them
//   sync_part                                     a barrier of some waves; false if there is none
//   group_memory                                  an uninitialized variable for each work-group
//   load_relaxed, load_acquire, store_relaxed     untorn accesses that every processor may watch
//   load_fresh                                    16 bytes, never from a cache that peers bypass
//   load_fresh_batch                              the same for items kStride vectors apart; returns
//                                                 false, without loading, if it would be no faster
//   add_float                                     an atomic addition to the bits of a float of any
//                                                 width; returns false if there is no instruction
//   in_global                                     a pointer to memory that is not a group's own
//   atomic, fence, fence_all, proxy_reaches, the clocks, and conversions of half
#pragma once

#if defined(__CUDA_ARCH__)
#include <anyshmem/detail/arch/cuda.hpp>
#elif defined(__HIP_DEVICE_COMPILE__)
#include <anyshmem/detail/arch/hip.hpp>
#else
#include <anyshmem/detail/arch/cpu.hpp>
#endif
