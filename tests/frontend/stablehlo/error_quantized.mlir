// Quantized types have no meaning in HLO.
// RUN: xjitc check %s
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = stablehlo.uniform_quantize %x : (tensor<2xf32>) -> tensor<2x!quant.uniform<i8:f32, 0.5:-3>>
  return %y : tensor<2xf32>
}
// OUT: error_quantized.mlir:4:3: error: `stablehlo.uniform_quantize` has a quantized type, which xjitc does not take
// OUT:   %y = stablehlo.uniform_quantize %x : (tensor<2xf32>) -> tensor<2x!quant.uniform<i8:f32, 0.5:-3>>
// OUT:   ^
// OUT: hint: export with integer types, and with the scales as arithmetic
