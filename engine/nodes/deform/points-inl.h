// What geometry kernels are written with: loads and stores of points for a number type F, which is
// float in a scalar reference kernel and Lanes in a vector kernel. Include as lanes-inl.h says.
#if defined(RIGSCALE_POINTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RIGSCALE_POINTS_INL_H
#undef RIGSCALE_POINTS_INL_H
#else
#define RIGSCALE_POINTS_INL_H
#endif

#include <hwy/cache_control.h>

#include <cstring>
#include <memory>
#include <type_traits>

#include "engine/graph/graph.h"
#include "engine/math/lanes-inl.h"
#include "engine/nodes/deform/storage.h"
#include "engine/nodes/simd.h"

// A NodeType::prepare for the KernelPair named PAIR. The scalar kernel is the copy that was built
// for the baseline instruction set, like the rest of the program.
#define RIGSCALE_PREPARE(PAIR)                                                       \
  [](const NodeView& node, const KernelOptions& options) {                           \
    return RIGSCALE_FOR_TARGET(options.simd_target, PAIR::vector,                    \
                               &HWY_STATIC_DISPATCH(PAIR::scalar))(node); /*NOLINT*/ \
  }

HWY_BEFORE_NAMESPACE();
namespace rigscale::HWY_NAMESPACE {

template <template <class F> class KernelOf>
struct KernelPair {
  static std::unique_ptr<Kernel> scalar(const NodeView& node) {
    return std::unique_ptr<Kernel>(new KernelOf<float>(node));
  }
  static std::unique_ptr<Kernel> vector(const NodeView& node) {
    return std::unique_ptr<Kernel>(new KernelOf<Lanes>(node));
  }
};

template <class F>
inline constexpr bool kIsScalar = std::is_same_v<F, float>;
template <class F>
inline constexpr std::uint32_t kWidth = kIsScalar<F> ? 1 : kLanes;

// Calls body(count), with the count as a constant if it is small, so that loops over it unroll.
template <class Body>
HWY_INLINE decltype(auto) with_unrolled(std::uint32_t count, const Body& body) {
  switch (count) {
    case 1:
      return body(std::integral_constant<std::uint32_t, 1>());
    case 2:
      return body(std::integral_constant<std::uint32_t, 2>());
    case 3:
      return body(std::integral_constant<std::uint32_t, 3>());
    case 4:
      return body(std::integral_constant<std::uint32_t, 4>());
    default:
      return body(count);
  }
}

// The time for one vertex, from those measured for the scalar kernel and for 16 lanes.
template <class F>
constexpr float vertex_ns(float scalar_ns, float widest_ns) {
  return kIsScalar<F> ? scalar_ns : widest_ns * (1 + 0.6f * (16.0f / kLanes - 1));
}

template <class F>
HWY_INLINE F load(const float* from) {
  if constexpr (kIsScalar<F>) {
    return *from;
  } else {
    return Lanes::load(from);
  }
}

HWY_INLINE void store(float value, float* to) { *to = value; }
HWY_INLINE void store(Lanes value, float* to) { value.store(to); }

// `x` is a place in a block.
template <class F>
HWY_INLINE Vec3T<F> load_point(const float* x) {
  return {load<F>(x), load<F>(x + kBlockVertices), load<F>(x + 2 * kBlockVertices)};
}

template <class F>
HWY_INLINE void store_point(const Vec3T<F>& point, float* x) {
  store(point.x, x);
  store(point.y, x + kBlockVertices);
  store(point.z, x + 2 * kBlockVertices);
}

// For a loop that walks an array: asks for the `kLines` cache lines a few pages on from `now`.
// The hardware's own prefetch keeps up with scalar code, but not with vector code.
template <class F, int kLines>
HWY_INLINE void prefetch_ahead(const void* now) {
  constexpr std::uintptr_t kDistance = 4096;
  for (int line = 0; !kIsScalar<F> && line < kLines; ++line) {
    // An integer, since the address may lie past the end of the array.
    const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(now) + kDistance + 64 * line;
    hwy::Prefetch(reinterpret_cast<const char*>(address));
  }
}

template <class F>
HWY_INLINE void prefetch_triple(const float* x) {
  prefetch_ahead<F, 3>(x);
}

// Writes points in order. Vector code sends a large output past the caches, which saves reading its
// lines in first; a small one is stored as usual, so that whatever reads it next finds it in cache.
template <class F>
class PointWriter {
 public:
  explicit PointWriter(Shape shape) : streams_(points_bytes(shape) >= kStreamedBytes) {}
  PointWriter(const PointWriter&) = delete;
  PointWriter& operator=(const PointWriter&) = delete;
  ~PointWriter() {
    if (!kIsScalar<F> && streams_) hwy::FlushStream();
  }

