// A stand-in for the part of cuBLASLt that multiplies column-major matrices, with the checks that
// its documentation lists. It builds as a library of its own beside the driver, once for each
// `RELEASE` of CUDA.

#include <cublasLt.h>

#include <cstring>
#include <numeric>

#include "tests/fake_cuda/machine.h"
#include "tests/fake_cuda/ptx/halves.h"

using fake_cuda::Machine;
using fake_cuda::Require;

namespace {

constexpr CUresult kInvalid = CUDA_ERROR_INVALID_VALUE;

struct Layout {
  cudaDataType type;
  uint64_t rows;
  uint64_t columns;
  int64_t leading;
  int32_t batch_count = 1;
  int64_t batch_stride = 0;

  bool operator==(const Layout&) const = default;
  bool is_f8() const { return type == CUDA_R_8F_E4M3 || type == CUDA_R_8F_E5M2; }
  size_t element_bytes() const {
    if (is_f8() || type == CUDA_R_8I) return 1;
    return type == CUDA_R_64F ? 8 : type == CUDA_R_32F || type == CUDA_R_32I ? 4 : 2;
  }
};

struct Operation {
  cublasComputeType_t compute_type;
  cudaDataType scale_type;
  int32_t transposes[2] = {CUBLAS_OP_N, CUBLAS_OP_N};
  uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  uint64_t bias = 0;
};

// The algorithm that the heuristic gives is a copy of this: it needs all that it was allowed.
struct Preference {
  uint64_t workspace_bytes = 0;
  uint32_t reduction_schemes = CUBLASLT_REDUCTION_SCHEME_MASK;
  uint32_t alignments[4] = {256, 256, 256, 256};
};

cublasStatus_t Call(const char* name, const std::function<void(Machine&)>& body) {
  return fake_cuda::Call(name, body) == CUDA_SUCCESS ? CUBLAS_STATUS_SUCCESS
                                                     : CUBLAS_STATUS_INVALID_VALUE;
}

template <typename T, typename Handle>
cublasStatus_t Create(const char* name, Handle* handle, T value) {
  return Call(name, [&](Machine& machine) {
    *handle = reinterpret_cast<Handle>(machine.Open(new T(value)));
  });
}

template <typename T>
cublasStatus_t Destroy(const char* name, void* handle) {
  return Call(name, [&](Machine& machine) { delete static_cast<T*>(machine.Close(handle)); });
}

template <typename T>
T& As(void* handle) {
  return *static_cast<T*>(Machine::Get().Check(handle));
}

template <typename T>
void Set(T& field, const void* value, size_t size_bytes) {
  Require(size_bytes == sizeof(T), kInvalid, "an attribute of the wrong size");
  std::memcpy(&field, value, sizeof(T));
}

struct Matrix {
  Layout layout;
  uint64_t address;
  bool is_transposed = false;

  uint64_t rows() const { return is_transposed ? layout.columns : layout.rows; }
  uint64_t columns() const { return is_transposed ? layout.rows : layout.columns; }

