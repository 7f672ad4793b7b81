find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
add_test(NAME layers.tree
         COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check_layers.py
                 ${PROJECT_SOURCE_DIR} --layers ${ANYSHMEM_LAYERS}
                 --detail-layers ${ANYSHMEM_DETAIL_LAYERS})
add_test(NAME layers.checker
         COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/checker_test.py)
set_tests_properties(layers.tree layers.checker PROPERTIES TIMEOUT 60)
