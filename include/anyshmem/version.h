// The version of anyshmem itself, for C and C++. The interfaces that it implements have their own.
#pragma once

#define ANYSHMEM_VERSION_MAJOR 0
#define ANYSHMEM_VERSION_MINOR 2
#define ANYSHMEM_VERSION_PATCH 0
