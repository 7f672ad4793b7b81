# Which tests run on how many PEs, over which paths.

# The suites that only run where they are named.
set(special "Scale.*:Large.*:Links.*:Misuse.*:Chaos.*:ManyStreams.*:NotStrict.*")

# add_api_test(<device> <name> <PEs> [NO_MPS] [ONLY <filter>] [LABELS <label>...] [SET <setting>...])
function(add_api_test device name pes)
  cmake_parse_arguments(PARSE_ARGV 3 arg NO_MPS ONLY "LABELS;SET")
  set(test api-${device}-${name}-${pes})
  if(NOT arg_ONLY)
    set(arg_ONLY "-${special}")
    if(mpi IN_LIST arg_LABELS)
      string(APPEND arg_ONLY ":UniqueId.*")  # Under MPI, the ranks are MPI's.
    endif()
  endif()
  set(launcher $<TARGET_FILE:anyshmem-run> -n ${pes})
  if(arg_NO_MPS)
    list(APPEND launcher --no-mps)
  endif()
  if(name STREQUAL alone)
    set(launcher "")
  endif()
  # Each run of the matrix makes other choices in the property tests.
  string(SHA1 hash ${test})
  string(SUBSTRING ${hash} 0 4 hash)
  math(EXPR seed "0x${hash}")
  add_test(NAME ${test} COMMAND ${launcher} $<TARGET_FILE:api-tests-${device}>
                                --gtest_filter=${arg_ONLY} --gtest_random_seed=${seed})
  if(NOT device STREQUAL cpu)
    list(APPEND arg_LABELS gpu)
    set_tests_properties(${test} PROPERTIES RESOURCE_LOCK gpu)
  endif()
  set_tests_properties(${test} PROPERTIES LABELS "api;${arg_LABELS}" TIMEOUT 300
                       ENVIRONMENT "ANYSHMEM_TIMEOUT=20;${arg_SET}")
endfunction()

anyshmem_find_test_program(ANYSHMEM_MPICH_RUN mpirun.mpich)

