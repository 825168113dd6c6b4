// Tells whether this CPU can run code that was compiled for certain features.

#pragma once

namespace xjitc_v2 {

// The first feature that `features`, such as ",avx2,fma,", names and this CPU lacks, between its
// commas; or null. Generated code uses none but those of `cpu_features.def`.
const char* FindMissingFeature(const char* features);

}  // namespace xjitc_v2
