// Each pretty form. `make_binaries.py` wrote the other files from this one, and all read alike.
// RUN: xjitc run %s
// RUN: for f in forms.*bc; do diff <(xjitc run $f) <(xjitc run %s) || exit; done
module @forms {
  func.func private @twice(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
    %0 = stablehlo.add %x, %x : tensor<2x3xf32>
    return %0 : tensor<2x3xf32>
  }
  func.func public @main() -> (tensor<2x2xf32>, tensor<3xf32>, tensor<1x2x1xf32>, tensor<2x3xi1>, tensor<i32>, tensor<4xf32>, tensor<2xcomplex<f32>>, tensor<2x3xf32>, tensor<9xi1>) {
    %x = stablehlo.constant dense<[[1.0, -2.5, 3.0], [4.0, 0x40A00000, 6.0]]> : tensor<2x3xf32>
    %zero = stablehlo.constant dense<0.0> : tensor<f32>
    %one = stablehlo.constant dense<1> : tensor<i32>
    %bits = stablehlo.constant dense<[true, false, false, true, true, false, true, false, true]> : tensor<9xi1>
    %y = call @twice(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>
    %turned = stablehlo.transpose %y, dims = [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
    %dot = stablehlo.dot_general %x, %turned, contracting_dims = [1] x [0], precision = [HIGHEST, DEFAULT] : (tensor<2x3xf32>, tensor<3x2xf32>) -> tensor<2x2xf32>
    %sums = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<2x3xf32>, tensor<f32>) -> tensor<3xf32>
    %signal = stablehlo.reshape %x : (tensor<2x3xf32>) -> tensor<1x6x1xf32>
    %taps = stablehlo.constant dense<0.5> : tensor<3x1x1xf32>
    %filtered = stablehlo.convolution(%signal, %taps) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {stride = [2], pad = [[1, 1]], rhs_dilate = [2]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x6x1xf32>, tensor<3x1x1xf32>) -> tensor<1x2x1xf32>
    %column = stablehlo.slice %x [0:2, 0:3:3] : (tensor<2x3xf32>) -> tensor<2x1xf32>
    %columns = stablehlo.broadcast_in_dim %column, dims = [0, 1] : (tensor<2x1xf32>) -> tensor<2x3xf32>
    %less = stablehlo.compare LT, %x, %columns, FLOAT : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xi1>
    %loop:2 = stablehlo.while(%i = %one, %state = %x) : tensor<i32>, tensor<2x3xf32>
    cond {
      %limit = stablehlo.constant dense<4> : tensor<i32>
      %go = stablehlo.compare LT, %i, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %go : tensor<i1>
    } do {
      %next = stablehlo.add %i, %one : tensor<i32>
      %sum = stablehlo.add %state, %y : tensor<2x3xf32>
      stablehlo.return %next, %sum : tensor<i32>, tensor<2x3xf32>
    }
    %picked = "stablehlo.case"(%loop#0) ({
      stablehlo.return %x : tensor<2x3xf32>
    }, {
      %chosen = stablehlo.select %less, %y, %loop#1 : tensor<2x3xi1>, tensor<2x3xf32>
      stablehlo.return %chosen : tensor<2x3xf32>
    }) : (tensor<i32>) -> tensor<2x3xf32>
    %sorted = "stablehlo.sort"(%sums) ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      %before = stablehlo.compare GT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
      stablehlo.return %before : tensor<i1>
    }) : (tensor<3xf32>) -> tensor<3xf32>
    %padded = stablehlo.pad %sorted, %zero, low = [-1], high = [0], interior = [1] : (tensor<3xf32>, tensor<f32>) -> tensor<4xf32>
    %rounded = stablehlo.reduce_precision %padded, format = e5m1 : tensor<4xf32>
    %spectrum = stablehlo.fft %sums, type = RFFT, length = [3] : (tensor<3xf32>) -> tensor<2xcomplex<f32>>
    return %dot, %sums, %filtered, %less, %loop#0, %rounded, %spectrum, %picked, %bits : tensor<2x2xf32>, tensor<3xf32>, tensor<1x2x1xf32>, tensor<2x3xi1>, tensor<i32>, tensor<4xf32>, tensor<2xcomplex<f32>>, tensor<2x3xf32>, tensor<9xi1>
  }
}
// OUT: result_0 = f32[2,2] {32.5, 19, 19, 154}
// OUT: result_1 = f32[3] {5, 2.5, 9}
// OUT: result_2 = f32[1,2,1] {0.75, 3.75}
// OUT: result_3 = pred[2,3] {false, true, false, false, false, false}
// OUT: result_4 = s32[] {4}
// OUT: result_5 = f32[4] {0, 4, 0, 2}
// OUT: result_6 = c64[2] {(16.5, 0), (-0.75, 5.62916517)}
// OUT: result_7 = f32[2,3] {7, -5, 21, 28, 35, 42}
// OUT: result_8 = pred[9] {true, false, false, true, true, false, true, false, true}
