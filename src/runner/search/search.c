/* The method `search`. The traversal gives batches of files, the pipeline has them scanned side by
 * side, and the results are sent in order. */
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/commands/os/cgroup.h"
#include "runner/disk/os/file.h"
#include "runner/files/methods.h"
#include "runner/os/thread.h"
#include "runner/search/pipeline.h"
#include "runner/search/results.h"

enum {
  DEFAULT_MAX_MATCHES = 200,
  DEFAULT_TIMEOUT_MS = 20000,
  MAX_PATTERN_BYTES = 4096,
  MAX_THREADS = 8,
  SPARED_PROCESSES = 32, /* a thread counts against a limit on processes, and commands come first */
};

struct search {
  struct request *request;
  uint64_t deadline_ms;
  atomic_bool is_late;
  struct scan_request scan; /* with an empty pattern, files are listed */
  struct traversal *traversal;
  struct results results;
};

/* What each thread has to itself. */
struct worker {
  struct search *search;
  struct scanner *scanner;
  struct task *task;
  const char *folder, *unrecorded_name; /* the file at hand, until it has a record */
};

/* For any thread. */
static bool may_go_on(void *context) {
  struct search *search = context;
  if (!search->results.counts_all && atomic_load(&search->results.is_full)) return false;
  if (clock_now_ms() >= search->deadline_ms) atomic_store(&search->is_late, true);
  return !atomic_load(&search->is_late) && !request_is_cancelled(search->request);
}

static bool on_line(void *context, enum line_role role, uint64_t number, const char *excerpt) {
  struct worker *worker = context;
  struct buffer *records = &worker->task->output;
  if (worker->unrecorded_name) record_file(records, worker->folder, worker->unrecorded_name);
  worker->unrecorded_name = NULL;
  record_line(records, role, number, excerpt);
  task_limit_output(worker->task);
  return !atomic_load(&worker->search->results.is_full);
}

static enum skip search_file(struct worker *worker, const struct open_folder *folder,
                             const char *name) {
  worker->folder = folder->path;
  worker->unrecorded_name = name;
  if (!worker->scanner) {
    (void)on_line(worker, LINE_MATCH, 0, NULL);
    return SKIP_NONE;
  }
  handle file;
  struct entry entry;
  if (file_open_entry(folder->opened, name, &file, &entry)) return SKIP_UNREADABLE;
  uint64_t unreported;
  enum scan result = scanner_scan(worker->scanner, file, entry.size, &unreported);
  handle_close(&file);
  if (unreported > 0) record_unreported(&worker->task->output, unreported);
  if (result == SCAN_BINARY) return SKIP_BINARY;
  return result == SCAN_UNREADABLE ? SKIP_UNREADABLE : SKIP_NONE;
}

static void search_batch(void *context, struct task *task) {
  struct worker *worker = context;
  struct batch *batch = task->input;
  worker->task = task;
  for (size_t i = 0; i < batch->count && may_go_on(worker->search); i++) {
    const struct batch_entry *entry = &batch->entries[i];
    enum skip skip = entry->skip ? entry->skip : search_file(worker, batch->folder, entry->name);
    if (skip) record_skip(&task->output, skip, batch->folder->path, entry->name);
  }
  batch_free(batch);
}

static struct worker *worker_new(struct search *search, struct error *error) {
  struct worker *worker = memory_alloc(sizeof *worker);
  worker->search = search;
  if (!*search->scan.pattern) return worker;
  worker->scanner = scanner_new(&search->scan, on_line, worker, error);
  if (worker->scanner) return worker;
  free(worker);
  return NULL;
}

static void *helper_new(void *search) {
  return worker_new(search, &(struct error){0});
}

static void worker_free(void *context) {
  struct worker *worker = context;
  if (worker) scanner_free(worker->scanner);
  free(worker);
}

static void *next_batch(void *context) {
  return traversal_next(((struct search *)context)->traversal);
}

static void take_records(void *context, const struct buffer *records) {
  results_take(&((struct search *)context)->results, records);
}

static unsigned count_helpers(void) {
  struct cgroup_room room = cgroup_read_room();
  uint64_t helpers = size_min(thread_count_cores(), MAX_THREADS) - 1;
  if (room.cores - 1 < helpers) helpers = room.cores - 1;
  uint64_t spare = room.processes > SPARED_PROCESSES ? room.processes - SPARED_PROCESSES : 0;
  return (unsigned)(spare < helpers ? spare : helpers);
}

static unsigned no_helpers(void) {
  return 0;
}

static bool read_scan_request(struct search *search) {
  static const char *const patterns[] = {"pattern", "glob", "exclude"};
  const cJSON *params = search->request->params;
  struct error *error = &search->request->error;
  const char *encoding = json_string(params, "legacyEncoding", "gb18030");
  search->scan = (struct scan_request){
      .pattern = json_string(params, "pattern", ""),
      .context_lines = (unsigned)json_uint(params, "context", 0),
      .legacy_code_page = legacy_code_page(encoding),
      .watchdog = {may_go_on, search},
  };
  for (size_t i = 0; i < COUNT_OF(patterns); i++) {
    if (strlen(json_string(params, patterns[i], "")) > MAX_PATTERN_BYTES)
      return error_set(error, FAIL_LIMIT, "search: a pattern or glob may have at most %d bytes",
                       MAX_PATTERN_BYTES);
  }
  return search->scan.legacy_code_page ||
         error_set(error, FAIL_INVALID, "search: the encoding %s is not known", encoding);
}

static bool run(struct search *search, struct worker *worker) {
  struct stages stages = {search, next_batch, helper_new, worker_free, search_batch, take_records};
  pipeline_run(&stages, worker, worker->scanner ? count_helpers : no_helpers);
  if (!request_check(search->request)) return false;
  bool is_late = atomic_load(&search->is_late);
  if (is_late || atomic_load(&search->results.is_full))
    cJSON_AddStringToObject(search->request->reply, "stoppedBy", is_late ? "time" : "matches");
  results_reply(&search->results);
  return true;
}

static bool search_place(struct access *access) {
  struct request *request = access->request;
  struct search search = {
      .request = request,
      .deadline_ms = clock_now_ms() + json_uint(request->params, "timeoutMs", DEFAULT_TIMEOUT_MS),
      .results.access = access,
      .results.max_matches = json_uint(request->params, "maxMatches", DEFAULT_MAX_MATCHES),
      .results.counts_all = json_bool(request->params, "totals", false),
  };
  struct worker *worker = read_scan_request(&search) ? worker_new(&search, &request->error) : NULL;
  if (worker) search.traversal = traversal_new(access, search.scan.watchdog);
  /* Nobody is asked to approve a search that cannot run. */
  bool searched = search.traversal && access_allow(access, 1) &&
                  traversal_start(search.traversal) && run(&search, worker);
  traversal_free(search.traversal);
  worker_free(worker);
  results_fini(&search.results);
  return searched;
}

bool method_search(struct request *request) {
  struct access access;
  bool searched =
      access_find(&access, request, "search", "path", PURPOSE_READ) && search_place(&access);
  access_fini(&access);
  return searched;
}
