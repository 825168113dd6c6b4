#include "runtime_stub/cuda/products.h"

namespace xjitc_v2::cuda {
namespace {

// What NVIDIA recommends for Hopper, and more than older chips need.
constexpr uint64_t kMaxWorkspaceBytes = 32 << 20;

struct Product {
  void* operation;
  void* layouts[XJITC_GPU_BIAS];
  Cublas::Choice choice;
  bool is_ready;
};

}  // namespace

struct Products {
  Cublas library;
  void* handle;
  Product* list;
  uint64_t workspace;
  size_t workspace_bytes;
};

namespace {

struct TypeFacts {
  int64_t own;
  int library;
  int bytes;
  int compute;  // For such factors, as is the next.
  int scale;
};

constexpr TypeFacts kTypes[] = {
    {XJITC_F16, Cublas::kF16, 2, Cublas::kComputeF32, Cublas::kF32},
    {XJITC_BF16, Cublas::kBF16, 2, Cublas::kComputeF32, Cublas::kF32},
    {XJITC_F32, Cublas::kF32, 4, Cublas::kComputeF32, Cublas::kF32},
    {XJITC_F64, Cublas::kF64, 8, Cublas::kComputeF64, Cublas::kF64},
    {XJITC_S8, Cublas::kS8, 1, Cublas::kComputeS32, Cublas::kS32},
    {XJITC_S32, Cublas::kS32, 4, Cublas::kComputeS32, Cublas::kS32},
    {XJITC_F8E4M3FN, Cublas::kF8E4M3, 1, Cublas::kComputeF32, Cublas::kF32},
    {XJITC_F8E5M2, Cublas::kF8E5M2, 1, Cublas::kComputeF32, Cublas::kF32},
};

const TypeFacts& TypeOf(const xjitc_gpu_matrix& matrix) {
  const TypeFacts* facts = kTypes;
  while (facts->own != matrix.type) ++facts;
  return *facts;
}

// That of every column of every matrix in the batch.
uint32_t AlignmentOf(const xjitc_gpu_matrix& matrix) {
  int64_t element_bytes = TypeOf(matrix).bytes;
  int64_t bits = XJITC_GPU_ALIGNMENT | (matrix.column_stride | matrix.batch_stride) * element_bytes;
  return static_cast<uint32_t>(bits & -bits);
}

template <typename T>
bool Set(int (*set)(void*, int, const void*, size_t), void* object, int attribute, T value) {
  return set(object, attribute, &value, sizeof(value)) == 0;
}

bool Describe(const Cublas& library, const xjitc_gpu_product& described, Product& product) {
  for (int i = 0; i < XJITC_GPU_BIAS; ++i) {
    const xjitc_gpu_matrix& matrix = described.matrices[i];
    void*& layout = product.layouts[i];
    if (library.CreateLayout(&layout, TypeOf(matrix).library, matrix.rows, matrix.columns,
                             matrix.column_stride) != 0 ||
        !Set<int32_t>(library.SetLayout, layout, Cublas::kBatchCount, described.batch_count) ||
        !Set<int64_t>(library.SetLayout, layout, Cublas::kBatchStride, matrix.batch_stride)) {
      return false;
    }
  }
  auto set_transpose = [&](int attribute, const xjitc_gpu_matrix& matrix) {
    return Set<int32_t>(library.SetOperation, product.operation, attribute,
                        matrix.is_transposed ? Cublas::kTransposed : Cublas::kAsItIs);
  };
  const TypeFacts& factors = TypeOf(described.matrices[XJITC_GPU_LEFT]);
  // The choice of an algorithm looks only at how the bias is aligned.
  return library.CreateOperation(&product.operation,
                                 described.is_tf32 ? Cublas::kComputeTf32 : factors.compute,
                                 factors.scale) == 0 &&
         (!described.has_bias || (Set<uint32_t>(library.SetOperation, product.operation,
                                                Cublas::kEpilogue, Cublas::kAddBias) &&
                                  Set<uint64_t>(library.SetOperation, product.operation,
                                                Cublas::kBias, XJITC_GPU_ALIGNMENT))) &&
         set_transpose(Cublas::kTransposeA, described.matrices[XJITC_GPU_LEFT]) &&
         set_transpose(Cublas::kTransposeB, described.matrices[XJITC_GPU_RIGHT]);
}

bool ChooseAlgorithm(const Products& products, const xjitc_gpu_product& described,
                     Product& product) {
  const Cublas& library = products.library;
  void* preference = nullptr;
  if (library.CreatePreference(&preference) != 0) return false;
  auto prefer = [&](int attribute, auto value) {
    return Set(library.SetPreference, preference, attribute, value);
  };
  const auto& [a, b, addend, result] = product.layouts;
  int found = 0;
  // The other ways to add up partial sums round each to the result's type.
  bool is_chosen = prefer(Cublas::kReductionSchemes, uint32_t{Cublas::kInComputeType}) &&
                   prefer(Cublas::kMaxWorkspace, kMaxWorkspaceBytes) &&
                   prefer(Cublas::kAlignmentA, AlignmentOf(described.matrices[XJITC_GPU_LEFT])) &&
                   prefer(Cublas::kAlignmentB, AlignmentOf(described.matrices[XJITC_GPU_RIGHT])) &&
                   prefer(Cublas::kAlignmentC, AlignmentOf(described.matrices[XJITC_GPU_ADDEND])) &&
                   prefer(Cublas::kAlignmentD, AlignmentOf(described.matrices[XJITC_GPU_RESULT])) &&
                   library.ChooseAlgorithm(products.handle, product.operation, a, b, addend, result,
                                           preference, 1, &product.choice, &found) == 0;
  library.DestroyPreference(preference);
  return is_chosen && found > 0 && product.choice.status == 0;
}

// False, with nothing left open, if that release of the library takes none of the products.
bool TryRelease(Gpu& gpu, int release) {
  const xjitc_gpu_module& module = *gpu.module;
  auto* products = gpu.AllocateOnHost<Products>(1);
  auto* list = gpu.AllocateOnHost<Product>(module.product_count);
  if (!gpu.ok() || !products->library.Load(release) ||
      products->library.Create(&products->handle) != 0) {
    return false;
  }
  gpu.products = products;
  products->list = list;
  bool takes_any = false;
  size_t workspace_bytes = 0;
  for (int64_t i = 0; i < module.product_count; ++i) {
    list[i].is_ready = Describe(products->library, module.products[i], list[i]) &&
                       ChooseAlgorithm(*products, module.products[i], list[i]);
    takes_any |= list[i].is_ready;
    if (list[i].is_ready && list[i].choice.workspace_bytes > workspace_bytes) {
      workspace_bytes = list[i].choice.workspace_bytes;
    }
  }
  if (workspace_bytes > 0 && gpu.driver->Allocate(&products->workspace, workspace_bytes) == 0) {
    products->workspace_bytes = workspace_bytes;
  }
  if (!takes_any) CloseProducts(gpu);
  return takes_any;
}

}  // namespace

// A library loads whatever the driver, but works only with one of its own major release or later.
void OpenProducts(Gpu& gpu) {
  if (gpu.module->product_count == 0) return;
  for (int release : Cublas::kReleases) {
    if (release <= gpu.driver->version / 1000 && TryRelease(gpu, release)) return;
  }
}

void CloseProducts(Gpu& gpu) {
  if (!gpu.products) return;
  const Products& products = *gpu.products;
  for (int64_t i = 0; i < gpu.module->product_count; ++i) {
    const Product& product = products.list[i];
    if (product.operation) products.library.DestroyOperation(product.operation);
    for (void* layout : product.layouts) {
      if (layout) products.library.DestroyLayout(layout);
    }
  }
  if (products.workspace_bytes > 0) gpu.driver->Free(products.workspace);
  products.library.Destroy(products.handle);
  gpu.products = nullptr;
}

bool CanMultiply(const Gpu& gpu, int64_t product) {
  return gpu.products && gpu.products->list[product].is_ready &&
         gpu.products->list[product].choice.workspace_bytes <= gpu.products->workspace_bytes;
}

void Multiply(Gpu& gpu, int64_t index, const uint64_t* arrays) {
  static constexpr float kOneF32 = 1;
  static constexpr double kOneF64 = 1;
  static constexpr int32_t kOneS32 = 1;
  static constexpr double kZero = 0;  // In any type.
  const Products& products = *gpu.products;
  const Product& product = products.list[index];
  const xjitc_gpu_product& described = gpu.module->products[index];
  const void* one = &kOneF32;
  if (described.matrices[XJITC_GPU_LEFT].type == XJITC_F64) one = &kOneF64;
  if (described.matrices[XJITC_GPU_LEFT].type == XJITC_S8) one = &kOneS32;
  auto pointer = [](uint64_t address) { return reinterpret_cast<void*>(address); };
  const auto& [a, b, addend, result] = product.layouts;
  int status = !described.has_bias
                   ? 0
                   : products.library.SetOperation(product.operation, Cublas::kBias,
                                                   &arrays[XJITC_GPU_BIAS], sizeof(uint64_t));
  if (status == 0)
    status = products.library.Multiply(
        products.handle, product.operation, one, pointer(arrays[XJITC_GPU_LEFT]), a,
        pointer(arrays[XJITC_GPU_RIGHT]), b, described.has_addend ? one : &kZero,
        pointer(arrays[XJITC_GPU_ADDEND]), addend, pointer(arrays[XJITC_GPU_RESULT]), result,
        product.choice.algorithm, pointer(products.workspace), products.workspace_bytes,
        gpu.stream);
  if (status == 0) return;
  gpu.status = xjitc_v2_fail(gpu.owner->group, XJITC_DEVICE_FAILED,
                             "cuBLASLt failed on GPU %d with status %d", gpu.ordinal, status);
}

}  // namespace xjitc_v2::cuda
