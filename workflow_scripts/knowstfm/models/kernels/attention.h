// softmax(scale Q K' + bias) V and its gradients, one head at a time, so that the logits never leave the cache.
#pragma once
#include "vector.h"

constexpr int TILE = LANES == 16 ? 8 : 4;  // rows of a product held in registers
constexpr int BLOCK = 64;                  // queries worked on at a time

// A tensor of five axes (outer, inner, head, token, D). The last is contiguous; a stride of 0 broadcasts.
struct View {
  void* data;
  int64_t sizes[5], strides[5];
  template <class T> T* row(int64_t head, int64_t token) const {
    int64_t table = head / sizes[2];
    return (T*)data + table / sizes[1] * strides[0] + table % sizes[1] * strides[1] + head % sizes[2] * strides[2] +
           token * strides[3];
  }
};

// Scratch space in floats, padded with zeros to whole tiles and vectors.
struct Matrix {
  int64_t rows = 0, width = 0;  // the width counts vectors
  std::vector<Vector> cells;
  Matrix& resize(int64_t new_rows, int64_t columns) {
    rows = ceil_div(new_rows, TILE) * TILE, width = ceil_div(columns, LANES);
    if ((int64_t)cells.size() < rows * width) cells.resize(rows * width);
    return *this;
  }
  Vector* operator[](int64_t row) { return cells.data() + row * width; }
  float* floats() { return (float*)cells.data(); }
};

