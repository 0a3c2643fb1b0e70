#include "rigs/export/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <memory>

namespace rigscale {

std::string gzip(std::string_view contents) {
  constexpr int kGzipWrapper = 16 + MAX_WBITS, kMemoryLevel = 8;
  constexpr std::size_t kPieceBytes = 1 << 20;
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kGzipWrapper, kMemoryLevel,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&stream, deflateEnd);
  std::string packed, piece(kPieceBytes, '\0');
  for (int status = Z_OK; status != Z_STREAM_END;) {
    const std::string_view rest = contents.substr(stream.total_in);
    stream.next_in = reinterpret_cast<const Bytef*>(rest.data());
    stream.avail_in = std::min(rest.size(), kPieceBytes);
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = piece.size();
    status = deflate(&stream, rest.size() <= kPieceBytes ? Z_FINISH : Z_NO_FLUSH);
    packed.append(piece, 0, piece.size() - stream.avail_out);
  }
  return packed;
}

}  // namespace rigscale
