if(ANYSHMEM_SANITIZE OR NOT TARGET bitcode)
  return()
endif()
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
get_property(files TARGET bitcode PROPERTY ANYSHMEM_FILES)
list(FILTER files INCLUDE REGEX "_device_[^/]*$")
add_test(NAME bitcode.names
         COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/check_exports.py
                 ${ANYSHMEM_BITCODE_COMPILER} ${files})
set_tests_properties(bitcode.names PROPERTIES TIMEOUT 120)
