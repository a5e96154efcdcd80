/* `runner supervise` runs one command at a time for a runner (message.h). One that becomes a job is
 * its last: it answers at once, and then keeps the job's files with no runner.
 *
 *   foreground ──(shell still runs at promoteAfterMs, or left processes)──► job
 *       │                                                                    │
 *       └──────────────(tree is empty, timeout, told to stop)────────────────┴──► end
 */
#include <stdlib.h>

#include "runner/commands/commands.h"
#include "runner/commands/input.h"
#include "runner/confine/os/preallocation.h"
#include "runner/confine/os/ruleset.h"
#include "runner/confine/read_only.h"
#include "runner/jobs/control.h"
#include "runner/jobs/log.h"
#include "runner/jobs/writer.h"
#include "runner/os/thread.h"
#include "runner/process/capture.h"
#include "runner/process/message.h"
#include "runner/process/os/tree.h"

#define NEVER UINT64_MAX

/* Helpers of a shell, as in `>(tee log)`, end just after it and should not become a job. */
enum { STRAGGLER_MS = 25 };

struct run {
  struct ipc *runner; /* NULL once the run is a job */
  const cJSON *spec;
  struct tree *tree;
  const struct tree_state *state;
  struct input_reader input;
  struct capture streams[OUTPUT_STREAMS];
  struct capture log;
  struct job_writer *job;
  struct job_control *control;
  uint64_t started_ms, timeout_at, become_job_at, check_limits_at;
  const char *scratch; /* only a read-only command has one */
  const char *limit_hit;
  bool only_leftovers; /* the shell had ended when the run became a job */
  bool killed, timed_out;
};

static uint64_t earlier(uint64_t a, uint64_t b) {
  return a < b ? a : b;
}

static uint64_t spec_deadline(const struct run *run, const char *key) {
  uint64_t delay_ms = json_uint(run->spec, key, 0);
  return delay_ms > 0 ? run->started_ms + delay_ms : NEVER;
}

static const struct buffer *next_input(void *context) {
  struct run *run = context;
  return input_reader_next(&run->input);
}

static void on_output(void *context, enum output_stream stream, const char *bytes, size_t length) {
  struct run *run = context;
  if (run->runner) capture_append(&run->streams[stream], bytes, length);
  capture_append(&run->log, bytes, length);
}

/* Tells the reader of the output what was done to the command. */
static void add_note(struct run *run, const char *what, const char *why) {
  struct buffer note = {0};
  buffer_printf(&note, "\n[%s: %s]\n", what, why);
  on_output(run, OUTPUT_STDERR, note.data, note.length);
  buffer_fini(&note);
}

static void kill_tree(struct run *run) {
  run->killed = true;
  tree_kill(run->tree);
  tree_drain(run->tree);
  if (!run->state->empty)
    add_note(run, "some processes could not be killed", "they are another user's, or are stuck");
}

static void add_result(const struct run *run, struct message *outcome) {
  static const char *const names[OUTPUT_STREAMS] = {"stdout", "stderr"};
  cJSON *reply = cJSON_AddObjectToObject(outcome->fields, "reply");
  const struct exit_status *status = run->state->shell_ended ? &run->state->shell : NULL;
  exit_status_add(reply, status, run->timed_out);
  for (enum output_stream stream = 0; stream < OUTPUT_STREAMS; stream++)
    excerpt_export(capture_excerpt(&run->streams[stream]), &outcome->body,
                   cJSON_AddObjectToObject(reply, names[stream]));
  if (run->limit_hit) cJSON_AddStringToObject(reply, "limitHit", run->limit_hit);
  if (!run->job) return;
  cJSON_AddStringToObject(reply, "jobId", json_string(job_writer_info(run->job), "id", ""));
  if (!run->only_leftovers) cJSON_AddTrueToObject(reply, "promoted");
}

/* Sending fails only if the runner has gone, and then nobody is left to tell. */
static void answer(struct run *run) {
  struct message outcome = message_new();
  if (json_bool(run->spec, "background", false))
    cJSON_AddItemToObject(outcome.fields, "reply",
                          cJSON_Duplicate(job_writer_info(run->job), true));
  else
    add_result(run, &outcome);

  bool last = run->job || run->state->told_to_stop || !run->state->empty;
  cJSON_AddBoolToObject(outcome.fields, "last", last);
  cJSON_AddBoolToObject(outcome.fields, "keepsJob", run->job != NULL);
  message_send(run->runner, &outcome);
  message_fini(&outcome);
  if (!last) return;
  ipc_close(run->runner);
  run->runner = NULL;
}

static void answer_failure(struct run *run, const struct error *error) {
  struct message outcome = message_new();
  message_set_failure(&outcome, error);
  message_send(run->runner, &outcome);
  message_fini(&outcome);
}

static bool open_job(struct run *run, struct error *error) {
  run->job = job_writer_new(json_member(run->spec, "job"), clock_now_ms() - run->started_ms, error);
  if (!run->job) return false;
  run->control = job_control_new(run->job);
  return run->control || !json_member(run->spec, "tty") ||
         error_set_reason(error, FAIL_UNSUPPORTED, "terminal.unavailable",
                          "open a terminal: no socket can be made in the runner's state folder");
}

static void become_job(struct run *run) {
  struct error error = {0};
  run->become_job_at = NEVER;
  run->only_leftovers = run->state->shell_ended;
  if (!json_member(run->spec, "job")) {
    kill_tree(run);
    if (run->scratch)
      add_note(run, "processes left running were killed", "a read-only command leaves no job");
    if (json_bool(run->spec, "onlyRemoves", false))
      add_note(run, "processes left running were killed", "the sandbox is over its disk limit");
  } else if (open_job(run, &error)) {
    tree_drain(run->tree);
    job_writer_save_log(run->job, &run->log);
    answer(run);
  } else {
    kill_tree(run);
    add_note(run, run->only_leftovers ? "processes left running were killed" : "command killed",
             error.message);
  }
}

