// The CPU quota, on trees of files as Linux lays them out.

#include "runtime_stub/cpu_count.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace xjitc_v2 {
namespace {

class Quota : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(root_.data()), nullptr);
    Mount("/", "/", "overlay overlay rw,lowerdir=" + std::string(10000, 'x'));
  }
  void TearDown() override { std::filesystem::remove_all(root_); }

  void Append(const std::filesystem::path& path, const std::string& line) const {
    std::filesystem::create_directories(root_ + path.parent_path().string());
    std::ofstream(root_ + path.string(), std::ios::app) << line << "\n";
  }
  void Join(const std::string& line) const { Append("/proc/self/cgroup", line); }
  void Mount(const std::string& group, const std::string& folder, const std::string& type) const {
    Append("/proc/self/mountinfo",
           "35 25 0:30 " + group + " " + folder + " rw,nosuid shared:9 master:1 - " + type);
  }
  void LimitVersion1(const std::string& folder, int microseconds) const {
    Append(folder + "/cpu.cfs_quota_us", std::to_string(microseconds));
    Append(folder + "/cpu.cfs_period_us", "100000");
  }
  int64_t Read() const { return CpuQuota(root_.c_str()); }

 private:
  std::string root_ = testing::TempDir() + "xjitc_cgroup_XXXXXX";
};

TEST_F(Quota, IsNoneWithoutGroups) { EXPECT_EQ(Read(), 0); }

TEST_F(Quota, OfAVersion1Container) {
  Join("5:cpuset:/docker/abc");
  Join("4:cpuacct,cpu:/docker/abc");
  Mount("/docker/abc", "/sys/fs/cgroup/cpuset", "cgroup cgroup rw,cpuset");
  Mount("/docker/abc", "/sys/fs/cgroup/cpu,cpuacct", "cgroup cgroup rw,cpuacct,cpu");
  LimitVersion1("/sys/fs/cgroup/cpuset", 100000);
  LimitVersion1("/sys/fs/cgroup/cpu,cpuacct", 250000);
  EXPECT_EQ(Read(), 3);
}

TEST_F(Quota, OfVersion1IsTheLeastOfTheAncestors) {
  Join("4:cpu:/outer/pod/job");
  Mount("/outer", "/mnt/my\\040groups", "cgroup none rw,cpu");
  LimitVersion1("/mnt/my groups", -1);
  LimitVersion1("/mnt/my groups/pod/job", -1);
  LimitVersion1("/mnt/my groups/other", 100000);
  LimitVersion1("/mnt", 100000);
  EXPECT_EQ(Read(), 0);
  LimitVersion1("/mnt/my groups/pod", 400000);
  EXPECT_EQ(Read(), 4);
}

TEST_F(Quota, OfVersion2IsTheLeastOfTheAncestors) {
  Join("0::/a.slice/b:c.slice/job");
  Mount("/", "/sys/fs/cgroup", "cgroup2 cgroup2 rw,nsdelegate");
  Append("/sys/fs/cgroup/a.slice/b:c.slice/cpu.max", "max 100000");
  EXPECT_EQ(Read(), 0);
  Append("/sys/fs/cgroup/a.slice/b:c.slice/job/cpu.max", "800000 100000");
  EXPECT_EQ(Read(), 8);
  Append("/sys/fs/cgroup/a.slice/cpu.max", "100000 50000");
  EXPECT_EQ(Read(), 2);
}

TEST_F(Quota, OfAVersion2ContainerNeedsNoProc) {
  Append("/sys/fs/cgroup/cpu.max", "1000 100000");
  EXPECT_EQ(Read(), 1);
}

TEST_F(Quota, OfAHybridComesFromEitherVersion) {
  Join("3:cpu,cpuacct:/one");
  Join("0::/two");
  Mount("/", "/sys/fs/cgroup/unified", "cgroup2 cgroup2 rw");
  Mount("/", "/sys/fs/cgroup/cpu", "cgroup cgroup rw,cpu,cpuacct");
  LimitVersion1("/sys/fs/cgroup/cpu/two", 100000);
  LimitVersion1("/sys/fs/cgroup/cpu/one", 600000);
  EXPECT_EQ(Read(), 6);
  Append("/sys/fs/cgroup/unified/two/cpu.max", "500000 100000");
  EXPECT_EQ(Read(), 5);
}

TEST_F(Quota, OfAnotherGroupDoesNotCount) {
  Join("4:cpu:/job10");
  Mount("/job1", "/mnt/job", "cgroup cgroup rw,cpu");
  LimitVersion1("/mnt/job", 100000);
  LimitVersion1("/mnt/job0", 100000);
  Join("0::/../elsewhere");
  Mount("/", "/mnt/namespace", "cgroup2 cgroup2 rw");
  Append("/mnt/namespace/cpu.max", "100000 100000");
  EXPECT_EQ(Read(), 0);
}

TEST_F(Quota, IgnoresWhatItCannotRead) {
  Join("");
  Join("0::/job");
  Append("/proc/self/mountinfo", "35 25");
  Mount("/", "/sys/fs/cgroup", "cgroup2 cgroup2 rw");
  Append("/sys/fs/cgroup/job/cpu.max", "100000 0");
  Append("/sys/fs/cgroup/cpu.max", "100000");
  EXPECT_EQ(Read(), 0);
}

}  // namespace
}  // namespace xjitc_v2
