// Array files: round trips, NumPy's variants, and damage.

#include "frontend/arrays.h"

#include <filesystem>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "frontend/match_arrays.h"
#include "gmock/gmock.h"

namespace xjitc {
namespace {

using ::testing::HasSubstr;

std::string PathOf(absl::string_view name) {
  return absl::StrCat(::testing::TempDir(), "arrays_test_", getpid(), "_", name);
}

class ArraysTest : public ::testing::Test {
 protected:
  ~ArraysTest() override {
    for (const std::string& path : paths_) std::filesystem::remove(path);
  }

  std::string File(absl::string_view name) { return paths_.emplace_back(PathOf(name)); }
  std::string FileWith(const std::string& content) {
    std::string path = File("content");
    std::ofstream(path, std::ios::binary) << content;
    return path;
  }
  std::string Npy(const std::string& header, const std::string& data) {
    return FileWith(std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' +
                    header + data);
  }

 private:
  std::vector<std::string> paths_;
};

std::string ContentOf(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator(file), {}};
}

Literal Counting(ElementType type, Dims dims) {
  Literal array(Shape::Array(type, std::move(dims)));
  for (int64_t i = 0; i < array.shape().element_count(); ++i) array.SetInteger(i, i);
  return array;
}

std::vector<Shape> ShapesOf(const std::vector<Literal>& arrays) {
  return Literal::Tuple(arrays).shape().elements;
}

absl::StatusOr<std::vector<Literal>> ReadArraysAs(const std::string& path,
                                                  const std::vector<Shape>& shapes) {
  std::vector<NamedArray> results;
  for (const Shape& shape : shapes) {
    results.push_back({.name = absl::StrCat("y", results.size()), .shape = shape});
  }
  return ReadResults(path, results);
}

TEST_F(ArraysTest, ArraysComeBackInOrder) {
  std::vector<Literal> arrays = {Counting(kBF16, {3}), Counting(kPred, {2}), Counting(kF64, {0, 2}),
                                 Literal::FromDouble(kC64, 1.5)};
  for (int64_t size = 0; size < 10; ++size) arrays.push_back(Counting(kS32, {size, 2}));
  for (const std::string& path : {File("a.npz"), File("a.safetensors")}) {
    ASSERT_EQ(WriteArrays(path, arrays), absl::OkStatus());
    EXPECT_EQ(ReadArraysAs(path, ShapesOf(arrays)).value(), arrays);
  }
}

TEST_F(ArraysTest, AnArchiveMayBeEmpty) {
  std::string path = File("empty.npz");
  ASSERT_EQ(WriteArrays(path, {}), absl::OkStatus());
  EXPECT_TRUE(ReadArrays(path).value().empty());
}

TEST_F(ArraysTest, ReadsBigEndianFortranOrder) {
  std::string path = Npy("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }",
                         {0, 0, 0, 3, 0, 1, 0, 4, 0, 2, 0, 5});
  EXPECT_EQ(ReadArrays(path).value().at(0).value, Counting(kS16, {2, 3}));
}

TEST_F(ArraysTest, RawBytesTakeTheExpectedNarrowType) {
  std::string path = Npy("{'descr': '|V1', 'fortran_order': False, 'shape': (), }", "\xfe");
  EXPECT_EQ(ReadArraysAs(path, {Shape::Array(kS4)}).value().at(0), Literal::FromInteger(kS4, -2));
  EXPECT_THAT(ReadArraysAs(path, {Shape::Array(kBF16)}).status().ToString(),
              HasSubstr("raw V1[] does not have the shape of y0, which is bf16[]"));
}

TEST_F(ArraysTest, AMismatchShowsTheSignature) {
  std::string path = File("a.npy");
  ASSERT_EQ(WriteArrays(path, {Counting(kF64, {2})}), absl::OkStatus());
  Shape vector = Shape::Array(kF32, {2});
  EXPECT_THAT(ReadArraysAs(path, {vector}).status().ToString(), HasSubstr("f64[2] does not have"));
  EXPECT_THAT(ReadArraysAs(path, {vector, vector}).status().ToString(),
              HasSubstr("y0 f32[2], y1 f32[2]"));
}

TEST_F(ArraysTest, RejectsAbsurdShapes) {
  for (const char* shape : {"(-1,)", "(4611686018427387904, 4, 0)", "(x,)", "(1000000000000,)"}) {
    std::string header =
        absl::StrCat("{'descr': '<f4', 'fortran_order': False, 'shape': ", shape, "}");
    EXPECT_FALSE(ReadArrays(Npy(header, "")).ok()) << shape;
  }
}

TEST_F(ArraysTest, DamageIsAnErrorAndNeverACrash) {
  for (const std::string& path : {File("a.npz"), File("a.npy"), File("a.safetensors")}) {
    ASSERT_EQ(WriteArrays(path, {Counting(kF32, {2, 2})}), absl::OkStatus());
    std::string whole = ContentOf(path);
    for (size_t i = 0; i < whole.size(); ++i) {
      EXPECT_FALSE(ReadArrays(FileWith(whole.substr(0, i))).ok()) << path << " cut at " << i;
      std::string flipped = whole;
      flipped[i] ^= 0x55;
      ReadArrays(FileWith(flipped)).IgnoreError();
    }
  }
}

TEST_F(ArraysTest, AFailedWriteKeepsTheOldFile) {
  std::string path = File("a.safetensors");
  ASSERT_EQ(WriteArrays(path, {Counting(kF32, {2})}), absl::OkStatus());
  std::string before = ContentOf(path);
  EXPECT_FALSE(WriteArrays(path, {Counting(kS4, {2})}).ok());
  EXPECT_EQ(ContentOf(path), before);
  EXPECT_FALSE(WriteArrays(PathOf("missing/a.npz"), {}).ok());
}

}  // namespace
}  // namespace xjitc
