/* An instance is used by two threads, by its own callback, or by the child of a fork. */

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "calling.h"
#include "check.h"

/* The linker's --wrap sends the runtime's calls here. */
static int is_old_kernel;
int __real_madvise(void* start, size_t size, int advice);
int __wrap_madvise(void* start, size_t size, int advice) {
  return is_old_kernel ? -1 : __real_madvise(start, size, advice);
}
static atomic_int mappings;
void* __real_mmap(void* start, size_t size, int access, int flags, int file, off_t offset);
void* __wrap_mmap(void* start, size_t size, int access, int flags, int file, off_t offset) {
  ++mappings;
  return __real_mmap(start, size, access, flags, file, offset);
}
int __real_munmap(void* start, size_t size);
int __wrap_munmap(void* start, size_t size) {
  --mappings;
  return __real_munmap(start, size);
}

static xjitc_instance* shared;

static void* run_until_served(void* argument) {
  float value = *(float*)argument;
  for (int served = 0; served < 200;) {
    float x[] = {value, value, value, value}, y[4] = {0};
    int status = pair_run(shared, &(pair_buffers){.x = x, .y = y});
    CHECK(status == XJITC_OK ? y[3] == -2 * value : status == XJITC_BUSY && y[3] == 0);
    served += status == XJITC_OK;
  }
  return NULL;
}

static void serves_one_thread_at_a_time(void) {
  CHECK(xjitc_create(&pair_program, NULL, &shared) == XJITC_OK);
  float values[] = {1, 2};
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, run_until_served, &values[0]) == 0);
  run_until_served(&values[1]);
  pthread_join(thread, NULL);
  xjitc_destroy(shared);
}

/* Runs `body` in a child process, which must end well. */
static void in_child(void (*body)(void)) {
  if (fork() == 0) {
    alarm(60);
    body();
    _exit(0);
  }
  int status;
  CHECK(wait(&status) > 0 && status == 0);
}

/* ---- In the middle of a run ---- */

static char arena[1 << 16];
static void (*during_run)(void);

static int call_back(const xjitc_call* call) {
  (void)call;
  during_run();
  return 0;
}

static xjitc_instance* create_calling(void* memory) {
  xjitc_callback callback = {"outfeed", call_back, NULL};
  xjitc_options options = {.size = sizeof options,
                           .arena = memory,
                           .arena_bytes = sizeof arena,
                           .callbacks = &callback,
                           .callback_count = 1};
  xjitc_instance* instance;
  CHECK(xjitc_create(&calling_program, &options, &instance) == XJITC_OK);
  return instance;
}

static void do_nothing(void) {}

static void is_refused(void) {
  during_run = abort;
  CHECK(fails_with(xjitc_run(shared, NULL, NULL), XJITC_BUSY, "one call at a time"));
  CHECK(xjitc_promise_unchanged(shared, 0, 1) == XJITC_BUSY);
}

static void is_refused_in_a_child(void) { in_child(is_refused); }

static void finds_the_arena_taken(void) {
  during_run = abort;
  xjitc_instance* other = create_calling(arena);
  CHECK(fails_with(xjitc_run(other, NULL, NULL), XJITC_BUSY, "same xjitc_options.arena"));
  xjitc_destroy(other);
}

static void is_destroyed(void) {
  xjitc_destroy(shared);
  CHECK(mappings == 1);
}

static void run_with(void (*action)(void)) {
  during_run = action;
  CHECK(xjitc_run(shared, NULL, NULL) == XJITC_OK);
}

static void guards_a_run_in_progress(void) {
  shared = create_calling(arena);
  run_with(is_refused);
  run_with(is_refused_in_a_child);
  run_with(finds_the_arena_taken);
  run_with(do_nothing);
  xjitc_destroy(shared);

  shared = create_calling(NULL);
  run_with(is_destroyed);
  CHECK(mappings == 0);
}

/* ---- After a fork ---- */

static xjitc_instance *wide, *pooled, *pair;
static pid_t pools_process;

static void run_in_pool(void* pool, void (*work)(void*, int32_t), void* closure, int32_t count) {
  CHECK(!pool && getpid() == pools_process); /* A real pool would wait for its threads for ever. */
  while (count-- > 0) work(closure, count);
}

static void run_all(void) {
  for (int value = 1; value <= 2; ++value) {
    check_wide(wide, (float)value);
    check_wide(pooled, (float)value);
    check_pair(pair, (float)value);
  }
}

static void destroy_all(void) {
  xjitc_destroy(wide);
  xjitc_destroy(pooled);
  xjitc_destroy(pair);
  CHECK(mappings == 0);
}

static void run_and_destroy(void) {
  run_all();
  destroy_all();
}

static void run_and_fork_again(void) {
  run_all();
  in_child(run_and_destroy);
  run_and_destroy();
}

static void survives_fork(void) {
  xjitc_options options = {.size = sizeof options, .threads = 3};
  CHECK(xjitc_create(&wide_program, &options, &wide) == XJITC_OK);
  CHECK(xjitc_create(&pair_program, &options, &pair) == XJITC_OK);
  options.pool_run = run_in_pool;
  pools_process = getpid();
  CHECK(xjitc_create(&wide_program, &options, &pooled) == XJITC_OK);
  in_child(run_and_destroy);
  run_all();
  in_child(destroy_all);
  in_child(run_and_fork_again);
  run_and_destroy();
}

/* ---- With a GPU ---- */

static void is_refused_and_destroyed(void) {
  float x[4] = {0}, y[4];
  CHECK(fails_with(pair_run(pair, &(pair_buffers){.x = x, .y = y}), XJITC_UNSUPPORTED, "fork"));
  xjitc_destroy(pair);
}

static void keeps_a_gpu_to_its_process(void) {
  CHECK(xjitc_create(&pair_program, NULL, &pair) == XJITC_OK);
  in_child(is_refused_and_destroyed);
  check_pair(pair, 1);
  xjitc_destroy(pair);
}

/* sharing [gpu] */
int main(int argc, char** argv) {
  alarm(120);
  if (argc > 1 && strcmp(argv[1], "gpu") == 0) {
    keeps_a_gpu_to_its_process();
    return 0;
  }
  serves_one_thread_at_a_time();
  guards_a_run_in_progress();
  for (is_old_kernel = 0; is_old_kernel <= 1; ++is_old_kernel) survives_fork();
  return 0;
}