  uint8_t* Find(int batch, uint64_t row, uint64_t column, fake_cuda::DeviceSet reachable) const {
    if (is_transposed) std::swap(row, column);
    uint64_t offset = batch * layout.batch_stride + column * layout.leading + row;
    size_t size = layout.element_bytes();
    return Machine::Get().memory.Find(address + offset * size, size, reachable);
  }
};

double Read(cudaDataType type, const void* element) {
  if (type == CUDA_R_64F) return *static_cast<const double*>(element);
  if (type == CUDA_R_32F) return *static_cast<const float*>(element);
  if (type == CUDA_R_32I) return *static_cast<const int32_t*>(element);
  if (type == CUDA_R_8I) return *static_cast<const int8_t*>(element);
  uint8_t byte = *static_cast<const uint8_t*>(element);
  if (type == CUDA_R_8F_E5M2) return fake_cuda::Half::Widen(byte << 8);
  if (type == CUDA_R_8F_E4M3)
    return (byte & 0x7F) == 0x7F
               ? NAN
               : 256 * fake_cuda::Half::Widen((byte & 0x80) << 8 | (byte & 0x7F) << 7);
  uint16_t bits = *static_cast<const uint16_t*>(element);
  return type == CUDA_R_16F ? fake_cuda::Half::Widen(bits) : fake_cuda::BrainFloat::Widen(bits);
}

void Write(cudaDataType type, void* element, double value) {
  if (type == CUDA_R_64F) {
    *static_cast<double*>(element) = value;
  } else if (type == CUDA_R_32I) {
    *static_cast<int32_t*>(element) = static_cast<int32_t>(static_cast<int64_t>(value));
  } else if (type == CUDA_R_32F) {
    *static_cast<float*>(element) = static_cast<float>(value);
  } else {
    *static_cast<uint16_t*>(element) =
        type == CUDA_R_16F ? fake_cuda::Half::Narrow(value) : fake_cuda::BrainFloat::Narrow(value);
  }
}

void Multiply(const Operation& operation, const Matrix& a, const Matrix& b, const Matrix& c,
              const Matrix& d, double alpha, double beta, fake_cuda::DeviceSet reachable) {
  auto factor = [&](const Matrix& matrix, const uint8_t* element) {
    double value = Read(matrix.layout.type, element);
    if (operation.compute_type != CUBLAS_COMPUTE_32F_FAST_TF32 || !std::isnormal(value))
      return value;
    int shift = 10 - std::ilogb(value);
    return std::ldexp(std::nearbyint(std::ldexp(value, shift)), -shift);
  };
  Matrix bias = {d.layout, operation.bias};
  uint64_t depth = a.columns();
  std::vector<double> a_rows(d.rows() * depth);
  std::vector<double> b_column(depth);
  for (int batch = 0; batch < d.layout.batch_count; ++batch) {
    for (size_t i = 0; i < a_rows.size(); ++i) {
      a_rows[i] = factor(a, a.Find(batch, i / depth, i % depth, reachable));
    }
    for (uint64_t column = 0; column < d.columns(); ++column) {
      for (size_t k = 0; k < depth; ++k) {
        b_column[k] = factor(b, b.Find(batch, k, column, reachable));
      }
      for (uint64_t row = 0; row < d.rows(); ++row) {
        double sum =
            std::transform_reduce(b_column.begin(), b_column.end(), &a_rows[row * depth], 0.0);
        sum *= alpha;
        if (beta != 0) sum += beta * Read(c.layout.type, c.Find(batch, row, column, reachable));
        if (operation.epilogue == CUBLASLT_EPILOGUE_BIAS)
          sum += Read(d.layout.type, bias.Find(0, row, 0, reachable));
        Write(d.layout.type, d.Find(batch, row, column, reachable), sum);
      }
    }
  }
}

bool TakesTypes(const Operation& operation, const Layout& a, const Layout& b, const Layout& d) {
  auto sums_in = [&](cublasComputeType_t compute, cudaDataType scale) {
    return operation.compute_type == compute && operation.scale_type == scale;
  };
  if (a.is_f8()) {
    return b.is_f8() && (a.type == CUDA_R_8F_E4M3 || b.type == CUDA_R_8F_E4M3) &&
           sums_in(CUBLAS_COMPUTE_32F, CUDA_R_32F) &&
           (d.type == CUDA_R_32F || d.element_bytes() == 2);
  }
  if (b.type != a.type) return false;
  if (a.type == CUDA_R_8I) return d.type == CUDA_R_32I && sums_in(CUBLAS_COMPUTE_32I, CUDA_R_32I);
  if (a.type == CUDA_R_64F) return d.type == a.type && sums_in(CUBLAS_COMPUTE_64F, CUDA_R_64F);
  return (d.type == a.type || d.type == CUDA_R_32F) &&
         (sums_in(CUBLAS_COMPUTE_32F, CUDA_R_32F) ||
          (a.type == CUDA_R_32F && sums_in(CUBLAS_COMPUTE_32F_FAST_TF32, CUDA_R_32F)));
}

// Factors of one byte must both run along the sum, and fp8 needs sm_89.
bool HasAlgorithm(const Operation& operation, const Layout& a, int architecture) {
  bool runs_along =
      operation.transposes[0] == CUBLAS_OP_T && operation.transposes[1] == CUBLAS_OP_N;
  return std::getenv("FAKE_CUDA_NO_BLAS") == nullptr && (a.element_bytes() > 1 || runs_along) &&
         (!a.is_f8() || architecture >= 89);
}

void CheckProduct(const Operation& operation, const Matrix& a, const Matrix& b, const Matrix& d) {
  Require(a.rows() == d.rows() && b.columns() == d.columns() && a.columns() == b.rows(), kInvalid,
          "the sizes of the matrices disagree");
  Require(TakesTypes(operation, a.layout, b.layout, d.layout), kInvalid,
          "an unsupported combination of types");
  Require(operation.epilogue == CUBLASLT_EPILOGUE_DEFAULT ||
              (operation.epilogue == CUBLASLT_EPILOGUE_BIAS && a.layout.element_bytes() > 1),
          kInvalid, "an unsupported epilogue");
  for (const Matrix& matrix : {a, b, d}) {
    Require(matrix.layout.leading >= matrix.layout.rows, kInvalid, "columns overlap");
    Require(matrix.layout.batch_count == d.layout.batch_count, kInvalid, "batch counts disagree");
  }
}

}  // namespace

