# The wheel holds the examples' sources, which include stb by a relative path so that one line of
# anyshmem-c++ builds them.
if(SKBUILD)
  install(DIRECTORY third_party/stb DESTINATION third_party)
endif()
