/* The methods that start a command. They turn a request into a spec for a supervisor. */
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/baseline/baselines.h"
#include "runner/commands/ceiling.h"
#include "runner/commands/commands.h"
#include "runner/commands/input.h"
#include "runner/commands/os/cgroup.h"
#include "runner/commands/process_limit.h"
#include "runner/confine/confinement.h"
#include "runner/confine/read_only.h"
#include "runner/jobs/store.h"
#include "runner/process/dispatcher.h"
#include "runner/process/environment.h"
#include "runner/process/os/shell.h"
#include "workspace/utf8.h"
#include "workspace/workspace.h"

enum {
  DEFAULT_OUTPUT_BYTES = 64 * 1024,
  MAX_OUTPUT_BYTES = 8 * 1024 * 1024,
  ONLY_REMOVES_TIMEOUT_MS = 30 * 1000,
  MAX_TITLE_BYTES = 1000, /* of a job's `command` */
};

static bool is_read_only(const struct request *request) {
  return json_bool(request->params, "readOnly", false);
}

/* In a sandbox that is over its quota. Such a command grows no file, and leaves no job. */
static bool only_removes(const struct request *request) {
  return json_bool(request->params, "onlyRemoves", false);
}

static void add_bounded_timeout(const struct request *request, cJSON *spec, uint64_t longest_ms) {
  uint64_t timeout_ms = json_uint(request->params, "timeoutMs", 0);
  if (timeout_ms == 0 || timeout_ms > longest_ms) timeout_ms = longest_ms;
  cJSON_AddNumberToObject(spec, "timeoutMs", (double)timeout_ms);
}

static bool add_read_only_limits(struct request *request, cJSON *spec) {
  const struct error *problem = &request->session->commands->read_only_problem;
  if (json_bool(spec, "background", false))
    return error_set(&request->error, FAIL_INVALID, "start a job: it cannot be read-only");
  if (problem->code) return error_copy(&request->error, problem);
  add_bounded_timeout(request, spec, READ_ONLY_TIMEOUT_MS);
  return true;
}

static bool add_limits(struct request *request, cJSON *spec) {
  uint64_t output_bytes = json_uint(request->params, "maxOutputBytes", DEFAULT_OUTPUT_BYTES);
  if (output_bytes > MAX_OUTPUT_BYTES)
    return error_set(&request->error, FAIL_LIMIT, "run the command: maxOutputBytes is over %d",
                     MAX_OUTPUT_BYTES);
  cJSON_AddNumberToObject(spec, "maxOutputBytes", (double)output_bytes);
  if (is_read_only(request)) return add_read_only_limits(request, spec);
  if (only_removes(request)) {
    cJSON_AddTrueToObject(spec, "onlyRemoves");
    add_bounded_timeout(request, spec, ONLY_REMOVES_TIMEOUT_MS);
    return true;
  }
  cJSON_AddNumberToObject(spec, "timeoutMs", (double)json_uint(request->params, "timeoutMs", 0));
  /* To a supervisor zero means never; to a caller it means at once. */
  if (cJSON_IsNumber(json_member(request->params, "promoteAfterMs"))) {
    uint64_t delay_ms = json_uint(request->params, "promoteAfterMs", 0);
    cJSON_AddNumberToObject(spec, "promoteAfterMs", delay_ms > 0 ? (double)delay_ms : 1);
  }
  return true;
}

static bool add_terminal(struct request *request, cJSON *spec) {
  const cJSON *size = json_member(request->params, "tty");
  if (!size) return true;
  if (!terminal_size_read(size).columns || !json_bool(spec, "background", false))
    return error_set(&request->error, FAIL_INVALID, "open a terminal: it needs a job and a size");
  cJSON_AddItemToObject(spec, "tty", cJSON_Duplicate(size, true));
  return true;
}

/* Adds what depends on the workspace: the folder, the environment and the confinement. */
static bool add_place(struct request *request, const struct boundary *boundary,
                      struct message *spec) {
  const struct commands *commands = request->session->commands;
  struct error *error = &request->error;
  const char *given = json_string(request->params, "cwd", NULL);
  char *cwd = given ? workspace_resolve_cwd(boundary, given, error) : string_copy(boundary->root);
  if (!cwd) return false;
  cJSON *env = cJSON_Duplicate(
      json_member(spec->fields, "tty") ? commands->terminal_env : commands->env, true);
  cJSON_AddItemToObject(spec->fields, "env", env);
  cJSON_AddStringToObject(spec->fields, "cwd", cwd);
  environment_set(env, "PWD", cwd);
  free(cwd);

  ceiling_apply(boundary, env, !is_read_only(request));
  if (is_read_only(request)) {
    if (!read_only_apply(request->session, boundary, spec, error)) return false;
  } else if (json_bool(request->params, "confine", false) &&
             !confinement_apply(commands->confinement, request, boundary, spec)) {
    return false;
  }
  return environment_merge(env, json_member(request->params, "env"), error);
}

static void add_job(const struct request *request, const char *script, cJSON *spec) {
  size_t length = strlen(script);
  bool clipped = length > MAX_TITLE_BYTES;
  if (clipped) length = utf8_start_of(script, MAX_TITLE_BYTES);
  char *title = string_format("%.*s%s", (int)length, script, clipped ? "…" : "");

  cJSON *job = cJSON_AddObjectToObject(spec, "job");
  cJSON_AddStringToObject(job, "store", request->session->job_store);
  cJSON_AddStringToObject(job, "conversation", request->conversation);
  cJSON *info = cJSON_AddObjectToObject(job, "info");
  cJSON_AddStringToObject(info, "command", title);
  cJSON_AddBoolToObject(info, "confined", json_bool(request->params, "confine", false));
  const cJSON *size = json_member(spec, "tty");
  if (size) cJSON_AddItemToObject(info, "tty", cJSON_Duplicate(size, true));
  free(title);
}

