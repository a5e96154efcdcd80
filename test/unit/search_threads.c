#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "runner/commands/os/cgroup.h"
#include "runner/disk/disk.h"
#include "runner/os/thread.h"
#include "runner/search/pipeline.h"
#include "unit/support/scratch.h"

enum { TASKS = 1500, MAX_UNCONSUMED_BYTES = 2 * 1024 * 1024, NOBODY = 65534 };

/* The tasks write the numbers from 0 on. The first is slow, so that the others run ahead. */
struct count {
  uint64_t seed;
  size_t tasks, assigned, consumed;
  atomic_size_t unconsumed_bytes, helpers;
  atomic_bool went_wrong;
};

struct range {
  size_t first, end;
};

static void *produce(void *context) {
  static const size_t sizes[] = {0, 1, 1, 10, 10, 100, 2000};
  struct count *count = context;
  if (count->tasks++ == TASKS) return NULL;
  struct range *range = memory_alloc(sizeof *range);
  range->first = count->assigned;
  range->end = count->assigned +=
      count->tasks % 500 == 1 ? 300000 : RANDOM_ITEM(&count->seed, sizes);
  return range;
}

static void work(void *worker, struct task *task) {
  struct count *count = worker;
  struct range *range = task->input;
  if (range->first == 0) thread_sleep(100);
  for (size_t number = range->first; number < range->end; number++) {
    buffer_append(&task->output, &number, sizeof number);
    size_t unconsumed = atomic_fetch_add(&count->unconsumed_bytes, sizeof number);
    if (unconsumed > MAX_UNCONSUMED_BYTES) count->went_wrong = true;
    task_limit_output(task);
  }
  free(range);
}

static void consume(void *context, const struct buffer *output) {
  struct count *count = context;
  const size_t *numbers = (const void *)output->data;
  for (size_t i = 0; i < output->length / sizeof *numbers; i++) {
    if (numbers[i] != count->consumed++) count->went_wrong = true;
  }
  count->unconsumed_bytes -= output->length;
}

static void *worker_new(void *context) {
  ((struct count *)context)->helpers++;
  return context;
}

static void worker_free(void *worker) {
  (void)worker;
}

static unsigned five(void) {
  return 5;
}

static bool counts_right(size_t expected_helpers) {
  struct count count = {.seed = 9};
  pipeline_run(&(struct stages){&count, produce, worker_new, worker_free, work, consume}, &count,
               five);
  return !count.went_wrong && count.consumed == count.assigned && count.helpers == expected_helpers;
}

static void a_pipeline_does_without_threads_that_cannot_start(void **state) {
  (void)state;
  pid_t child = fork();
  if (child == 0) {
    /* Root has no limit on processes. */
    bool is_limited = (geteuid() != 0 || setuid(NOBODY) == 0) &&
                      setrlimit(RLIMIT_NPROC, &(struct rlimit){1, 1}) == 0;
    _exit(is_limited && counts_right(0) ? 0 : 1);
  }
  int status;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
}

static void output_keeps_its_order_in_bounded_memory(void **state) {
  (void)state;
  assert_true(counts_right(5));
  assert_true(counts_right(5));
}

static void put_limit(const char *mounts, const char *group, const char *name, const char *text) {
  char *folder = string_format("%s/%s", mounts, group),
       *file = string_format("%s/%s", folder, name);
  assert_true(disk_make_folders(folder, &(struct error){0}));
  put_file(file, text, 0644);
  free(file);
  free(folder);
}

static void the_tightest_limit_of_any_cgroup_above_counts(void **state) {
  (void)state;
  char *mounts = scratch_new("/tmp");
  put_limit(mounts, "a", "cpu.max", "150000 100000\n");
  put_limit(mounts, "a", "pids.max", "max\n");
  put_limit(mounts, "a/b", "cpu.max", "max 100000\n");
  put_limit(mounts, "a/b", "pids.max", "50\n");
  put_limit(mounts, "a/b", "pids.current", "8\n");
  put_limit(mounts, "cpu,cpuacct", "cpu.cfs_quota_us", "50000\n");
  put_limit(mounts, "cpu,cpuacct", "cpu.cfs_period_us", "100000\n");
  put_limit(mounts, "cpu", "cpu.cfs_quota_us", "-1\n");
  static const struct {
    const char *memberships;
    struct cgroup_room room;
  } cases[] = {
      {"0::/a/b\n", {2, 42}},
      {"3:cpu,cpuacct:/docker/unseen\n0::/\n", {1, UINT64_MAX}},
      {"2:cpu:/\n", {UINT64_MAX, UINT64_MAX}},
      {"", {UINT64_MAX, UINT64_MAX}},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    struct cgroup_room room = cgroup_read_room_in(mounts, cases[i].memberships);
    assert_int_equal(room.cores, cases[i].room.cores);
    assert_int_equal(room.processes, cases[i].room.processes);
  }
  scratch_free(mounts);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_pipeline_does_without_threads_that_cannot_start),
      cmocka_unit_test(output_keeps_its_order_in_bounded_memory),
      cmocka_unit_test(the_tightest_limit_of_any_cgroup_above_counts),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
