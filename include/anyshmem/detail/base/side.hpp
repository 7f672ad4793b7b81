// Chooses how this compiler pass reaches the runtime: from a GPU through shared memory, from a CPU
// by calling it. Each header gives:
//   state()           the State
//   idle(wait)        one step of a wait that has become slow; false if it should give up
//   progress(job, call, in_vain, problem)
//                     follows a call of which the program may be making a wait of its own
//   report_fault(), report_in_job(), wake_proxy()
#pragma once

#include <anyshmem/detail/base/module.hpp>

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#include <anyshmem/detail/base/side_gpu.hpp>
#else
#include <anyshmem/detail/base/side_cpu.hpp>
#endif
