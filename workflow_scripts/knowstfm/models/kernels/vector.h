// Vectors of floats as wide as the CPU's, over tensors stored as float32 or bfloat16.
#pragma once
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <vector>

#if __AVX512BW__
#include <immintrin.h>
constexpr int LANES = 16;
#elif __AVX2__
constexpr int LANES = 8;
#else
constexpr int LANES = 4;
#endif

using bfloat16 = uint16_t;
typedef float Vector __attribute__((vector_size(4 * LANES)));
typedef uint32_t Bits __attribute__((vector_size(4 * LANES)));
typedef uint16_t Halves __attribute__((vector_size(2 * LANES)));

inline int64_t ceil_div(int64_t count, int64_t size) { return (count + size - 1) / size; }
inline Vector splat(float value) { return value - Vector{}; }
inline Bits round_to_bfloat16(Vector x) { return ((Bits)x + 0x8000) >> 16; }

// The first `count` lanes, or all if there are fewer. Loading zeroes the rest.
template <class T> inline Vector load(const T* from, int64_t count = LANES) {
  std::conditional_t<sizeof(T) == 4, Vector, Halves> raw{};
  if (count >= LANES) std::memcpy(&raw, from, sizeof raw);
#if __AVX512BW__
  else if constexpr (sizeof(T) == 4) raw = _mm512_maskz_loadu_ps((1 << count) - 1, from);
  else raw = (Halves)_mm256_maskz_loadu_epi16((1 << count) - 1, from);
#else
  else std::memcpy(&raw, from, count * sizeof(T));
#endif
  if constexpr (sizeof(T) == 4) return raw;
#if __AVX512BW__  // GCC would widen each half on its own
  else return (Vector)((Bits)_mm512_cvtepu16_epi32((__m256i)raw) << 16);
#else
  else return (Vector)(__builtin_convertvector(raw, Bits) << 16);
#endif
}

template <class T> inline void store(T* to, Vector x, int64_t count = LANES) {
  std::conditional_t<sizeof(T) == 4, Vector, Halves> raw;
  if constexpr (sizeof(T) == 4) raw = x;
  else raw = __builtin_convertvector(round_to_bfloat16(x), Halves);
  if (count >= LANES) std::memcpy(to, &raw, sizeof raw);
#if __AVX512BW__
  else if constexpr (sizeof(T) == 4) _mm512_mask_storeu_ps(to, (1 << count) - 1, raw);
  else _mm256_mask_storeu_epi16(to, (1 << count) - 1, (__m256i)raw);
#else
  else std::memcpy(to, &raw, count * sizeof(T));
#endif
}

#if __AVX512BW__
inline float sum(Vector x) { return _mm512_reduce_add_ps(x); }
inline float maximum(Vector x) { return _mm512_reduce_max_ps(x); }
#else
inline float sum(Vector x) {
  for (int lane = 1; lane < LANES; lane++) x[0] += x[lane];
  return x[0];
}
inline float maximum(Vector x) {
  for (int lane = 1; lane < LANES; lane++) x[0] = x[0] > x[lane] ? x[0] : x[lane];
  return x[0];
}
#endif

// exp(x) for x <= 0, to a relative 3e-6. Exactly 0 below -60, which keeps slow subnormal numbers out of products.
inline Vector exp_negative(Vector x) {
  constexpr float ROUNDER = 0x1.8p23f + 127;  // adding it leaves the nearest integer, as an exponent, in the low bits
  Vector shifted = x * 1.44269504f + ROUNDER;
  Vector r = x - (shifted - ROUNDER) * 0.69314718f;
  Vector series = 1 + r * (1 + r * (0.5f + r * (1.f / 6 + r * (1.f / 24 + r * (1.f / 120)))));
  return x < -60 ? Vector{} : series * (Vector)((Bits)shifted << 23);
}
