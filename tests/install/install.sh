#!/bin/bash
# Each way of building against anyshmem, from outside the checkout. Programs for the cpu device are
# run; those for a GPU are run if it is present.
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/tools/cases.sh
source "$here/../tools/cases.sh"

# Installs in one place, moves the install to $prefix, and copies the projects here.
install_and_move() {
  succeeds cmake --install "$BUILD" --prefix "$PWD/first"
  prefix=$PWD/moved
  mv first "$prefix"
  PATH=$prefix/bin:$PATH
  cp -r "$here"/* .
}

# hipcc leaves a folder in TMPDIR for each source, which is not ours to answer for.
compiles() {
  mkdir -p compiler-temp
  succeeds env TMPDIR="$PWD/compiler-temp" "$@"
}

# build_project <folder> [cmake options]
build_project() {
  succeeds cmake -S "$@" -B build -G Ninja -DCMAKE_PREFIX_PATH="${prefix:-}"
  compiles cmake --build build -j 2 --target "${target:-all}"
}

passes_ring() {
  succeeds anyshmem-run -n 2 "$1"
  expect_lines "PE 0 got 1" "PE 1 got 0"
}
passes_ring_if_present() {
  [[ -x $2 ]] || fail "$2 was not built"
  [[ $1 != cpu && $1 != "$(anyshmem-info --device)" ]] || passes_ring "$2"
}

test_is_relocatable_and_exports_only_the_interface() {
  install_and_move
  # ROCm stays where it is, which may be where scripts/hip-toolchain has put it.
  ! grep -rIF -e "$SOURCE" -e "$BUILD" -e "$PWD/first" "$prefix" | grep -vF "$SOURCE/.cache/hip" ||
    fail "these name a fixed path"
  readelf -d "$prefix"/bin/* "$prefix"/lib/*.so >output
  expect_no_output "PATH.*($SOURCE|$BUILD)"
  for device in $DEVICES; do
    expect_output "soname: \[libanyshmem_$device\.so\.[0-9]"
  done
  for device in $DEVICES; do
    nm -DC --defined-only "$prefix/lib/libanyshmem_$device.so" | cut -d ' ' -f 3- >symbols
    grep -q anyshmem symbols || fail "the library exports nothing"
    ! grep -E '^(std|boost|__gnu_cxx)::|^cuda|anyshmem::detail::(Bootstrap|Allocator|Proxy)' symbols ||
      fail "the $device library exports these"
  done
}

test_cpack_and_the_wrapper() {
  succeeds cpack --config "$BUILD/CPackConfig.cmake" -G TGZ -B packed
  mkdir unpacked
  tar -xf packed/anyshmem-*.tar.gz -C unpacked --strip-components 1
  PATH=$PWD/unpacked/bin:$PATH
  for device in $DEVICES; do
    compiles anyshmem-c++ --device="$device" "$here/ring.cpp" -o ring
    readelf -d ring | grep -qF "$PWD/unpacked/lib" || fail "the program uses another install"
    passes_ring_if_present "$device" ./ring
  done
}

test_find_package() {
  install_and_move
  build_project find_package
  for device in $DEVICES; do passes_ring_if_present "$device" "build/ring-$device"; done
}

test_find_package_rocshmem() {
  install_and_move
  build_project rocshmem
  passes_ring_if_present "$(anyshmem-info --device)" build/ring
}

test_cpu_home_of_rocshmem_serves_cmake() {
  install_and_move
  prefix=$(anyshmem-info --home rocshmem --device=cpu)
  [[ $prefix == "$PWD"/moved/* ]] || fail "the home is $prefix"
  build_project home
  passes_ring build/ring
}

test_home_of_rocshmem_serves_a_plain_compiler() {
  install_and_move
  local device home compile
  for device in $DEVICES; do
    home=$(anyshmem-info --home rocshmem --device="$device")
    case $device in
      cpu) compile=(c++ -std=c++17 -DNO_CHEVRONS ring.cpp -l:librocshmem.a) ;;
      cuda) compile=("$NVCC" -x cu ring.cpp -lrocshmem) ;;
      hip) compile=("$HIPCC" -O1 -fgpu-rdc --offload-arch=gfx90a -x hip ring.cpp -lrocshmem) ;;
    esac
    compiles "${compile[@]}" -I"$home/include" -L"$home/lib" -Xlinker -rpath="$home/lib" -o ring
    [[ $device == hip ]] || passes_ring_if_present "$device" ./ring
  done
}

test_cpu_home_of_nvshmem_serves_cmake() {
  install_and_move
  prefix=$(anyshmem-info --home nvshmem --device=cpu)
  [[ $prefix == "$PWD"/moved/* ]] || fail "the home is $prefix"
  build_project nvshmem -DLANGUAGES=CXX
  passes_ring build/ring
}

test_cuda_home_of_nvshmem_serves_cmake_and_plain_nvcc() {
  install_and_move
  prefix=$(anyshmem-info --home nvshmem --device=cuda)
  build_project nvshmem "-DLANGUAGES=CUDA;CXX" -DCMAKE_CUDA_COMPILER="$NVCC" \
    -DCMAKE_CUDA_ARCHITECTURES=90
  passes_ring_if_present cuda build/ring

  # Makefiles link relocatable objects to either set of libraries.
  local libraries
  for libraries in -lnvshmem "-lnvshmem_host -lnvshmem_device" -l:libnvshmem_host.so.3 \
    "$prefix/lib/libnvshmem.a"; do
    # shellcheck disable=SC2086  # One of them is two words.
    compiles "$NVCC" -arch=sm_90 build/CMakeFiles/ring.dir/shift*.o -L"$prefix/lib" $libraries -o ring
    [[ ! -s output ]] || fail "the link warns"
    LD_LIBRARY_PATH=$prefix/lib passes_ring_if_present cuda ./ring
  done
}

test_hip_home_of_nvshmem_stands_in_for_nvcc() {
  install_and_move
  compiles "$(anyshmem-info --home nvshmem --device=hip)/bin/nvcc" -arch=sm_90 -Xcompiler -Wall,-Werror \
    nvshmem/shift.cu -lnvshmem_host -lnvshmem_device -lcudart -o ring
  passes_ring_if_present hip ./ring
}

test_cpu_home_of_openshmem() {
  install_and_move
  PATH=$(anyshmem-info --home openshmem)/bin:$PATH
  CC=oshcc build_project plain_c
  readelf -d build/ring | grep -qF "$prefix/lib" || fail "the program uses another install"
  succeeds oshrun -np 2 build/ring
  expect_lines "PE 0 got 1" "PE 1 got 0"
}

# Sets the array `flags` to what pkg-config answers.
ask_pkg_config() { read -ra flags < <(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config "$@"); }

test_cpu_pkg_config() {
  install_and_move
  ask_pkg_config --cflags --libs anyshmem-cpu
  [[ ${flags[*]} == *-fstack-clash-protection* ]] || fail "a large frame could miss its guard"
  succeeds c++ -std=c++17 -Wall -Wextra -Werror -DNO_CHEVRONS ring.cpp "${flags[@]}" -o ring
  passes_ring ./ring
}

test_pkg_config_serves_the_host_compiler() {
  install_and_move
  for device in $DEVICES; do
    ask_pkg_config --cflags --libs "anyshmem-$device"
    succeeds c++ -std=c++17 host_only.cpp "${flags[@]}" -o ring
    passes_ring_if_present "$device" ./ring
  done
}

test_device_functions_across_files_with_cmake() {
  install_and_move
  build_project across_files
  for device in $DEVICES; do
    passes_ring_if_present "$device" "build/ring-$device"
    # The wrapper, too, finds by itself that its inputs need a device link.
    compiles anyshmem-c++ --device="$device" "build/CMakeFiles/main-$device.dir/main.hip.o" \
      -Lbuild -l"pass_on-$device" -o ring
    passes_ring_if_present "$device" ./ring
  done
}

test_cuda_device_functions_across_files_with_nvcc() {
  install_and_move
  ask_pkg_config --variable=rdc_flags anyshmem-cuda
  # nvcc's default GPU cannot hold the kernel's launch bounds, so its link would not check them.
  local rdc=("${flags[@]}" -gencode 'arch=compute_80,code=[sm_80,sm_90,compute_80]')
  ask_pkg_config --cflags --libs anyshmem-cuda
  succeeds "$NVCC" -c -x cu across_files/pass_on.hip "${rdc[@]}" -I"$prefix/include"
  succeeds "$NVCC" -c -x cu across_files/main.hip "${rdc[@]}" "${flags[@]}" --dryrun
  expect_output "ptxas .*--maxntid=1024"
  succeeds "$NVCC" -c -x cu across_files/main.hip "${rdc[@]}" "${flags[@]}"
  succeeds "$NVCC" main.o pass_on.o "${rdc[@]}" "${flags[@]}" -o ring
  passes_ring_if_present cuda ./ring
}

test_cpu_fetch_content() {
  cp -r "$here"/* .
  mkdir repository
  cp -r "$SOURCE"/{CMakeLists.txt,LICENSE,cmake,include,python,src,tools} repository
  git -C repository init -q -b main
  git -C repository add .
  git -C repository -c user.name=test -c user.email=test@example.invalid commit -qm test
  target=ring-cpu build_project fetch_content -DREPOSITORY="file://$PWD/repository" \
    -DANYSHMEM_DEVICES=cpu -DANYSHMEM_MPICC= -DANYSHMEM_UCX=
  PATH=$PWD/build/_deps/anyshmem-build/bin:$PATH
  passes_ring build/ring-cpu
}

test_cpu_shmem_wrapper_as_cc() {
  install_and_move
  CC=anyshmem-cc build_project plain_c
  passes_ring build/ring
}

test_cuda_plain_nvcc() {
  install_and_move
  succeeds "$NVCC" -x cu ring.cpp -I"$prefix/include" -L"$prefix/lib" -lanyshmem_cuda -o ring
  LD_LIBRARY_PATH=$prefix/lib:${LD_LIBRARY_PATH:-} passes_ring_if_present cuda ./ring
}

run_case "$@"
