// Turns an operation, written once for any number type, into a scalar and a lane kernel.
//
// An operation derives from Light and has `template <class Io> static void run(Io& io)`, which
// reads all its inputs and then puts its outputs in order. RIGSCALE_LIGHT_KERNEL picks the build of
// it for an instruction set.
#if defined(RIGSCALE_LIGHT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RIGSCALE_LIGHT_INL_H
#undef RIGSCALE_LIGHT_INL_H
#else
#define RIGSCALE_LIGHT_INL_H
#endif

#include "engine/nodes/motion/record-inl.h"
#include "engine/nodes/simd.h"

HWY_BEFORE_NAMESPACE();
namespace rigscale::HWY_NAMESPACE {

// A full 4x4 matrix, for Transforms::general.
template <class F>
struct Matrix4T {
  std::array<Four<F>, 4> m;

  static HWY_INLINE Matrix4T of(const AffineT<F>& a) {
    return {{a.m[0], a.m[1], a.m[2], {F(0), F(0), F(0), F(1)}}};
  }
};

// The typed ports and parameters of one node, or of one vector of nodes.
template <class Record, std::size_t kInputs>
class Io {
 public:
  using F = typename Record::F;
  using Places = typename Record::Places;

  HWY_INLINE Io(const Batch& batch, Record record) : batch_(batch), record_(record) {}

  HWY_INLINE std::uint32_t variant() const { return batch_.variant; }
  HWY_INLINE F time() const { return F(batch_.time); }

  HWY_INLINE F scalar(std::size_t input) const {
    return Record::load_one(batch_.values, record_.word(1 + input));
  }
  HWY_INLINE Vec3T<F> vec3(std::size_t input) const {
    const Four<F> v = row(input, 0);
    return {v[0], v[1], v[2]};
  }
  HWY_INLINE QuatT<F> quat(std::size_t input) const {
    const Four<F> q = row(input, 0);
    return {q[0], q[1], q[2], q[3]};
  }
  HWY_INLINE AffineT<F> matrix(std::size_t input) const { return {rows<3>(input)}; }
  HWY_INLINE Matrix4T<F> matrix4(std::size_t input) const { return {rows<4>(input)}; }

  HWY_INLINE F param(std::size_t index) const { return Record::number(param_word(index)); }
  HWY_INLINE Vec3T<F> param_vec3(std::size_t first) const {
    return {param(first), param(first + 1), param(first + 2)};
  }
  HWY_INLINE QuatT<F> param_quat(std::size_t first) const {
    return {param(first), param(first + 1), param(first + 2), param(first + 3)};
  }
  template <std::size_t kRows>
  HWY_INLINE std::array<Four<F>, kRows> param_rows(std::size_t first) const {
    std::array<Four<F>, kRows> result;
    for (std::size_t i = 0; i < 4 * kRows; ++i) result[i / 4][i % 4] = param(first + i);
    return result;
  }

  // For tables, where each lane goes its own way: a parameter as one word per lane, a number as
  // one float per lane, and kCount floats from `skip` past each lane's place in the tables.
  HWY_INLINE const std::uint32_t* param_word(std::size_t index) const {
    return record_.word(1 + kInputs + index);
  }
  HWY_INLINE auto split(F value) const { return Record::split(value); }
  HWY_INLINE const float* tables() const { return batch_.tables; }
  template <std::size_t kCount>
  HWY_INLINE std::array<F, kCount> table(const std::uint32_t* places, std::size_t skip = 0) const {
    std::array<F, kCount> result;
    for (std::size_t first = 0; first < kCount; first += 4) {
      const Four<F> four = Record::load_four(batch_.tables + skip + first, places);
      for (std::size_t i = first; i < kCount && i < first + 4; ++i) result[i] = four[i - first];
    }
    return result;
  }

