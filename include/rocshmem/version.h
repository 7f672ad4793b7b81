// The release of rocSHMEM whose interface this is. <anyshmem/version.h> has anyshmem's own.
#pragma once

#define ROCSHMEM_VENDOR_MAJOR_VERSION 3
#define ROCSHMEM_VENDOR_MINOR_VERSION 7
#define ROCSHMEM_VENDOR_PATCH_VERSION 0
#define ROCSHMEM_VERSION "3.7.0"
#define ROCSHMEM_VENDOR_STRING "anyshmem, as rocSHMEM " ROCSHMEM_VERSION
#define ROCSHMEM_MAX_NAME_LEN 64

// The version of OpenSHMEM that rocSHMEM follows.
#define ROCSHMEM_MAJOR_VERSION 1
#define ROCSHMEM_MINOR_VERSION 4