template <class T> struct Head {
  // One instruction multiplies and adds pairs of bfloat16. Both operands then hold two steps of the sum per lane.
#if __AVX512BF16__
  static constexpr int PAIR = 4 / sizeof(T);
#else
  static constexpr int PAIR = 1;
#endif
  const View &query, &key, &value, &bias;
  const float scale;
  const int64_t queries = query.sizes[3], keys = key.sizes[3], depth = query.sizes[4];
  Matrix q, k, v, k_turned, v_turned, weights, result, left, right, k_paired;

  static Vector multiply_add(Vector total, Vector a, Vector b) {
#if __AVX512BF16__
    if constexpr (PAIR == 2) return _mm512_dpbf16_ps(total, (__m512bh)a, (__m512bh)b);
#endif
    return total + a * b;
  }

  // Neighbours in a row share a lane.
  static Matrix& pair_along(Matrix& from, Matrix& to) {
    if (PAIR == 1) return from;
    to.resize(from.rows, from.width * LANES);
    bfloat16* packed = (bfloat16*)to.floats();
    const Vector* source = from[0];
    for (int64_t i = 0, count = from.rows * from.width; i < count; i++) store(packed + i * LANES, source[i]);
    return to;
  }

  // Neighbouring rows share a lane.
  static Matrix& pair_down(Matrix& from, Matrix& to) {
    if (PAIR == 1) return from;
    to.resize(from.rows, from.width * LANES);
    Vector *source = from[0], *target = to[0];
    for (int64_t row = 0, rows = from.rows, width = from.width; row < rows; row += 2, source += 2 * width)
      for (int64_t i = 0; i < width; i++)
        *target++ = (Vector)(round_to_bfloat16(source[i]) | round_to_bfloat16(source[i + width]) << 16);
    return to;
  }

  template <int WIDE> static void tile(Vector* c, const float* a, int64_t a_row, int64_t a_step, const Vector* b,
                                       int64_t width, int64_t steps, bool add) {
    Vector totals[TILE][WIDE];
#pragma GCC unroll 16
    for (int n = 0; n < TILE * WIDE; n++) totals[n / WIDE][n % WIDE] = add ? c[n / WIDE * width + n % WIDE] : Vector{};
    for (; steps; steps--, a += a_step, b += width)
#pragma GCC unroll 16
      for (int n = 0; n < TILE * WIDE; n++) {
        Vector& total = totals[n / WIDE][n % WIDE];
        total = multiply_add(total, splat(a[n / WIDE * a_row]), b[n % WIDE]);
      }
#pragma GCC unroll 16
    for (int n = 0; n < TILE * WIDE; n++) c[n / WIDE * width + n % WIDE] = totals[n / WIDE][n % WIDE];
  }

  // C = A B or A' B over `length` terms, with B already paired down. C has been sized.
  Matrix& product(Matrix& c, Matrix& a, bool transposed, Matrix& b, int64_t length, bool add = false) {
    const float* paired = (transposed ? pair_down(a, left) : pair_along(a, left)).floats();
    int64_t a_row = transposed ? 1 : a.width * LANES / PAIR, a_step = transposed ? a.width * LANES : 1;
    for (int64_t row = 0, steps = ceil_div(length, PAIR); row < c.rows; row += TILE)
      for (int64_t i = 0; i < c.width; i += 2)
        if (i + 1 < c.width) tile<2>(c[row] + i, paired + row * a_row, a_row, a_step, b[0] + i, c.width, steps, add);
        else tile<1>(c[row] + i, paired + row * a_row, a_row, a_step, b[0] + i, c.width, steps, add);
    return c;
  }

  Matrix& gather(Matrix& to, const View& from, int64_t head, int64_t first, int64_t count) {
    Vector *target = to.resize(count, depth)[0], *end = to[to.rows];
    const T* source = from.row<T>(head, first);
    for (int64_t row = 0, size = depth, stride = from.strides[3]; row < count; row++, source += stride)
      for (int64_t i = 0; i < size; i += LANES) *target++ = load(source + i, size - i);
    std::fill(target, end, Vector{});
    return to;
  }

  void scatter(Matrix& from, const View& to, int64_t head, int64_t first, int64_t count, float factor = 1) {
    const Vector* source = from[0];
    T* target = to.row<T>(head, first);
    for (int64_t row = 0, size = depth, stride = to.strides[3]; row < count; row++, target += stride)
      for (int64_t i = 0; i < size; i += LANES) store(target + i, *source++ * factor, size - i);
  }

  // (keys, D) -> (D, keys), paired down. Lanes past the last key are never written, so they stay zero.
  void turn(Matrix& from, Matrix& to) {
    const float* source = pair_along(from, left).floats();
    float* target = to.resize(depth, keys).floats();
    const int64_t stride = from.width * LANES / PAIR, count = keys;
    for (int64_t step = 0; step < ceil_div(depth, PAIR); step++, target += to.width * LANES)
      for (int64_t row = 0; row < count; row++) target[row] = source[row * stride + step];
  }

  // Fills `q` and `weights` for a block of queries.
  void softmax(int64_t head, int64_t first, int64_t count) {
    product(weights.resize(count, keys), gather(q, query, head, first, count), false, k_turned, depth);
    const int64_t width = weights.width, length = keys;
    const float* offsets = bias.data ? bias.row<float>(head, first) : nullptr;
    Vector padding{}, factor = splat(scale);
    for (int64_t lane = keys - (width - 1) * LANES; lane < LANES; lane++) padding[lane] = -INFINITY;
    // Three loops, so that the CPU overlaps the rows' slow reductions.
    float peaks[BLOCK], totals[BLOCK];
    for (int64_t row = 0; row < count; row++) {
      Vector *logits = weights[row], peak = splat(-INFINITY);
      logits[width - 1] += padding;
      for (int64_t i = 0; i < width; i++) {
        Vector logit = logits[i] * factor;
        if (offsets) logit += load(offsets + row * bias.strides[3] + i * LANES, length - i * LANES);
        logits[i] = logit, peak = peak > logit ? peak : logit;
      }
      peaks[row] = maximum(peak);
    }
    for (int64_t row = 0; row < count; row++) {
      Vector *logits = weights[row], total{};
      for (int64_t i = 0; i < width; i++) total += logits[i] = exp_negative(logits[i] - peaks[row]);
      totals[row] = sum(total);
    }
    for (int64_t row = 0; row < count; row++) {
      Vector *logits = weights[row], inverse = splat(1 / totals[row]);
      for (int64_t i = 0; i < width; i++) logits[i] *= inverse;
    }
  }

  void forward(int64_t head, const View& output) {
    turn(gather(k, key, head, 0, keys), k_turned);
    Matrix& values = pair_down(gather(v, value, head, 0, keys), right);
    for (int64_t first = 0; first < queries; first += BLOCK) {
      int64_t count = std::min<int64_t>(BLOCK, queries - first);
      softmax(head, first, count);
      scatter(product(result.resize(count, depth), weights, false, values, keys), output, head, first, count);
    }
  }

  Matrix d_out, d_logits, d_k, d_v;

  // `grads` are those of the output, query, key, value and bias. The bias's is added to, once per thread.
  void backward(int64_t head, const View* grads, int64_t thread_offset) {
    turn(gather(k, key, head, 0, keys), k_turned);
    turn(gather(v, value, head, 0, keys), v_turned);
    Matrix& paired_keys = pair_down(k, k_paired);
    for (int64_t first = 0; first < queries; first += BLOCK) {
      int64_t count = std::min<int64_t>(BLOCK, queries - first), length = keys;
      softmax(head, first, count);
      product(d_logits.resize(count, keys), gather(d_out, grads[0], head, first, count), false, v_turned, depth);
      float* d_bias = grads[4].data ? grads[4].row<float>(head, first) + thread_offset : nullptr;
      for (int64_t row = 0, width = weights.width; row < count; row++) {
        Vector *p = weights[row], *d = d_logits[row], dot{};
        for (int64_t i = 0; i < width; i++) dot += p[i] * d[i];
        float mean = sum(dot);
        for (int64_t i = 0; i < width; i++) d[i] = p[i] * (d[i] - mean);
        for (int64_t i = 0; d_bias && i < length; i += LANES) {
          float* to = d_bias + row * grads[4].strides[3] + i;
          store(to, load(to, length - i) + d[i / LANES], length - i);
        }
      }
      product(result.resize(count, depth), d_logits, false, paired_keys, keys);
      scatter(result, grads[1], head, first, count, scale);
      product(d_k.resize(keys, depth), d_logits, true, pair_down(q, right), count, first > 0);
      product(d_v.resize(keys, depth), weights, true, pair_down(d_out, right), count, first > 0);
    }
    scatter(d_k, grads[2], head, 0, keys, scale);
    scatter(d_v, grads[3], head, 0, keys);
  }
};

// `views` are the query, key, value and bias, then either the output or the five gradients.
template <class T> void attention(int threads, const View* views, float scale, bool backward, int64_t bias_size) {
#pragma omp parallel num_threads(threads)
  {
    Head<T> worker{views[0], views[1], views[2], views[3], scale};
#pragma omp for schedule(static)
    for (int64_t head = 0; head < views[0].sizes[0] * views[0].sizes[1] * views[0].sizes[2]; head++)
      if (backward) worker.backward(head, views + 4, omp_get_thread_num() * bias_size);
      else worker.forward(head, views[4]);
  }
}
