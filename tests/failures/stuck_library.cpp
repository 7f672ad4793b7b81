// A library whose loading never ends, as that of GPU code does not behind a waiting kernel.
#include <unistd.h>

#include <cstdio>

[[gnu::constructor]] static void never_return() {
  if (std::FILE* cue = std::fopen("loading", "w")) static_cast<void>(std::fclose(cue));
  for (;;) ::pause();
}
