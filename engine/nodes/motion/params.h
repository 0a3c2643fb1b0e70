// Moves values to and from the flat floats of parameters and ports.
#pragma once

#include <vector>

#include "engine/graph/kernel.h"

namespace rigscale {

inline void append_param(std::vector<float>& params, float value) { params.push_back(value); }
inline void append_param(std::vector<float>& params, const Vec3& v) {
  params.insert(params.end(), {v.x, v.y, v.z});
}
inline void append_param(std::vector<float>& params, const Quat& q) {
  params.insert(params.end(), {q.x, q.y, q.z, q.w});
}
inline void append_param(std::vector<float>& params, const Affine& matrix) {
  for (const auto& row : matrix.m) params.insert(params.end(), row.begin(), row.end());
}

template <class... Values>
std::vector<float> params_of(const Values&... values) {
  std::vector<float> params;
  params.reserve((sizeof(Values) + ...) / sizeof(float));  // NOLINT(bugprone-sizeof-expression)
  (append_param(params, values), ...);
  return params;
}

// The reverse, for a matrix in parameters or in a port.
inline Affine affine_at(const float* f) {
  return {{{{f[0], f[1], f[2], f[3]}, {f[4], f[5], f[6], f[7]}, {f[8], f[9], f[10], f[11]}}}};
}
inline void store_affine(const Affine& matrix, float* to) {
  for (int i = 0; i < 12; ++i) to[i] = matrix.m[i / 4][i % 4];
}

// For a light kernel written by hand: stores a matrix output, with its fourth row if it has one.
inline void store_matrix_output(const Batch& batch, const Affine& matrix, std::uint32_t offset) {
  store_affine(matrix, batch.values + offset);
  if (!batch.wide) return;
  for (int i = 12; i < 16; ++i) batch.values[offset + i] = i == 15 ? 1 : 0;
}

}  // namespace rigscale
