// y = x @ (w * scale), for any number of rows.
func.func @main(%x: tensor<?x64xf32> loc("x"), %w: tensor<64x32xi4> loc("w"), %scale: tensor<32xf32> loc("scale"))
    -> (tensor<?x32xf32> {jax.result_info = "['y']"}) {
  %wide = stablehlo.convert %w : (tensor<64x32xi4>) -> tensor<64x32xf32>
  %scales = stablehlo.broadcast_in_dim %scale, dims = [1] : (tensor<32xf32>) -> tensor<64x32xf32>
  %matrix = stablehlo.multiply %wide, %scales : tensor<64x32xf32>
  %y = stablehlo.dot_general %x, %matrix, contracting_dims = [1] x [0]
    : (tensor<?x64xf32>, tensor<64x32xf32>) -> tensor<?x32xf32>
  return %y : tensor<?x32xf32>
}
