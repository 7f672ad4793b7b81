// Draws a field as a PNG file, from black over red and yellow to white.
#pragma once

#include <algorithm>
#include <fstream>
#include <string>

#include "../common/options.hpp"
#include "field.hpp"
#include "stb.hpp"

namespace jacobi {

inline void write_picture(const Field& field, const std::string& path) {
  // stb counts bytes in an int, so a plate of over 16384 cells a side is drawn at a smaller scale.
  const int step = (field.size - 1) / 16384 + 1;
  const int side = field.size / step;
  const float hottest = *std::max_element(field.cells.begin(), field.cells.end());
  std::string pixels;
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) {
      const int level = static_cast<int>(255 * field.row(y * step)[x * step] / hottest);
      for (int channel = 0; channel < 3; ++channel) {
        pixels += static_cast<char>(std::clamp(3 * level - 255 * channel, 0, 255));
      }
    }
  }
  std::ofstream file(path, std::ios::binary);
  const auto write = [](void* stream, void* data, int bytes) {
    static_cast<std::ofstream*>(stream)->write(static_cast<const char*>(data), bytes);
  };
  const bool encoded = stbi_write_png_to_func(write, &file, side, side, 3, pixels.data(), 0) != 0;
  file.close();
  if (!encoded || !file) example::fail("cannot write the picture to '" + path + "'");
}

}  // namespace jacobi
