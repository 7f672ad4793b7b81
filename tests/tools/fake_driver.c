// Stands in for NVIDIA's driver, with as many GPUs as FAKE_GPUS says.
#include <stdio.h>
#include <stdlib.h>

int cuInit(unsigned flags) { return (int)flags; }

int cuDeviceGetCount(int* count) {
  const char* gpus = getenv("FAKE_GPUS");
  *count = gpus != NULL ? (int)strtol(gpus, NULL, 10) : 0;
  return 0;
}

int cuDeviceGet(int* gpu, int ordinal) {
  *gpu = ordinal;
  return 0;
}

int cuDeviceGetName(char* name, int size, int gpu) {
  return snprintf(name, (size_t)size, "Fake %d", gpu) < 0;
}
