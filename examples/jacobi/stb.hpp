// Compiles stb's image writer into the including file, as a system header that gives no warnings.
#pragma once
#pragma GCC system_header

#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC
#define STBI_WRITE_NO_STDIO  // Its own file output does not report a failed write.
#include "../../third_party/stb/stb_image_write.h"