function(add_api_matrix device)
  set(proxied LABELS mpi SET ROCSHMEM_BACKEND=ro)
  set(nodes_of_2 LABELS mpi SET ANYSHMEM_PES_PER_NODE=2)
  set(nodes_of_3 LABELS mpi SET ANYSHMEM_PES_PER_NODE=3)
  set(basics "Ordering.*:Atomics.*:Copy.Any*:Collectives.AnyMix*:LifeCycle.Init*")

  add_api_test(${device} alone 1 ONLY "-Large.*:Links.*:Chaos.*:ManyStreams.*:NotStrict.*")
  add_api_test(${device} not-strict 3 ONLY "NotStrict.*" SET ANYSHMEM_STRICT=off ANYSHMEM_P2P=0-1)
  add_api_test(${device} scale 2 ONLY "Scale.*")
  add_api_test(${device} exposed 1 ONLY "Chaos.*" SET ANYSHMEM_CHAOS=4)
  add_api_test(${device} direct 2)
  add_api_test(${device} direct 7)
  add_api_test(${device} proxied 2 ${proxied})
  add_api_test(${device} mixed 4 ${nodes_of_2})
  if(TARGET anyshmem_ucx)
    # Over TCP, UCX emulates RMA only where that is forced. On a machine with RDMA cards all use those.
    set(ucx LABELS ucx SET ANYSHMEM_TRANSPORT=ucx)
    set(mixed ${ucx} ANYSHMEM_PES_PER_NODE=2)
    add_api_test(${device} ucx-proxied 2 ${ucx} ROCSHMEM_BACKEND=ro)
    if(device STREQUAL cpu)
      add_api_test(cpu ucx-mixed 4 ${mixed} ANYSHMEM_UCX_RMA=on)
    else()
      # The emulation's copies wait behind the program's cudaFree, so it gets no tests of progress.
      add_api_test(${device} ucx-mixed 4 ${mixed})
      add_api_test(${device} ucx-rma 4 ONLY "Copy.*:Ordering.*:LifeCycle.*" ${mixed} ANYSHMEM_UCX_RMA=on)
    endif()
  endif()
  add_api_test(${device} groups 5 SET ANYSHMEM_P2P=0-2,3-4)
  add_api_test(${device} no-atomics 3 SET ANYSHMEM_PEER_ATOMICS=off)

  if(device STREQUAL cpu)
    add_api_test(cpu interleaved 4 SET ANYSHMEM_P2P=0+2,1+3 ANYSHMEM_PEER_ATOMICS=off)
    add_api_test(cpu chain 4 SET ANYSHMEM_P2P=0-1,1-2,2-3)
    add_api_test(cpu star-chaos 3 ONLY ${basics} SET ANYSHMEM_P2P=0-1,0+2 ANYSHMEM_PEER_ATOMICS=off
                 ANYSHMEM_CHAOS=3)
    add_api_test(cpu mixed-no-atomics 4 ONLY ${basics} ${nodes_of_2} ANYSHMEM_PEER_ATOMICS=off)
    add_api_test(cpu wave64 3 SET ANYSHMEM_WAVE_SIZE=64)
    add_api_test(cpu wave32 4 SET ANYSHMEM_WAVE_SIZE=32)
    add_api_test(cpu direct 8)
    add_api_test(cpu uneven 7 ${nodes_of_3} ANYSHMEM_WAVE_SIZE=64)
    add_api_test(cpu windows 3 ${proxied} ANYSHMEM_TRANSPORT=mpi-rma)
    add_api_test(cpu chaos 3 SET ANYSHMEM_CHAOS=1)
    add_api_test(cpu mixed-chaos 3 ${nodes_of_2} ANYSHMEM_CHAOS=2)
    # Collectives pull where the PEs share a GPU, and store where each has its own, as above.
    add_api_test(cpu one-gpu 5 ONLY "Collectives.*:Streams.*:ActiveSets.*:Channels.*"
                 SET ANYSHMEM_GPU=0)
    # Chaos mode gives the channels a GPU's thresholds, and several threads.
    foreach(pes 2 4 8)
      add_api_test(cpu channels ${pes} ONLY "Channels.*" SET ANYSHMEM_CHAOS=5 ANYSHMEM_GPU=0)
    endforeach()
    add_api_test(cpu links 8 ONLY "Links.*")
    add_api_test(cpu links-mixed 4 ONLY "Links.AStream*" ${nodes_of_2} ANYSHMEM_CHAOS=3)
    add_api_test(cpu links-proxied 2 ONLY "Links.AStream*" ${proxied})
    # Without what is slow under a sanitizer for its volume. Direct only: a thread sanitizer sees
    # one process, so it misses that a peer orders the proxy's stores before a kernel's loads.
    set(bulky "*Beyond*:*Megabytes*:*Flood*:*AnyLength*:*AnyMix*:*SixteenBit*:*ItsOwnWay*")
    add_api_test(cpu light 2 ONLY "-${special}:${bulky}" LABELS sanitize)
    if(ANYSHMEM_MPICH_RUN)
      add_api_test(cpu mpich 3 ONLY ${basics} ${nodes_of_2} ANYSHMEM_MPIRUN=${ANYSHMEM_MPICH_RUN})
    endif()
  else()
    foreach(pes 3 4 8)
      add_api_test(${device} direct ${pes} ONLY ${basics}:Collectives.*:Teams.*:Streams.*:Channels.*)
    endforeach()
    add_api_test(${device} host-heap 2 SET ANYSHMEM_HEAP=host)
    # Heaps in host memory are in no GPU's, so collectives treat them as they would several GPUs.
    foreach(pes 3 7)
      add_api_test(${device} host-heap ${pes} ONLY "Collectives.*:Channels.AMix*"
                   SET ANYSHMEM_HEAP=host)
    endforeach()
    # With fewer PEs an alltoall does not combine a node's pieces.
    add_api_test(${device} uneven 7 ${nodes_of_2}
                 ONLY "Collectives.Middling*:Collectives.AKernelsAlltoall*:Collectives.Sixteen*")
    add_api_test(${device} large 2 ONLY "Large.*")
  endif()
  if(device STREQUAL cuda)
    add_api_test(cuda many-streams 2 ONLY "ManyStreams.*")
    # Without MPS the PEs' kernels take turns of milliseconds, so these are the tests with few steps.
    set(few_steps "Progress.*:Atomics.OfInt:Atomics.AHosts*")
    add_api_test(cuda no-mps 2 NO_MPS ONLY ${few_steps} SET ANYSHMEM_P2P=off)
    add_api_test(cuda no-mps-one-context 2 NO_MPS ONLY ${few_steps} SET ANYSHMEM_P2P=off
                 ANYSHMEM_PROXY_CONTEXT=off)
    add_api_test(cuda one-context 2 ONLY ${basics}:Progress.* SET ANYSHMEM_P2P=off
                 ANYSHMEM_PROXY_CONTEXT=off)
  endif()
endfunction()
