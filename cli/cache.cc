// `xjitc cache`: shows or empties the cache.

#include "cli/commands.h"
#include "cli/console.h"
#include "compiler/cache_store.h"

namespace xjitc {

absl::Status CacheCommand::Run() const {
  CacheStore store;
  if (action == "clear") return store.ShrinkTo(0);
  CacheStore::Usage usage = store.Measure();
  return Print(absl::StrFormat("folder:  %s\nentries: %d\nsize:    %.1f MiB of at most %d MiB\n",
                               store.folder().string(), usage.entry_count,
                               static_cast<double>(usage.size_bytes) / (1 << 20),
                               store.max_bytes() >> 20));
}

}  // namespace xjitc
