// The release of NVSHMEM whose interface this is. <anyshmem/version.h> has anyshmem's own.
#pragma once

#define NVSHMEM_VENDOR_MAJOR_VERSION 3
#define NVSHMEM_VENDOR_MINOR_VERSION 9
#define NVSHMEM_VENDOR_PATCH_VERSION 1
#define NVSHMEM_VENDOR_PACKAGE_VERSION 0
#define NVSHMEM_VENDOR_VERSION 30901
#define NVSHMEM_VENDOR_STRING "anyshmem, as NVSHMEM v3.9.1"
#define NVSHMEM_MAX_NAME_LEN 256

// The version of OpenSHMEM that NVSHMEM follows.
#define NVSHMEM_MAJOR_VERSION 1
#define NVSHMEM_MINOR_VERSION 3
