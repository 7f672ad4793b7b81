// Preloaded, it adds to MPICH the check that Cray's makes in MPI_Init, and says what it found.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  const char* setting = getenv("MPICH_GPU_SUPPORT_ENABLED");
  const int enabled = setting != NULL && strcmp(setting, "0") != 0;
  if (enabled && dlopen("libmpi_gtl_hsa.so", RTLD_LAZY | RTLD_NOLOAD) == NULL) {
    fputs("GPU_SUPPORT_ENABLED is requested, but GTL library is not linked\n", stderr);
    abort();
  }
  printf("GPU support: %d\n", enabled);
  int (*init)(int*, char***, int, int*) = NULL;
  *(void**)&init = dlsym(RTLD_DEFAULT, "PMPI_Init_thread");
  return init(argc, argv, required, provided);
}
