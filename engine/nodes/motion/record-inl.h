// How a light kernel reaches its node's ports: one node at a time through ScalarRecord, or a vector
// of nodes through LaneRecord. The two have the same members, so that an operation is written once.
//
// Values stay as plain structs in memory, where any scheduler can run any one node. LaneRecord
// transposes them, four floats at a time, as it loads and stores.
#if defined(RIGSCALE_RECORD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RIGSCALE_RECORD_INL_H
#undef RIGSCALE_RECORD_INL_H
#else
#define RIGSCALE_RECORD_INL_H
#endif

#include <bit>

#include "engine/graph/kernel.h"
#include "engine/math/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rigscale::HWY_NAMESPACE {

template <class F>
using Four = std::array<F, 4>;

class ScalarRecord {
 public:
  using F = float;
  using Places = std::array<std::uint32_t, 1>;
  static constexpr std::size_t kWidth = 1;

  HWY_INLINE ScalarRecord(const std::uint32_t* words, float* /*carry*/) : words_(words) {}

  HWY_INLINE const std::uint32_t* word(std::size_t index) const { return words_ + index; }

  static HWY_INLINE F number(const std::uint32_t* word) { return std::bit_cast<float>(*word); }
  static HWY_INLINE std::array<float, 1> split(F value) { return {value}; }
  static HWY_INLINE F load_one(const float* base, const std::uint32_t* at) { return base[*at]; }
  static HWY_INLINE void store_one(F value, float* base, const std::uint32_t* at) {
    base[*at] = value;
  }
  static HWY_INLINE Four<F> load_four(const float* base, const std::uint32_t* at) {
    const float* from = base + *at;
    return {from[0], from[1], from[2], from[3]};
  }
  static HWY_INLINE void store_four(const Four<F>& four, float* base, const std::uint32_t* at) {
    float* to = base + *at;
    for (int i = 0; i < 4; ++i) to[i] = four[i];
  }

 private:
  const std::uint32_t* words_;
};

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128

class LaneRecord {
 public:
  using F = Lanes;
  using Places = std::array<std::uint32_t, kLanes>;
  static constexpr std::size_t kWidth = kLanes;

  HWY_INLINE LaneRecord(const std::uint32_t* words, float* carry) : words_(words), carry_(carry) {}

  HWY_INLINE const std::uint32_t* word(std::size_t index) const { return words_ + index * kLanes; }

  HWY_INLINE Four<F> load_carry(std::size_t row) const {
    const float* from = carry_ + row * 4 * kLanes;
    return {F::load(from), F::load(from + kLanes), F::load(from + 2 * kLanes),
            F::load(from + 3 * kLanes)};
  }
  HWY_INLINE void store_carry(std::size_t row, const Four<F>& four) const {
    for (std::size_t i = 0; i < 4; ++i) four[i].store(carry_ + (row * 4 + i) * kLanes);
  }

  static HWY_INLINE F number(const std::uint32_t* word) {
    return hn::BitCast(LaneTag(), hn::LoadU(hn::RebindToUnsigned<LaneTag>(), word));
  }
  static HWY_INLINE std::array<float, kLanes> split(F value) {
    std::array<float, kLanes> lanes;
    value.store(lanes.data());
    return lanes;
  }
  static HWY_INLINE F load_one(const float* base, const std::uint32_t* at) {
    std::array<float, kLanes> lanes;
    for (std::size_t lane = 0; lane < kLanes; ++lane) lanes[lane] = base[at[lane]];
    return F::load(lanes.data());
  }
  static HWY_INLINE void store_one(F value, float* base, const std::uint32_t* at) {
    const auto lanes = split(value);
    for (std::size_t lane = 0; lane < kLanes; ++lane) base[at[lane]] = lanes[lane];
  }
  static HWY_INLINE Four<F> load_four(const float* base, const std::uint32_t* at) {
    const LaneTag d;
    return transpose({load_blocks(d, base, at), load_blocks(d, base, at + 1),
                      load_blocks(d, base, at + 2), load_blocks(d, base, at + 3)});
  }
  static HWY_INLINE void store_four(const Four<F>& four, float* base, const std::uint32_t* at) {
    const Four<F> rows = transpose(four);
    for (std::size_t i = 0; i < 4; ++i) store_blocks(LaneTag(), rows[i].v, base, at + i);
  }

 private:
  // Block b of the vector is the four floats of lane 4b.
  template <class D>
  static HWY_INLINE hn::Vec<D> load_blocks(D d, const float* base, const std::uint32_t* at) {
    if constexpr (hn::MaxLanes(D()) == 4) {
      return hn::LoadU(d, base + *at);
    } else {
      const hn::Half<D> half;
      return hn::Combine(d, load_blocks(half, base, at + hn::MaxLanes(half)),
                         load_blocks(half, base, at));
    }
  }

  template <class D>
  static HWY_INLINE void store_blocks(D d, hn::Vec<D> blocks, float* base,
                                      const std::uint32_t* at) {
    if constexpr (hn::MaxLanes(D()) == 4) {
      hn::StoreU(blocks, d, base + *at);
    } else {
      const hn::Half<D> half;
      store_blocks(half, hn::LowerHalf(half, blocks), base, at);
      store_blocks(half, hn::UpperHalf(half, blocks), base, at + hn::MaxLanes(half));
    }
  }

  // Of each 4x4 block.
  static HWY_INLINE Four<F> transpose(const Four<F>& rows) {
    const LaneTag d;
    const hn::Repartition<double, LaneTag> pairs;
    const auto low01 = hn::BitCast(pairs, hn::InterleaveLower(d, rows[0].v, rows[1].v));
    const auto low23 = hn::BitCast(pairs, hn::InterleaveLower(d, rows[2].v, rows[3].v));
    const auto high01 = hn::BitCast(pairs, hn::InterleaveUpper(d, rows[0].v, rows[1].v));
    const auto high23 = hn::BitCast(pairs, hn::InterleaveUpper(d, rows[2].v, rows[3].v));
    return {hn::BitCast(d, hn::InterleaveLower(pairs, low01, low23)),
            hn::BitCast(d, hn::InterleaveUpper(pairs, low01, low23)),
            hn::BitCast(d, hn::InterleaveLower(pairs, high01, high23)),
            hn::BitCast(d, hn::InterleaveUpper(pairs, high01, high23))};
  }

  const std::uint32_t* words_;
  float* carry_;
};

#endif

}  // namespace rigscale::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
