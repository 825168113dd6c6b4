/* Runs `stress.hlo` many times, with failures in between, and prints a digest of the result. A
 * failure must be reported by its cause, and must leave the instance as good as new. */

#include "stress.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kReplicas = 3, kLength = 600, kTrips = 12 };

static int failing_replica = -1;
static int failing_trip;

static int check(const xjitc_call* call) {
  int32_t trips_left = *(const int32_t*)call->inputs[0].data;
  if (call->replica != failing_replica || trips_left != failing_trip) return 0;
  snprintf(call->error, call->error_capacity, "told to fail");
  return 7;
}

static void expect(int holds, const char* what) {
  if (holds) return;
  fprintf(stderr, "expected %s; the last error is \"%s\"\n", what, xjitc_last_error());
  exit(1);
}

static int run(xjitc_instance* instance, const int32_t* worker_trips, const int32_t* helper_trips,
               uint32_t* digest) {
  static uint32_t result[kReplicas * kLength];
  int32_t left[kReplicas];
  memset(result, 0, sizeof result);
  int status =
      xjitc_run(instance, (const void*[]){worker_trips, helper_trips}, (void*[]){result, left});
  *digest = 0;
  for (int i = 0; i < kReplicas * kLength; ++i) *digest = *digest * 31 + result[i];
  return status;
}

/* The arguments are the number of rounds, and of threads. */
int main(int argc, char** argv) {
  expect(argc == 3, "two arguments");
  xjitc_instance* instance;
  xjitc_callback callback = {"check", check, NULL};
  xjitc_options options = {.size = sizeof options,
                           .threads = atoi(argv[2]),
                           .callbacks = &callback,
                           .callback_count = 1};
  expect(!xjitc_create(&stress_program, &options, &instance), "an instance");

  const int32_t all[kReplicas] = {kTrips, kTrips, kTrips};
  uint32_t first, digest;
  expect(!run(instance, all, all, &first), "the first run to succeed");
  for (int round = 0; round < atoi(argv[1]); ++round) {
    failing_replica = round % kReplicas;
    failing_trip = 1 + round % kTrips;
    expect(run(instance, all, all, &digest) == XJITC_CALLBACK_FAILED &&
               strstr(xjitc_last_error(), "check failed with status 7: told to fail"),
           "the callback's failure");
    failing_replica = -1;

    int32_t fewer[kReplicas] = {kTrips, kTrips, kTrips};
    fewer[round % kReplicas] = round % kTrips;
    expect(run(instance, round % 2 ? fewer : all, fewer, &digest) == XJITC_PEER_FAILED &&
               strstr(xjitc_last_error(), "has ended"),
           "a peer to be missed");

    expect(!run(instance, all, all, &digest) && digest == first, "the first result again");
  }
  xjitc_destroy(instance);
  printf("%08x\n", first);
  return 0;
}
