/* Part of the sanitized runner and loader only. At exit, LeakSanitizer starts a child and spins
 * until that is done, so it would spin for ever if the kill of a process tree took the child. */
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

enum { LEAK_CHECK_CPU_SECONDS = 3 };

static void limit_processor_time(void) {
  rlim_t seconds = (rlim_t)(clock() / CLOCKS_PER_SEC) + 1 + LEAK_CHECK_CPU_SECONDS;
  (void)setrlimit(RLIMIT_CPU, &(struct rlimit){seconds, seconds});
}

/* The sanitizer's own handler was registered first, so it runs after this one. */
__attribute__((constructor)) static void bound_exit(void) {
  (void)atexit(limit_processor_time);
}
