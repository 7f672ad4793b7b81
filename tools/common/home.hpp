// The folders in which the clients of other libraries find anyshmem. cmake/homes.cmake makes them.
#pragma once

#include "common/installation.hpp"

namespace anyshmem::tools {

/// Throws if there is no such home, or none for the device.
std::filesystem::path home_folder(const std::string& name, Device device);

/// The device that the clients of a home get unless they name one.
Device default_device_of_home(const std::string& name);

/// What a compiler needs to use a home, ahead of the flags for anyshmem itself.
struct HomeFlags {
  /// An empty name stands for no home. A home may bring the MPI that the library was built with.
  HomeFlags(const std::string& name, Device device, bool with_mpi);

  Words to_compile;
  Words to_link;
};

}  // namespace anyshmem::tools
