// A value that is used before it is defined.
// RUN: xjitc check %s
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = stablehlo.add %x, %y : tensor<2xf32>
  return %y : tensor<2xf32>
}
// OUT: error_undefined.mlir:4:26: error: `%y` is not defined above this point
// OUT:   %y = stablehlo.add %x, %y : tensor<2xf32>
// OUT:                          ^
