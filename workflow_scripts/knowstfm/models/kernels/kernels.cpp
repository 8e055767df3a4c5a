// GELU and layer normalisation, and the entry points that ops.py calls. Arithmetic is in float32.
#include "attention.h"

// GELU(x), or with `d_out` the gradient. The normal tail is formula 7.1.26 of Abramowitz and Stegun.
template <class T> void gelu(int threads, const T* input, const T* d_out, T* result, int64_t size) {
#pragma omp parallel for num_threads(threads) schedule(static)
  for (int64_t i = 0; i < size; i += LANES) {
    Vector x = load(input + i, size - i), bell = exp_negative(-0.5f * x * x);
    Vector t = 1 / (1 + 0.2316419f * (Vector)((Bits)x & 0x7fffffff));
    Vector series = 0.1274148f + t * (-0.14224837f + t * (0.71070687f + t * (-0.72657601f + t * 0.53070271f)));
    Vector tail = bell * t * series, below = x < 0 ? tail : 1 - tail;
    store(result + i, d_out ? load(d_out + i, size - i) * (below + 0.39894228f * x * bell) : x * below, size - i);
  }
}

// LayerNorm(x), or with `d_out` the gradient, and in `d_affine` each thread's sums for the weight and the bias.
// The width is a whole number of vectors. Rows go in groups, so that the CPU overlaps their reductions.
template <class T> void layer_norm(int threads, const T* input, const T* d_out, T* result, const float* weight,
                                   const float* bias, float* d_affine, int64_t rows, int64_t width, float epsilon) {
  constexpr int GROUP = 16;
  const float share = 1.f / width;
#pragma omp parallel for num_threads(threads) schedule(static)
  for (int64_t first = 0; first < rows; first += GROUP) {
    const int64_t count = std::min<int64_t>(GROUP, rows - first), start = first * width;
    float means[GROUP], scales[GROUP], shifts[GROUP], slopes[GROUP];
    auto row_mean = [&](int64_t row, auto term) {
      Vector total{};
      for (int64_t i = 0; i < width; i += LANES) total += term(start + row * width + i, i);
      return sum(total) * share;
    };
    auto centred = [&](int64_t row, int64_t at) { return load(input + at) - means[row]; };
    auto weighted = [&](int64_t at, int64_t i) { return load(d_out + at) * load(weight + i); };
    for (int64_t row = 0; row < count; row++) means[row] = row_mean(row, [&](auto at, auto) { return load(input + at); });
    for (int64_t row = 0; row < count; row++) {
      float variance = row_mean(row, [&](auto at, auto) { return centred(row, at) * centred(row, at); });
      scales[row] = 1 / std::sqrt(variance + epsilon);
    }
    for (int64_t row = 0; d_out && row < count; row++) {
      shifts[row] = row_mean(row, weighted);
      slopes[row] = row_mean(row, [&](auto at, auto i) { return weighted(at, i) * centred(row, at); }) * scales[row];
    }
    float* sums = d_out ? d_affine + omp_get_thread_num() * 2 * width : nullptr;
    for (int64_t i = 0; i < width; i += LANES) {
      Vector gain = load(weight + i), offset = load(bias + i), d_gain{}, d_offset{};
      for (int64_t row = 0, at = start + i; row < count; row++, at += width) {
        Vector normal = centred(row, at) * scales[row];
        if (d_out) {
          Vector d = load(d_out + at);
          d_gain += d * normal, d_offset += d;
          store(result + at, (d * gain - shifts[row] - normal * slopes[row]) * scales[row]);
        } else {
          store(result + at, normal * gain + offset);
        }
      }
      if (d_out) store(sums + i, load(sums + i) + d_gain), store(sums + width + i, load(sums + width + i) + d_offset);
    }
  }
}

#define EXPORT(T, NAME)                                                                                            \
  extern "C" void attention_##NAME(int64_t threads, View* views, double scale, int64_t backward, int64_t size) {   \
    attention<T>(threads, views, scale, backward, size);                                                           \
  }                                                                                                                \
  extern "C" void gelu_##NAME(int64_t threads, T* input, T* d_out, T* result, int64_t size) {                      \
    gelu(threads, input, d_out, result, size);                                                                     \
  }                                                                                                                \
  extern "C" void layer_norm_##NAME(int64_t threads, T* input, T* d_out, T* result, float* weight, float* bias,    \
                                    float* d_affine, int64_t rows, int64_t width, double epsilon) {                \
    layer_norm(threads, input, d_out, result, weight, bias, d_affine, rows, width, epsilon);                       \
  }
EXPORT(float, float32)
EXPORT(bfloat16, bfloat16)
