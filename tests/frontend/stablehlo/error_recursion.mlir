// A function that calls itself.
// RUN: xjitc check %s
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = call @main(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}
// OUT: error_recursion.mlir:3:1: error: calls and regions nest deeper here than the limit of 256
// OUT: func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
// OUT: ^
// OUT: hint: HLO has no recursion: use `while`
