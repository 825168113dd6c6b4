/* soak ROUNDS: many threads create, run and destroy instances, each with threads of its own. */

#include <pthread.h>

#include "check.h"

enum { kThreadCount = 6 };
static int rounds;

static void* churn(void* argument) {
  for (int round = 0; round < rounds; ++round) {
    xjitc_options options = {.size = sizeof options, .threads = 1 + round % 5};
    xjitc_instance* wide;
    xjitc_instance* pair;
    CHECK(xjitc_create(&wide_program, &options, &wide) == XJITC_OK);
    CHECK(xjitc_create(&pair_program, &options, &pair) == XJITC_OK);
    for (int run = 0; run < round % 3; ++run) {
      check_wide(wide, (float)run + 1);
      check_pair(pair, (float)round);
    }
    xjitc_destroy(wide);
    xjitc_destroy(pair);
  }
  return argument;
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  rounds = atoi(argv[1]);
  pthread_t threads[kThreadCount];
  for (int i = 0; i < kThreadCount; ++i) CHECK(pthread_create(&threads[i], NULL, churn, NULL) == 0);
  for (int i = 0; i < kThreadCount; ++i) pthread_join(threads[i], NULL);
  return 0;
}