// A library needs a driver of its own major release, or a later one.
cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  if (Machine::Get().driver_version / 1000 < RELEASE) return CUBLAS_STATUS_NOT_INITIALIZED;
  return Create(RELEASE == 12 ? "cublasLtCreate 12" : "cublasLtCreate 13", handle, 0);
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return Destroy<int>(__func__, handle); }

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type,
                                          uint64_t rows, uint64_t columns, int64_t leading) {
  return Create(__func__, layout, Layout{type, rows, columns, leading});
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  return Destroy<Layout>(__func__, layout);
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout,
                                                cublasLtMatrixLayoutAttribute_t attribute,
                                                const void* value, size_t size_bytes) {
  return Call(__func__, [&](Machine& /*machine*/) {
    if (attribute == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT) {
      return Set(As<Layout>(layout).batch_count, value, size_bytes);
    }
    Require(attribute == CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, kInvalid,
            "no such attribute");
    Set(As<Layout>(layout).batch_stride, value, size_bytes);
  });
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* operation,
                                        cublasComputeType_t compute_type, cudaDataType scale_type) {
  return Create(__func__, operation, Operation{compute_type, scale_type});
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) {
  return Destroy<Operation>(__func__, operation);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation,
                                              cublasLtMatmulDescAttributes_t attribute,
                                              const void* value, size_t size_bytes) {
  return Call(__func__, [&](Machine& /*machine*/) {
    if (attribute == CUBLASLT_MATMUL_DESC_EPILOGUE)
      return Set(As<Operation>(operation).epilogue, value, size_bytes);
    if (attribute == CUBLASLT_MATMUL_DESC_BIAS_POINTER)
      return Set(As<Operation>(operation).bias, value, size_bytes);
    unsigned operand = attribute - CUBLASLT_MATMUL_DESC_TRANSA;
    Require(operand < 2, kInvalid, "no such attribute");
    Set(As<Operation>(operation).transposes[operand], value, size_bytes);
  });
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) {
  return Create(__func__, preference, Preference());
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
  return Destroy<Preference>(__func__, preference);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t handle,
                                                    cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void* value, size_t size_bytes) {
  return Call(__func__, [&](Machine& /*machine*/) {
    auto& preference = As<Preference>(handle);
    if (attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES) {
      return Set(preference.workspace_bytes, value, size_bytes);
    }
    if (attribute == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK) {
      return Set(preference.reduction_schemes, value, size_bytes);
    }
    unsigned matrix = attribute - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES;
    Require(matrix < 4, kInvalid, "no such attribute");
    Set(preference.alignments[matrix], value, size_bytes);
  });
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle,
                                              cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatmulPreference_t preference, int /*wanted*/,
                                              cublasLtMatmulHeuristicResult_t* results,
                                              int* count) {
  return Call(__func__, [&](Machine& machine) {
    machine.Check(handle);
    *count = HasAlgorithm(As<Operation>(operation), As<Layout>(a), machine.architecture) ? 1 : 0;
    *results = {.workspaceSize = As<Preference>(preference).workspace_bytes};
    std::memcpy(&results->algo, &As<Preference>(preference), sizeof(Preference));
  });
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t description,
                              const void* alpha, const void* a_data,
                              cublasLtMatrixLayout_t a_layout, const void* b_data,
                              cublasLtMatrixLayout_t b_layout, const void* beta, const void* c_data,
                              cublasLtMatrixLayout_t c_layout, void* d_data,
                              cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t* algorithm, void* workspace,
                              size_t workspace_bytes, cudaStream_t stream) {
  return Call(__func__, [&](Machine& machine) {
    machine.Check(handle);
    const auto& operation = As<Operation>(description);
    auto address = [](const void* data) { return reinterpret_cast<uint64_t>(data); };
    Matrix a{As<Layout>(a_layout), address(a_data), operation.transposes[0] == CUBLAS_OP_T};
    Matrix b{As<Layout>(b_layout), address(b_data), operation.transposes[1] == CUBLAS_OP_T};
    Matrix d{As<Layout>(d_layout), address(d_data)};
    CheckProduct(operation, a, b, d);
    Matrix c{As<Layout>(c_layout), address(c_data)};
    CheckProduct(operation, a, b, c);
    Require(c.layout.type == d.layout.type, kInvalid, "the addend and the result differ in type");
    Require(c.address != d.address || c.layout == d.layout, kInvalid, "two layouts in one place");

    const auto& needs = *reinterpret_cast<const Preference*>(algorithm);
    const void* data[] = {a_data, b_data, c_data, d_data};
    for (int i = 0; i < 4; ++i) {
      Require(address(data[i]) % needs.alignments[i] == 0, kInvalid, "a misaligned matrix");
    }
    Require(workspace_bytes >= needs.workspace_bytes && address(workspace) % 256 == 0, kInvalid,
            "the workspace is too small or misaligned");
    fake_cuda::DeviceSet reachable = machine.CurrentContext()->reachable;
    machine.Enqueue(stream, [=, &machine, scale = Read(operation.scale_type, alpha),
                             added = Read(operation.scale_type, beta)] {
      if (workspace_bytes > 0) {
        std::memset(machine.memory.Find(address(workspace), workspace_bytes, reachable),
                    fake_cuda::kPoison, workspace_bytes);
      }
      if (!machine.only_counts) Multiply(operation, a, b, c, d, scale, added, reachable);
    });
  });
}
