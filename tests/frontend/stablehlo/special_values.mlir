// CHLO's functions at their zeros and poles, and past their domains.
// RUN: xjitc run %s --interpret | sed s/-nan/nan/g
func.func @main() {
  %x = stablehlo.constant dense<[0.0, 1.0, -1.0, 0.5, 0x7F800000, 0x7FC00000]> : tensor<6xf32>
  %two = stablehlo.constant dense<2.0> : tensor<6xf32>
  %erfc = chlo.erfc %x : tensor<6xf32> -> tensor<6xf32>
  %erf_inv = chlo.erf_inv %x : tensor<6xf32> -> tensor<6xf32>
  %bessel_i1e = chlo.bessel_i1e %x : tensor<6xf32> -> tensor<6xf32>
  %lgamma = chlo.lgamma %x : tensor<6xf32> -> tensor<6xf32>
  %digamma = chlo.digamma %x : tensor<6xf32> -> tensor<6xf32>
  %zeta = chlo.zeta %two, %x : tensor<6xf32>, tensor<6xf32> -> tensor<6xf32>
  %polygamma = chlo.polygamma %two, %x : tensor<6xf32>, tensor<6xf32> -> tensor<6xf32>
  return %erfc, %erf_inv, %bessel_i1e, %lgamma, %digamma, %zeta, %polygamma
}
// OUT: result_0 = f32[6] {1, 0.157299206, 1.84270084, 0.479500175, 0, nan}
// OUT: result_1 = f32[6] {0, inf, -inf, 0.4769364, nan, nan}
// OUT: result_2 = f32[6] {0, 0.207910419, -0.207910419, 0.156420812, 0, nan}
// OUT: result_3 = f32[6] {inf, -0, inf, 0.572364926, inf, nan}
// OUT: result_4 = f32[6] {nan, -0.577215672, nan, -1.96351004, inf, nan}
// OUT: result_5 = f32[6] {inf, 1.64493406, inf, 4.93480206, 0, nan}
// OUT: result_6 = f32[6] {nan, -2.40411377, nan, -16.8287964, -0, nan}
