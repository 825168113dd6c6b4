// irfft(rfft(pad(x)) * rfft(pad(y))) is the convolution of x and y at any length that leaves room
// for it. JAX's `fftconvolve` takes the least, which mostly has a large prime factor and is several
// times slower than a slightly greater one.

#pragma once

#include <optional>

#include "ir/rewrite/builder.h"

namespace xjitc {

// Gives `fft` by way of transforms of quicker lengths, if it ends such a convolution.
std::optional<Tensor> LengthenConvolution(Tensor fft);

}  // namespace xjitc