static void check_limits(struct run *run) {
  run->limit_hit = read_only_check_limits(run->scratch);
  run->check_limits_at = clock_now_ms() + READ_ONLY_CHECK_MS;
  if (run->limit_hit) kill_tree(run);
}

static void wait_for_change(struct run *run) {
  uint64_t wake_at = earlier(earlier(run->timeout_at, run->become_job_at), run->check_limits_at);
  if (run->job) wake_at = earlier(wake_at, job_writer_save_log(run->job, &run->log));
  uint64_t now = clock_now_ms();
  uint64_t timeout_ms = wake_at > now ? wake_at - now : 0;
  if (run->control)
    job_control_wait(run->control, run->tree, timeout_ms);
  else
    tree_wait(run->tree, run->runner, NULL, 0, timeout_ms);
}

static void watch(struct run *run) {
  while (!run->state->empty && !run->killed) {
    wait_for_change(run);
    uint64_t now = clock_now_ms();
    if (run->state->told_to_stop) {
      kill_tree(run);
    } else if (run->input.has_failed) {
      kill_tree(run);
      add_note(run, "command killed", "the file that held its stdin could not be read");
    } else if (run->state->empty) {
      tree_drain(run->tree);
    } else if (now >= run->timeout_at && run->job && job_writer_is_released(run->job)) {
      run->timeout_at = NEVER;
    } else if (now >= run->timeout_at) {
      run->timed_out = run->job || !run->state->shell_ended;
      kill_tree(run);
    } else if (now >= run->become_job_at) {
      become_job(run);
    } else if (now >= run->check_limits_at) {
      check_limits(run);
    }
    if (!run->job && run->state->shell_ended)
      run->become_job_at = earlier(run->become_job_at, now + STRAGGLER_MS);
  }
}

static void finish(struct run *run) {
  if (!run->job) {
    answer(run);
    return;
  }
  const struct exit_status *status = run->only_leftovers ? &run->state->latest : &run->state->shell;
  job_writer_finish(run->job, &run->log, run->killed ? NULL : status, run->timed_out,
                    !run->state->empty);
}

static bool start(struct run *run, const struct launch *launch, struct error *error) {
  bool background = json_bool(run->spec, "background", false);
  if (!background || open_job(run, error)) run->tree = tree_start(launch, error);
  if (!run->tree) {
    if (run->job) job_writer_discard(run->job);
    return false;
  }
  run->state = tree_state(run->tree);
  run->timeout_at = spec_deadline(run, "timeoutMs");
  run->become_job_at = background ? NEVER : spec_deadline(run, "promoteAfterMs");
  run->check_limits_at = run->scratch ? run->started_ms + READ_ONLY_CHECK_MS : NEVER;
  const char *killed_job = json_string(run->spec, "killedJob", NULL);
  if (killed_job)
    add_note(run, "a job that had used up the limit on processes was killed", killed_job);
  if (background) answer(run);
  return true;
}

/* Returns `runner`, or NULL if this was the last command. */
static struct ipc *run_spec(struct ipc *runner, const struct message *spec) {
  size_t limit = (size_t)json_uint(spec->fields, "maxOutputBytes", 0);
  struct capture stream = {.head_limit = limit / 2, .tail_limit = limit - limit / 2};
  struct run run = {
      .runner = runner,
      .spec = spec->fields,
      .scratch = json_string(spec->fields, "readOnly", NULL),
      .streams = {stream, stream},
      .log = {.head_limit = JOB_LOG_HEAD_BYTES, .tail_limit = JOB_LOG_TAIL_BYTES},
      .started_ms = clock_now_ms(),
  };
  struct launch launch = {
      .arguments = json_member(run.spec, "arguments"),
      .script_file = json_member(run.spec, "scriptFile"),
      .env = json_member(run.spec, "env"),
      .cwd = json_string(run.spec, "cwd", "/"),
      .next_input = next_input,
      .terminal = terminal_size_read(json_member(run.spec, "tty")),
      .rulesets = spec->descriptors,
      .enforce = run.scratch ? read_only_enforce : ruleset_enforce,
      .merge_output = json_bool(run.spec, "background", false),
      .only_removes = json_bool(run.spec, "onlyRemoves", false),
      .may_sudo = json_bool(run.spec, "maySudo", false),
      .on_output = on_output,
      .context = &run,
  };
  /* A supervisor serves one session, so all its commands agree in this. */
  if (json_bool(run.spec, "hasQuota", false)) preallocation_forbid();
  struct error error = {0};
  if (input_reader_init(&run.input, spec, &error) && start(&run, &launch, &error)) {
    input_remove_file(spec); /* the runner may be killed before it can */
    watch(&run);
    finish(&run);
    tree_free(run.tree);
  } else {
    answer_failure(&run, &error);
  }
  input_reader_fini(&run.input);
  job_control_free(run.control);
  capture_fini(&run.streams[OUTPUT_STDOUT]);
  capture_fini(&run.streams[OUTPUT_STDERR]);
  capture_fini(&run.log);
  return run.runner;
}

int supervisor_main(void) {
  struct ipc *runner = ipc_to_runner();
  tree_setup();
  while (runner) {
    struct message spec = message_new();
    enum ipc_event event = IPC_QUIET;
    while (event == IPC_QUIET) event = message_receive(runner, &spec);
    if (event == IPC_DATA) {
      runner = run_spec(runner, &spec);
    } else {
      ipc_close(runner);
      runner = NULL;
    }
    message_fini(&spec);
  }
  return EXIT_SUCCESS;
}
