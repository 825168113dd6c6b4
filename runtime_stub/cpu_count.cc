// A container may see all of the machine's CPUs, but be allowed the time of only a few.
//
// /proc/self/cgroup names the process's group in each hierarchy, and /proc/self/mountinfo says
// where each is mounted. The quota is the least that any group sets, from that one up to the
// mount's. Versions 1 and 2 of cgroups can be mounted side by side. See cgroups(7) and proc(5).

#include "runtime_stub/cpu_count.h"

#include <sched.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <cstring>

#include "runtime_stub/read_integer.h"

namespace xjitc_v2 {
namespace {

class TextFile {
 public:
  TextFile(const char* root, const char* folder, const char* name) {
    int length = std::snprintf(line_, sizeof(line_), "%s%s/%s", root, folder, name);
    if (length < PATH_MAX) file_ = std::fopen(line_, "re");
  }
  ~TextFile() {
    if (file_) std::fclose(file_);
  }
  TextFile(const TextFile&) = delete;
  TextFile& operator=(const TextFile&) = delete;

  // Null at the end. A line that is too long, such as an overlay's mount, is cut short.
  char* NextLine() {
    if (!file_ || !std::fgets(line_, sizeof(line_), file_)) return nullptr;
    char* end = line_ + std::strcspn(line_, "\n");
    for (int next = *end; next != '\n' && next != EOF;) next = std::fgetc(file_);
    *end = '\0';
    return line_;
  }

 private:
  std::FILE* file_ = nullptr;
  char line_[PATH_MAX];
};

// Cuts the first field off `rest`. Fields past the last are empty.
char* TakeField(char*& rest, const char* separators) {
  char* field = rest;
  rest += std::strcspn(rest, separators);
  if (*rest != '\0') *rest++ = '\0';
  return field;
}

bool ListsCpu(char* controllers) {
  while (*controllers != '\0') {
    if (std::strcmp(TakeField(controllers, ","), "cpu") == 0) return true;
  }
  return false;
}

// The mount table writes a space as \040.
char* Unescape(char* path) {
  char* to = path;
  for (const char* from = path; *from != '\0'; ++from) {
    bool is_escape = *from == '\\' && std::strspn(from + 1, "01234567") >= 3;
    *to++ = is_escape ? static_cast<char>((from[1] & 7) * 64 + (from[2] & 7) * 8 + (from[3] & 7))
                      : *from;
    if (is_escape) from += 3;
  }
  *to = '\0';
  return path;
}

// What follows `ancestor` in `path`; null if `path` lies elsewhere.
const char* PathBelow(const char* ancestor, const char* path) {
  size_t length = std::strcmp(ancestor, "/") == 0 ? 0 : std::strlen(ancestor);
  if (std::strncmp(path, ancestor, length) != 0) return nullptr;
  const char* rest = path + length;
  bool is_outside_namespace = std::strncmp(rest, "/../", 4) == 0 || std::strcmp(rest, "/..") == 0;
  return !is_outside_namespace && (*rest == '/' || *rest == '\0') ? rest : nullptr;
}

// Of two quotas, where 0 is none.
int64_t Tighter(int64_t a, int64_t b) { return a == 0 || (b != 0 && b < a) ? b : a; }

struct Hierarchy {
  // 0 for what is no number.
  int64_t ReadNumber(const char* folder, const char* name, int field = 0) const {
    TextFile file(root, folder, name);
    char* rest = file.NextLine();
    if (!rest) return 0;
    for (; field > 0; --field) TakeField(rest, " ");
    return ReadInteger(rest).value;
  }

  // "No limit" is -1 in version 1, and "max" in version 2.
  int64_t QuotaOfFolder(const char* folder) const {
    int64_t time = ReadNumber(folder, is_version1 ? "cpu.cfs_quota_us" : "cpu.max");
    if (time <= 0) return 0;
    int64_t period =
        is_version1 ? ReadNumber(folder, "cpu.cfs_period_us") : ReadNumber(folder, "cpu.max", 1);
    return period > 0 ? (time - 1) / period + 1 : 0;
  }

  int64_t QuotaUpTo(const char* mount_point, const char* path_below) const {
    char folder[PATH_MAX];
    if (std::snprintf(folder, sizeof(folder), "%s%s", mount_point, path_below) >= PATH_MAX)
      return 0;
    int64_t quota = QuotaOfFolder(folder);
    while (char* last_slash = std::strrchr(folder + std::strlen(mount_point), '/')) {
      *last_slash = '\0';
      quota = Tighter(quota, QuotaOfFolder(folder));
    }
    return quota;
  }

  // A mount is "ID PARENT DEVICE ROOT MOUNT_POINT OPTIONS... - TYPE SOURCE OPTIONS".
  int64_t QuotaOfGroup(const char* group) const {
    int64_t quota = 0;
    TextFile mounts(root, "/proc/self", "mountinfo");
    while (char* rest = mounts.NextLine()) {
      for (int i = 0; i < 3; ++i) TakeField(rest, " ");
      const char* path_below = PathBelow(Unescape(TakeField(rest, " ")), group);
      const char* mount_point = Unescape(TakeField(rest, " "));
      while (*rest != '\0' && std::strcmp(TakeField(rest, " "), "-") != 0) continue;
      bool has_type = std::strcmp(TakeField(rest, " "), is_version1 ? "cgroup" : "cgroup2") == 0;
      TakeField(rest, " ");
      if (!path_below || !has_type || (is_version1 && !ListsCpu(rest))) continue;
      quota = Tighter(quota, QuotaUpTo(mount_point, path_below));
    }
    return quota;
  }

  const char* root;
  bool is_version1;
};

}  // namespace

int64_t CpuQuota(const char* root) {
  // A container's own group is here, also where /proc is not mounted.
  int64_t quota = Hierarchy{root, /*is_version1=*/false}.QuotaOfFolder("/sys/fs/cgroup");
  // A line is "ID:CONTROLLERS:GROUP". That of version 2 lists no controllers.
  TextFile groups(root, "/proc/self", "cgroup");
  while (char* rest = groups.NextLine()) {
    TakeField(rest, ":");
    char* controllers = TakeField(rest, ":");
    bool is_version1 = *controllers != '\0';
    if (is_version1 && !ListsCpu(controllers)) continue;
    quota = Tighter(quota, Hierarchy{root, is_version1}.QuotaOfGroup(rest));
  }
  return quota;
}

int32_t AvailableCpus() {
  cpu_set_t allowed;
  int64_t count = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                      ? CPU_COUNT(&allowed)
                      : sysconf(_SC_NPROCESSORS_ONLN);
  return static_cast<int32_t>(Tighter(count, CpuQuota()));
}

}  // namespace xjitc_v2