static bool build_spec(struct request *request, struct message *spec, struct temporary *input) {
  if (!add_limits(request, spec->fields) || !add_terminal(request, spec->fields)) return false;
  char *script = input_receive(request, spec, input);
  if (!script) return false;

  const struct session *session = request->session;
  struct boundary boundary = {0};
  bool built =
      workspace_enter(session->workspace, request->conversation, &boundary, &request->error) &&
      add_place(request, &boundary, spec);
  if (built) {
    shell_add_script(spec->fields, session->commands->shell, script);
    if (!is_read_only(request) && !only_removes(request)) add_job(request, script, spec->fields);
    if (json_bool(session->settings, "isolated", false))
      cJSON_AddTrueToObject(spec->fields, "maySudo");
    if (json_member(session->settings, "maxFileBytes"))
      cJSON_AddTrueToObject(spec->fields, "hasQuota");
  }
  boundary_fini(&boundary);
  free(script);
  return built;
}

static const char *job_id_in(const cJSON *reply) {
  return json_string(reply, "jobId", json_string(reply, "id", NULL));
}

/* A cancel that comes as the command turns into a job must end it too: nobody will learn its id. */
static bool settle_cancel(struct request *request, const cJSON *reply) {
  if (request_check(request)) return true;
  const char *id = job_id_in(reply);
  if (!id) return false;
  struct error ignored = {0};
  char *folder = job_store_find(request->session->job_store, request->conversation, id, &ignored);
  if (folder) job_kill(folder, &ignored);
  free(folder);
  return false;
}

static bool deliver(struct request *request, const struct message *outcome) {
  cJSON *reply = cJSON_GetObjectItemCaseSensitive(outcome->fields, "reply");
  if (!settle_cancel(request, reply)) return false;
  job_copy_members(request->reply, reply);
  return request_write(request, buffer_string(&outcome->body), outcome->body.length);
}

static bool dispatch(struct request *request, const struct message *spec, struct error *error) {
  struct message outcome = message_new();
  bool ran =
      dispatcher_run(request->session->commands->dispatcher, request, spec, &outcome, error) &&
      deliver(request, &outcome);
  message_fini(&outcome);
  return ran;
}

/* Returns whether a job was killed, which the command's output will then say. */
static bool make_room(const struct request *request, struct message *spec, bool refused) {
  char *id = process_limit_make_room(request->session, refused);
  if (!id) return false;
  cJSON_AddStringToObject(spec->fields, "killedJob", id);
  free(id);
  return true;
}

/* A fork bomb's shell exits with 0, but it complains or leaves a job. */
static bool ended_cleanly(const cJSON *reply) {
  return json_number(reply, "exitCode", -1) == 0 && !json_member(reply, "jobId") &&
         json_uint(json_member(reply, "stderr"), "head", 0) == 0;
}

/* A sandbox has limits. This makes room under them, and reports the one that was hit. */
static bool dispatch_in_sandbox(struct request *request, struct message *spec) {
  const struct cgroup *cgroup = request->session->commands->cgroup;
  bool made_room = make_room(request, spec, false);
  struct cgroup_events before = cgroup_read_events(cgroup);
  struct error error = {0};
  if (!dispatch(request, spec, &error)) {
    if (strcmp(error.reason, REASON_PROCESS_LIMIT) != 0 || !make_room(request, spec, true))
      return error_copy(&request->error, &error);
    if (!dispatch(request, spec, &request->error)) return false;
    made_room = true;
  }
  if (json_bool(spec->fields, "background", false)) return true;

  struct cgroup_events after = ended_cleanly(request->reply) ? before : cgroup_read_events(cgroup);
  if (after.memory_kills > before.memory_kills)
    cJSON_AddStringToObject(request->reply, "limitHit", "memory");
  else if (after.refused_forks > before.refused_forks || made_room)
    cJSON_AddStringToObject(request->reply, "limitHit", "processes");
  return true;
}

static bool dispatch_recorded(struct request *request, struct message *spec) {
  struct activity *activity = activity_begin(request, json_bool(request->params, "confine", false));
  bool ran = request_check(request) &&
             (request->session->commands->cgroup ? dispatch_in_sandbox(request, spec)
                                                 : dispatch(request, spec, &request->error));
  const cJSON *reply = request->reply;
  bool has_shell_ended = json_member(reply, "jobId") && !json_bool(reply, "promoted", false);
  if (ran && job_id_in(reply))
    activity_give_to_job(activity, request, job_id_in(reply), has_shell_ended);
  else
    activity_end(activity, request);
  return ran;
}

static bool run(struct request *request, bool background) {
  struct message spec = message_new();
  cJSON_AddBoolToObject(spec.fields, "background", background);
  struct temporary input = {0};
  bool ran = build_spec(request, &spec, &input) &&
             (is_read_only(request) ? dispatch(request, &spec, &request->error)
                                    : dispatch_recorded(request, &spec));
  input_clean_up(&spec, &input);
  read_only_clean_up(&spec);
  message_fini(&spec);
  return ran;
}

bool method_exec(struct request *request) {
  return run(request, false);
}

bool method_job_start(struct request *request) {
  return run(request, true);
}
