/* Runs `stress.hlo` on several ranks, of which one fails in the way that the arguments name. Each
 * rank prints how its calls ended. */

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stress.h"

enum { kReplicas = 3, kLength = 600 };

static const char* fault = "";

static int has_fault(const char* name) { return strcmp(fault, name) == 0; }

/* MPI's profiling interface lets a program stand in for its functions. */
int MPI_Bcast(void* data, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  int result = PMPI_Bcast(data, count, type, root, comm);
  return has_fault("MPI_Bcast") ? MPI_ERR_OTHER : result;
}

int MPI_Isend(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request* request) {
  if (has_fault("MPI_Isend")) return MPI_ERR_OTHER;
  return PMPI_Isend(data, count, type, to, tag, comm, request);
}

static int check(const xjitc_call* call) {
  (void)call;
  if (has_fault("exit_in_callback")) exit(0);
  return has_fault("callback");
}

static void report(const char* call, int status) {
  printf("%s: %d %s\n", call, status, status ? xjitc_last_error() : "");
  fflush(stdout);
}

static xjitc_instance* create(void) {
  xjitc_callback callback = {"check", check, NULL};
  xjitc_options options = {.size = sizeof options, .callbacks = &callback, .callback_count = 1};
  char arena[1];
  if (has_fault("small_arena")) options.arena = arena, options.arena_bytes = sizeof arena;
  xjitc_instance* instance;
  int status = xjitc_create(&stress_program, &options, &instance);
  if (status) report(fault = "create", status);
  return instance;
}

static int run(xjitc_instance* instance) {
  static uint32_t result[kReplicas * kLength];
  const int32_t trips[kReplicas] = {2, 2, has_fault("other_argument") ? 3 : 2};
  int32_t left[kReplicas];
  const uint8_t on_device[] = {has_fault("device_result"), 0};
  xjitc_run_options options = {has_fault("bad_options") ? 0 : sizeof options, NULL, on_device,
                               NULL};
  return xjitc_run_with(instance, (const void*[]){trips, has_fault("null_argument") ? NULL : trips},
                        (void*[]){result, left}, &options);
}

/* The arguments are the failing rank, and its faults. It recovers from each, if it can. */
int main(int argc, char** argv) {
  int level, rank;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  atexit((void (*)(void))MPI_Finalize);
  xjitc_instance* kept = create();
  for (int i = 2; i < argc; ++i) {
    fault = rank == atoi(argv[1]) ? argv[i] : "";
    if (has_fault("exit")) return 0;
    xjitc_instance* instance = create();
    if (!instance) continue;
    if (!has_fault("destroy")) report(argv[i], run(instance));
    if (!has_fault("destroy")) fault = "", report("again", run(instance));
    xjitc_destroy(instance);
  }
  fault = "";
  report("last", run(kept));
  return 0;
}
