/* draws SEED THREADS: prints a digest of what each instance of noise.hlo draws, in three runs. */

#include <stdio.h>
#include <stdlib.h>

#include "noise.h"

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  xjitc_options options = {
      .size = sizeof options, .threads = atoi(argv[2]), .seed = strtoull(argv[1], NULL, 10)};
  xjitc_instance* instance;
  if (xjitc_create(&noise_program, &options, &instance)) return puts(xjitc_last_error());
  static uint32_t first[noise_first_length], second[noise_second_length];
  for (int run = 0; run < 3; ++run) {
    if (xjitc_run(instance, NULL, (void*[]){first, second})) return puts(xjitc_last_error());
    unsigned digests[3] = {0};
    for (int i = 0; i < noise_second_length; ++i) {
      digests[0] = 31 * digests[0] + first[i];
      digests[1] = 31 * digests[1] + first[noise_second_length + i];
      digests[2] = 31 * digests[2] + second[i];
    }
    printf("%08x\n%08x\n%08x\n", digests[0], digests[1], digests[2]);
  }
  xjitc_destroy(instance);
  return 0;
}