  HWY_INLINE void store(const Vec3T<F>& point, float* x) const {
    if constexpr (!kIsScalar<F>) {
      if (streams_) {
        hn::Stream(point.x.v, LaneTag(), x);
        hn::Stream(point.y.v, LaneTag(), x + kBlockVertices);
        hn::Stream(point.z.v, LaneTag(), x + 2 * kBlockVertices);
        return;
      }
    }
    prefetch_triple<F>(x);
    store_point(point, x);
  }

 private:
  static constexpr std::size_t kStreamedBytes = 8 << 20;

  bool streams_;
};

// Calls body(first, end) on ranges of whole tiles of a mesh, on the threads that are free. For
// vector code the last range takes in the spare lanes. `cost_ns` is for the whole mesh.
template <class F, class Body>
void for_vertex_ranges(const Parallel& parallel, Shape shape, double cost_ns, const Body& body) {
  const std::uint32_t tiles = tile_count(shape);
  const std::uint32_t count = kIsScalar<F> ? shape.count : block_count(shape) * kBlockVertices;
  if (tiles <= 1) return body(0, count);
  parallel.for_ranges(tiles, cost_ns / tiles, [&](std::uint32_t begin, std::uint32_t end) {
    body(begin * kTileVertices, std::min(end * kTileVertices, count));
  });
}

// The same three or twelve consecutive floats in every lane.
template <class F>
HWY_INLINE Vec3T<F> splat_vec3(const float* from) {
  return {F(from[0]), F(from[1]), F(from[2])};
}

template <class F>
HWY_INLINE AffineT<F> splat_affine(const float* from) {
  return {{{{F(from[0]), F(from[1]), F(from[2]), F(from[3])},
            {F(from[4]), F(from[5]), F(from[6]), F(from[7])},
            {F(from[8]), F(from[9]), F(from[10]), F(from[11])}}}};
}

// Maps a tile's positions (at offset 0) or its normals (at kTripleFloats), spare lanes included.
template <class F, class Function>
HWY_INLINE void map_triples(const Tile& tile, Shape shape, std::size_t offset,
                            const Function& function) {
  for (std::uint32_t block = 0; block < tile.blocks; ++block, offset += block_floats(shape)) {
    prefetch_triple<F>(tile.in + offset);
    prefetch_triple<F>(tile.out + offset);
    for (std::size_t lane = 0; lane < kBlockVertices; lane += kWidth<F>) {
      store_point(function(load_point<F>(tile.in + offset + lane)), tile.out + offset + lane);
    }
  }
}

// For deformers that change only some of a tile's vertices, and so work in its output.
template <class F>
HWY_INLINE void pass_through(const Tile& tile, Shape shape) {
  if (tile.in == tile.out) return;
  const float* const in = tile.in;
  float* const out = tile.out;
  const std::size_t floats = tile.blocks * block_floats(shape);
  if constexpr (kIsScalar<F>) {
    std::memcpy(out, in, floats * sizeof(float));
  } else {
    for (std::size_t offset = 0; offset < floats; offset += kTripleFloats) {
      prefetch_triple<F>(in + offset);
      prefetch_triple<F>(out + offset);
      for (std::size_t lane = offset; lane < offset + kBlockVertices; lane += kLanes) {
        store_point(load_point<F>(in + lane), out + lane);
      }
    }
  }
}

}  // namespace rigscale::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
