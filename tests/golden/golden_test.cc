// Runs golden tests, whose form `golden_file.h` describes.
//
//   golden_test [--update] [FILE or FOLDER...]
//
// The default is all under `tests/`. `--update` rewrites the `OUT` lines of those that differ.

#include <iostream>
#include <set>

#include "gtest/gtest.h"
#include "tests/golden/golden_file.h"

namespace xjitc {
namespace {

namespace fs = std::filesystem;

class GoldenTest : public testing::Test {
 public:
  GoldenTest(GoldenFile file, bool update) : file_(std::move(file)), update_(update) {}

  void TestBody() override {
    absl::StatusOr<std::string> output = file_.Run();
    ASSERT_TRUE(output.ok()) << output.status().message();
    if (update_ && *output != file_.expected()) return file_.Update(*output);
    EXPECT_EQ(file_.expected(), *output)
        << "If the new output is right: golden_test --update " << file_.path().native();
  }

 private:
  GoldenFile file_;
  bool update_;
};

std::set<fs::path> FilesUnder(const std::vector<fs::path>& roots) {
  std::set<fs::path> files;
  for (const fs::path& root : roots) {
    if (fs::is_directory(root)) {
      files.insert(fs::recursive_directory_iterator(root), {});
    } else {
      files.insert(root);
    }
  }
  return files;
}

// The test is named FOLDER.STEM, with the folder's path from `tests/`.
void Register(const GoldenFile& file, bool update) {
  fs::path folder = fs::relative(file.path().parent_path(), XJITC_TESTS_DIR);
  testing::RegisterTest(folder.c_str(), file.path().stem().c_str(), nullptr, nullptr,
                        file.path().c_str(), 1, [=] { return new GoldenTest(file, update); });
}

}  // namespace
}  // namespace xjitc

int main(int argc, char** argv) {
  GTEST_FLAG_SET(brief, true);
  testing::InitGoogleTest(&argc, argv);
  bool update = false;
  std::vector<std::filesystem::path> roots;
  for (std::string argument : std::vector(argv + 1, argv + argc)) {
    if (argument == "--update") {
      update = true;
    } else {
      roots.push_back(std::filesystem::absolute(argument));
    }
  }
  if (roots.empty()) roots = {XJITC_TESTS_DIR};
  for (const std::filesystem::path& path : xjitc::FilesUnder(roots)) {
    if (auto file = xjitc::GoldenFile::Read(path)) xjitc::Register(*file, update);
  }
  if (testing::UnitTest::GetInstance()->total_test_count() == 0) {
    std::cerr << "golden_test: no file there has a RUN line\n";
    return 1;
  }
  return RUN_ALL_TESTS();
}
