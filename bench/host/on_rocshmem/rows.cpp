// The C benchmark as C++, with shmem.h from this folder.
#include "../shmem_rows.c"  // NOLINT(bugprone-suspicious-include)
