anyshmem_add_layer(memory allocation_table.cpp allocator.cpp arena.cpp backing.cpp captures.cpp
                   heap.cpp registrations.cpp)
