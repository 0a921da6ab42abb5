// Functions for a result that is about to be rounded to float16. They cost a fraction of the C
// library's, which would bound a thin layer, and their error is well under that rounding.
#pragma once

DEVICE float quick_tanh(float x) {
#if __CUDA_ARCH__ >= 750
  asm("tanh.approx.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return tanhf(x);
#endif
}

// Its error is absolute, not relative, so it only serves as a factor.
DEVICE float quick_gate(float x) { return fmaf(quick_tanh(0.5f * x), 0.5f, 0.5f); }

DEVICE float quick_sigmoid(float x) { return __fdividef(1, 1 + __expf(-x)); }

// A minimax fit, within 4e-5. Beyond 4 the polynomial would turn round.
DEVICE float quick_erf(float x) {
  float square = fminf(x * x, 16);
  return quick_tanh(x * fmaf(fmaf(-1.78647462e-3f, square, 0.104081186f), square, 1.12814338f));
}

DEVICE float quick_relu(float x) {
#if __CUDA_ARCH__ >= 800
  asm("max.NaN.f32 %0, %0, 0f00000000;" : "+f"(x));
  return x;
#else
  return x < 0 ? 0 : x;
#endif
}