  HWY_INLINE void put(F value) {
    Record::store_one(value, batch_.values + written_++, record_.word(0));
  }
  HWY_INLINE void put(const Vec3T<F>& v) { put_row({v.x, v.y, v.z, F(0)}); }
  HWY_INLINE void put(const QuatT<F>& q) { put_row({q.x, q.y, q.z, q.w}); }
  HWY_INLINE void put(const Matrix4T<F>& matrix) { put_rows<4>(matrix); }
  HWY_INLINE void put(const AffineT<F>& matrix) {
    batch_.wide ? put_rows<4>(Matrix4T<F>::of(matrix)) : put_rows<3>(matrix);
  }

 private:
  static constexpr bool kCarries = Record::kWidth > 1;

  HWY_INLINE Four<F> row(std::size_t input, std::size_t index) const {
    return Record::load_four(batch_.values + 4 * index, record_.word(1 + input));
  }

  template <std::size_t kRows>
  HWY_INLINE std::array<Four<F>, kRows> rows(std::size_t input) const {
    std::array<Four<F>, kRows> result;
    if constexpr (kCarries && kInputs == 1) {
      if (batch_.from_carry) {
        for (std::size_t i = 0; i < kRows; ++i) result[i] = record_.load_carry(i);
        return result;
      }
    }
    for (std::size_t i = 0; i < kRows; ++i) result[i] = row(input, i);
    return result;
  }

  HWY_INLINE void put_row(const Four<F>& four) {
    Record::store_four(four, batch_.values + written_, record_.word(0));
    written_ += 4;
  }

  template <std::size_t kRows, class Matrix>
  HWY_INLINE void put_rows(const Matrix& matrix) {
    if constexpr (kCarries) {
      if (batch_.to_carry) {
        for (std::size_t i = 0; i < kRows; ++i) record_.store_carry(i, matrix.m[i]);
        return;
      }
    }
    for (std::size_t i = 0; i < kRows; ++i) put_row(matrix.m[i]);
  }

  const Batch& batch_;
  Record record_;
  std::size_t written_ = 0;
};

// kWords counts what follows the inputs in a record: the parameters, and the table if there is one.
template <class Operation, std::size_t kInputs, std::size_t kWords>
struct Light {  // NOLINT(bugprone-crtp-constructor-accessibility): all its members are static
  // Set by operations that are common inside stacks.
  static constexpr bool kStacks = false;

  template <class Record>
  static HWY_FLATTEN void run_batch(const Batch& shared) {
    // A copy, which the compiler knows that no store can change.
    Batch batch = shared;
    const auto run_groups = [&batch] {
      constexpr std::size_t kGroupWords = (1 + kInputs + kWords) * Record::kWidth;
      for (std::size_t group = 0; group < batch.count; ++group) {
        float* carry = Record::kWidth > 1 ? batch.carry + group * 16 * Record::kWidth : nullptr;
        Io<Record, kInputs> io(batch, Record(batch.records + group * kGroupWords, carry));
        Operation::run(io);
      }
    };
    if constexpr (Operation::kStacks && Record::kWidth > 1) {
      // Inside a stack, a loop of its own lets the compiler leave unchanged columns where they are.
      if (batch.from_carry && batch.to_carry) {
        batch.wide = false;
        return run_groups();
      }
    }
    run_groups();
  }

  static LightKernel kernel() {
#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
    return {run_batch<ScalarRecord>, run_batch<LaneRecord>, kLanes};
#else
    return {run_batch<ScalarRecord>};
#endif
  }
};

}  // namespace rigscale::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#ifndef RIGSCALE_LIGHT_KERNEL
// A function from KernelOptions to the LightKernel of OPERATION.
#define RIGSCALE_LIGHT_KERNEL(OPERATION)                                                    \
  [](const KernelOptions& chosen) {                                                         \
    const auto build = RIGSCALE_FOR_TARGET(chosen.simd_target, OPERATION::kernel, nullptr); \
    if (build != nullptr) return build();                                                   \
    return LightKernel{HWY_STATIC_DISPATCH(OPERATION::kernel)().scalar};                    \
  }
#endif

#endif
