#include "transport/transport.hpp"

namespace anyshmem::detail {

std::string describe_place(std::uint64_t offset, std::uint64_t bytes) {
  return concat(bytes, " bytes at offset ", offset & ~kHostWindow, " of the ",
                (offset & kHostWindow) != 0 ? "host window" : "heap");
}

}  // namespace anyshmem::detail
