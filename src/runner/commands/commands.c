#include "runner/commands/commands.h"

#include <stdlib.h>

#include "core/memory.h"
#include "runner/commands/os/cgroup.h"
#include "runner/confine/confinement.h"
#include "runner/confine/read_only.h"
#include "runner/disk/disk.h"
#include "runner/process/environment.h"
#include "runner/process/expand.h"
#include "runner/process/os/shell.h"
#include "runner/process/query.h"
#include "workspace/escape.h"
#include "workspace/walk.h"
#include "workspace/workspace.h"

static void set_in_both(struct commands *commands, const char *name, const char *value) {
  environment_set(commands->env, name, value);
  environment_set(commands->terminal_env, name, value);
}

/* Without its file, the C library takes a zone's name for UTC. */
static void set_time_zone(struct commands *commands, const cJSON *zone) {
  if (!zone) return;
  const char *name = json_string(zone, "name", "");
  char *file = string_format("/usr/share/zoneinfo/%s", name);
  char *real = real_path_of(file, FOLLOW_LAST_LINK);
  set_in_both(commands, "TZ",
              *name && disk_exists(real) ? name : json_string(zone, "rule", "UTC0"));
  free(real);
  free(file);
}

/* Some programs read only the lower-case names, and some only the upper-case ones. */
static void set_proxy(struct commands *commands, uint64_t port) {
  static const char *const names[] = {"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"};
  static const char own_servers[] = "localhost,127.0.0.1,::1";
  if (!port) return;
  char *url = string_format("http://127.0.0.1:%u", (unsigned)port);
  for (size_t i = 0; i < COUNT_OF(names); i++) set_in_both(commands, names[i], url);
  free(url);
  set_in_both(commands, "no_proxy", own_servers);
  set_in_both(commands, "NO_PROXY", own_servers);
  set_in_both(commands, "NODE_USE_ENV_PROXY", "1");
}

static bool settle_environment(struct commands *commands, const struct session *session,
                               struct error *error) {
  cJSON *env = commands->env = shell_inherited_environment();
  if (!json_member(env, "HOME")) environment_set(env, "HOME", workspace_home(session->workspace));
  cJSON *terminal_env = commands->terminal_env = cJSON_Duplicate(env, true);
  environment_add_defaults(env, false);
  environment_add_defaults(terminal_env, true);
  if (json_bool(session->settings, "loginPath", false)) {
    char *path = query_login_path(commands->dispatcher, env);
    if (path) set_in_both(commands, "PATH", path);
    free(path);
  }
  set_time_zone(commands, json_member(session->settings, "timeZone"));
  set_proxy(commands, json_uint(session->settings, "proxyPort", 0));
  cJSON *added = expand_variables(json_member(session->settings, "env"), env);
  bool merged =
      environment_merge(env, added, error) && environment_merge(terminal_env, added, error);
  cJSON_Delete(added);
  return merged;
}

static bool settle_shell(struct commands *commands, const cJSON *settings, struct error *error) {
  const char *name = json_string(settings, "shell", "");
  commands->shell = shell_find(*name ? name : NULL, commands->env, error);
  if (!commands->shell) return false;
  /* Without it, bash looks the user up at every start. */
  if (!json_member(commands->env, "SHELL")) set_in_both(commands, "SHELL", commands->shell);
  return true;
}

struct commands *commands_new(const struct session *session, struct error *error) {
  struct commands *commands = memory_alloc(sizeof *commands);
  commands->dispatcher = dispatcher_new(session->program);
  if (!settle_environment(commands, session, error) ||
      !settle_shell(commands, session->settings, error)) {
    commands_free(commands);
    return NULL;
  }
  if (json_bool(session->settings, "isolated", false)) commands->cgroup = cgroup_open();
  commands->confinement = confinement_new(session, commands->dispatcher, commands->env);
  read_only_probe(session, commands->dispatcher, commands->env, &commands->read_only_problem);
  return commands;
}

void commands_free(struct commands *commands) {
  if (!commands) return;
  if (commands->confinement) confinement_free(commands->confinement);
  if (commands->cgroup) cgroup_close(commands->cgroup);
  dispatcher_free(commands->dispatcher);
  cJSON_Delete(commands->env);
  cJSON_Delete(commands->terminal_env);
  free(commands->shell);
  free(commands);
}

void commands_describe(struct commands *commands, cJSON *facts) {
  escape_add(facts, "shell", commands->shell);
  if (shell_code_page()) {
    cJSON_AddNumberToObject(facts, "codePage", shell_code_page());
    cJSON_AddNumberToObject(facts, "ansiCodePage", shell_ansi_code_page());
  }
  cJSON_AddBoolToObject(facts, "canReadOnly", !commands->read_only_problem.code);
  confinement_describe(commands->confinement, facts);
}
