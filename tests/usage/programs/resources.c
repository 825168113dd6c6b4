/* Stands between the runtime and the C library, to count what it takes and to refuse it. */

#define _GNU_SOURCE

#include <dlfcn.h>
#include <errno.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static atomic_int requests;
static atomic_int held;
static int refused_request = -1;

static int grants(void) {
  if (requests++ == refused_request) return 0;
  ++held;
  return 1;
}

/* The linker's --wrap sends the runtime's calls here. */
#define WRAP(result, name, parameters, ...) \
  result __real_##name parameters;          \
  result __wrap_##name parameters { __VA_ARGS__; }
WRAP(void*, malloc, (size_t n), return grants() ? __real_malloc(n) : NULL)
WRAP(void*, calloc, (size_t m, size_t n), return grants() ? __real_calloc(m, n) : NULL)
WRAP(void*, aligned_alloc, (size_t a, size_t n),
     return grants() ? __real_aligned_alloc(a, n) : NULL)
WRAP(void, free, (void* p), held -= p != NULL; __real_free(p))
WRAP(void*, mmap, (void* p, size_t n, int access, int flags, int file, off_t offset),
     return grants() ? __real_mmap(p, n, access, flags, file, offset) : MAP_FAILED)
WRAP(int, munmap, (void* p, size_t n), --held; return __real_munmap(p, n))
WRAP(int, pthread_create, (pthread_t * t, const pthread_attr_t* a, void* (*f)(void*), void* p),
     return grants() ? __real_pthread_create(t, a, f, p) : EAGAIN)
WRAP(int, pthread_join, (pthread_t t, void** p), --held; return __real_pthread_join(t, p))

/* This one also sees what the C library allocates on the runtime's behalf. */
static atomic_int mallocs;
void* __libc_malloc(size_t size);
void* interposed_malloc(size_t size) __asm__("malloc");
void* interposed_malloc(size_t size) {
  ++mallocs;
  return __libc_malloc(size);
}

/* Refuses each request of `xjitc_create` in turn, until it needs no more. */
static void check_program(const xjitc_program* program, void (*check)(xjitc_instance*, float)) {
  xjitc_options options = {.size = sizeof options, .threads = 4};
  xjitc_instance* instance;
  for (refused_request = 0;; ++refused_request) {
    requests = 0;
    int status = xjitc_create(program, &options, &instance);
    if (requests <= refused_request) break;
    CHECK(status == XJITC_OUT_OF_RESOURCES && !instance && held == 0 && *xjitc_last_error());
  }
  CHECK(instance && refused_request > 3);
  refused_request = -1;

  requests = mallocs = 0;
  for (int i = 0; i < 3; ++i) check(instance, 1);
  CHECK(requests == 0 && mallocs == 0);
  xjitc_destroy(instance);
  CHECK(held == 0);
}

/* In strict mode any system call but read, write and exit kills the process. */
static void check_one_thread_makes_no_system_call(void) {
  if (fork() == 0) {
    xjitc_options options = {.size = sizeof options, .threads = 1};
    xjitc_instance* instance;
    CHECK(xjitc_create(&wide_program, &options, &instance) == XJITC_OK);
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) != 0)
      puts("system calls cannot be watched here");
    check_wide(instance, 1);
    syscall(SYS_exit, 0);
  }
  int status;
  CHECK(wait(&status) > 0 && status == 0);
}

int main(void) {
  check_program(&wide_program, check_wide);
  check_program(&pair_program, check_pair);
  setbuf(stdout, NULL);
  check_one_thread_makes_no_system_call();
  return 0;
}
