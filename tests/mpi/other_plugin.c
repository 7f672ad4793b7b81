/* A plug-in of another version, or with OLD of none. The library must not call into it. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#pragma GCC visibility push(default)
#ifndef OLD
const uint16_t anyshmem_plugin_version[4] = {7, 3, 1, 9};
#endif

void anyshmem_open_bootstrap(void) {
  puts("FAILED: the library has called the plug-in");
  exit(3);
}
