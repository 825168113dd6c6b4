func.func @main() {
  %0 = stablehlo.constant dense<1> : tensor<i8> loc(#a)
  return
}
#a = loc(callsite(#a at #a))
