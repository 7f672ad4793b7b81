// Draws a field as a PNG file. It stores the pixels uncompressed, so that the example needs no
// library but rocSHMEM.
#pragma once

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>

#include "../common/options.hpp"
#include "field.hpp"

namespace jacobi {
namespace png {

inline std::string big_endian(std::uint32_t value) {
  return {static_cast<char>(value >> 24), static_cast<char>(value >> 16),
          static_cast<char>(value >> 8), static_cast<char>(value)};
}

inline std::string chunk(const std::string& type, const std::string& data) {
  std::uint32_t crc = ~0U;
  for (const char byte : type + data) {
    crc ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) * 0xEDB88320U);
  }
  return big_endian(static_cast<std::uint32_t>(data.size())) + type + data + big_endian(~crc);
}

/// A zlib stream of stored blocks.
inline std::string store(const std::string& data) {
  constexpr std::size_t kBlock = 0xFFFF;
  std::string stream = "\x78\x01";
  for (std::size_t at = 0; at < data.size(); at += kBlock) {
    const std::size_t length = std::min(kBlock, data.size() - at);
    stream += {static_cast<char>(at + length == data.size()), static_cast<char>(length),
               static_cast<char>(length >> 8), static_cast<char>(~length),
               static_cast<char>(~length >> 8)};
    stream.append(data, at, length);
  }
  std::uint32_t low = 1;
  std::uint32_t high = 0;
  for (const char byte : data) {
    low = (low + static_cast<unsigned char>(byte)) % 65521;
    high = (high + low) % 65521;
  }
  return stream + big_endian(high << 16 | low);
}

/// From black over red and yellow to white.
inline std::string heat_palette() {
  std::string colours;
  for (int level = 0; level < 256; ++level) {
    for (int channel = 0; channel < 3; ++channel) {
      colours += static_cast<char>(std::clamp(3 * level - 255 * channel, 0, 255));
    }
  }
  return colours;
}

}  // namespace png

inline void write_picture(const Field& field, const std::string& path) {
  const float hottest = *std::max_element(field.cells.begin(), field.cells.end());
  std::string pixels;
  for (int y = 0; y < field.size; ++y) {
    pixels += '\0';  // The row has no filter.
    for (int x = 0; x < field.size; ++x) {
      pixels += static_cast<char>(static_cast<int>(255 * field.row(y)[x] / hottest));
    }
  }
  const std::string side = png::big_endian(field.size);
  const std::string eight_bit_palette = {8, 3, 0, 0, 0};
  std::ofstream file(path, std::ios::binary);
  file << "\x89PNG\r\n\x1A\n"
       << png::chunk("IHDR", side + side + eight_bit_palette)
       << png::chunk("PLTE", png::heat_palette()) << png::chunk("IDAT", png::store(pixels))
       << png::chunk("IEND", "");
  file.close();
  if (!file) example::fail("cannot write the picture to '" + path + "'");
}

}  // namespace jacobi
