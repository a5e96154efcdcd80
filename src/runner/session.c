#include "runner/session.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/archive/methods.h"
#include "runner/baseline/baselines.h"
#include "runner/changes/methods.h"
#include "runner/commands/commands.h"
#include "runner/files/methods.h"
#include "runner/files/temporary.h"
#include "runner/generation.h"
#include "runner/jobs/attach.h"
#include "runner/jobs/changes.h"
#include "runner/jobs/methods.h"
#include "runner/jobs/wait.h"
#include "runner/platform.h"
#include "runner/proxy/proxy.h"
#include "runner/quota.h"
#include "runner/undo/recording.h"
#include "workspace/workspace.h"

static const struct {
  const char *name;
  method *run;
  enum tool_reach reach;
} methods[] = {
    {"check", method_check, REACH_NOTHING},
    {"disk", method_disk, REACH_NOTHING},
    {"resolve", method_resolve, REACH_NOTHING},
    {"stat", method_stat, REACH_NOTHING},
    {"list", method_list, REACH_NOTHING},
    {"read", method_read, REACH_NOTHING},
    {"write", method_write, REACH_CONTENTS},
    {"move", method_move, REACH_ENTRIES},
    {"remove", method_remove, REACH_ENTRIES},
    {"write.plan", method_write_plan, REACH_NOTHING},
    {"move.plan", method_move_plan, REACH_NOTHING},
    {"remove.plan", method_remove_plan, REACH_NOTHING},
    {"search", method_search, REACH_NOTHING},
    {"copy.plan", method_copy_plan, REACH_NOTHING},
    {"tree.measure", method_tree_measure, REACH_NOTHING},
    {"tree.read", method_tree_read, REACH_NOTHING},
    {"tree.write", method_tree_write, REACH_CONTENTS},
    {"exec", method_exec, REACH_NOTHING},
    {"programs", method_programs, REACH_NOTHING},
    {"job.start", method_job_start, REACH_NOTHING},
    {"job.list", method_job_list, REACH_NOTHING},
    {"job.output", method_job_output, REACH_NOTHING},
    {"job.kill", method_job_kill, REACH_NOTHING},
    {"job.release", method_job_release, REACH_NOTHING},
    {"job.killAll", method_job_kill_all, REACH_NOTHING},
    {"job.count", method_job_count, REACH_NOTHING},
    {"job.changes", method_job_changes, REACH_NOTHING},
    {"quota.apply", method_quota_apply, REACH_NOTHING},
    {"changes.list", method_changes_list, REACH_SETS},
    {"changes.show", method_changes_show, REACH_SETS},
    {"changes.read", method_changes_read, REACH_SETS},
    {"changes.undo", method_changes_undo, REACH_WORKSPACE},
    {"changes.release", method_changes_release, REACH_SETS},
};

static const struct {
  const char *name;
  const struct stream_type *type;
} stream_methods[] = {
    {"job.wait", &stream_job_wait},
    {"job.attach", &stream_job_attach},
    {"job.input", &stream_job_input},
};

static bool hello(struct session *session, struct request *request) {
  if (session->settings) return error_set(&request->error, FAIL_INVALID, "a second hello");
  session->settings = cJSON_Duplicate(request->params, true);
  if (!quota_begin(session, request->reply, &request->error)) return false;
  session->workspace = workspace_new(session->settings, session->program, &request->error);
  if (!session->workspace) return false;
  session->job_store = string_format("%s/jobs", workspace_state_folder(session->workspace));
  session->undo = undo_store_new(session->workspace, session->settings);
  session->commands = commands_new(session, &request->error);
  if (!session->commands) return false;
  unsigned proxy_port = (unsigned)json_uint(session->settings, "proxyPort", 0);
  if (proxy_port && !proxy_listen(session->streams, proxy_port, &request->error)) return false;
  temporaries_sweep(session);
  session->baselines = baselines_new(session, job_hooks);
  undo_store_start(session->undo);

  cJSON_AddStringToObject(request->reply, "os", PLATFORM_OS);
  cJSON_AddStringToObject(request->reply, "arch", PLATFORM_ARCH);
  workspace_describe(session->workspace, request->reply);
  disk_describe(session->workspace, request->reply);
  commands_describe(session->commands, request->reply);
  undo_store_describe(session->undo, request->reply);
  if (json_bool(session->settings, "mayRollBack", false)) {
    uint64_t generation = generation_advance(workspace_state_folder(session->workspace));
    cJSON_AddNumberToObject(request->reply, "generation", (double)generation);
  }
  return true;
}

/* Checks what all requests but `hello` have in common. */
static bool admit(struct session *session, struct request *request) {
  struct error *error = &request->error;
  if (!request->params) {
    return error_set(error, FAIL_INVALID, "the request holds text that is not Unicode");
  }
  if (!session->commands) return error_set(error, FAIL_INVALID, "no hello came first");
  request->session = session;
  request->conversation = json_string(request->params, "conversation", "");
  if (!conversation_is_key(request->conversation))
    return error_set(error, FAIL_INVALID, "the request names no conversation");
  quota_note(request);
  return record_check(json_member(request->params, "record"), error);
}

/* File methods can do without the state folder, so a full disk can still be cleared. */
static bool restore_state(struct request *request, const char *name) {
  struct error error = {0};
  if (workspace_restore_state(request->session->workspace, &error)) return true;
  bool needs_state = strcmp(name, "exec") == 0 || strchr(name, '.');
  return !needs_state || error_copy(&request->error, &error);
}

bool session_serve(struct session *session, struct request *request) {
  const char *name = json_string(request->params, "method", "");
  if (strcmp(name, "hello") == 0) return hello(session, request);
  if (!admit(session, request) || !restore_state(request, name)) return false;
  for (size_t i = 0; i < COUNT_OF(methods); i++) {
    if (strcmp(name, methods[i].name) == 0)
      return baselines_run_tool(request, methods[i].run, methods[i].reach);
  }
  return error_set(&request->error, FAIL_UNSUPPORTED, "the runner has no method %s", name);
}

const struct stream_type *session_find_stream(struct session *session, struct request *request) {
  const char *name = json_string(request->params, "method", "");
  if (!admit(session, request)) return NULL;
  for (size_t i = 0; i < COUNT_OF(stream_methods); i++) {
    if (strcmp(name, stream_methods[i].name) == 0) return stream_methods[i].type;
  }
  error_set(&request->error, FAIL_UNSUPPORTED, "the runner has no stream %s", name);
  return NULL;
}

void session_fini(struct session *session) {
  if (session->baselines && !baselines_stop(session->baselines)) return;
  if (session->undo && !undo_store_stop(session->undo)) return;
  if (session->baselines) baselines_free(session->baselines);
  if (session->commands) commands_free(session->commands);
  if (session->undo) undo_store_free(session->undo);
  if (session->workspace) workspace_free(session->workspace);
  free(session->job_store);
  cJSON_Delete(session->settings);
  *session = (struct session){0};
}
