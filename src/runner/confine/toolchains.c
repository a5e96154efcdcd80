#include "runner/confine/toolchains.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/process/environment.h"
#include "runner/process/os/shell.h"
#include "workspace/os/syntax.h"
#include "workspace/path.h"
#include "workspace/walk.h"

/* What programs need beside their own folder. The whole prefix is never opened, since it may hold
 * credentials, as ~/.cargo does. */
static const char *const beside_bin[] = {"bin",    "lib",  "lib64", "libexec", "include",
                                         "share",  "ssl",  "pkg",   "src",     "pyvenv.cfg",
                                         "go.env", "conf", NULL};
static const char *const beside_shims[] = {"shims",   "bin",     "libexec",  "plugins", "versions",
                                           "version", "pyenv.d", "installs", "rbenv.d", NULL};
/* ~/.local/share is where applications keep their data and keys. */
static const char *const in_dot_local[] = {"bin", "lib", NULL};

struct opener {
  struct ruleset *ruleset;
  struct boundary firm; /* without the rules for dot entries: what even a toolchain must respect */
};

/* The real path, or NULL if the path is relative or leads nowhere. */
static char *find_existing(const char *path) {
  if (syntax_anchor_length(path) == 0) return NULL;
  struct place place;
  place_find(&place, path, FOLLOW_LAST_LINK, NULL);
  char *real = place.problem ? NULL : string_copy(place.path);
  place_fini(&place);
  return real;
}

static bool allow(const struct opener *opener, const char *path) {
  if (boundary_zone(&opener->firm, path) == ZONE_PROTECTED ||
      boundary_holds_protected(&opener->firm, path))
    return false;
  ruleset_allow(opener->ruleset, path, GRANT_READ);
  return true;
}

static const char *const *parts_of_toolchain(const char *folder) {
  if (path_ends_with(folder, "/.local/bin")) return in_dot_local;
  if (path_ends_with(folder, "/shims")) return beside_shims;
  return path_ends_with(folder, "/bin") ? beside_bin : NULL;
}

static bool allow_toolchain(const struct opener *opener, const char *folder) {
  const char *const *parts = parts_of_toolchain(folder);
  if (!parts || !allow(opener, folder)) return false;
  int prefix_length = (int)(strrchr(folder, '/') - folder);
  for (; *parts; parts++) {
    char *path = string_format("%.*s/%s", prefix_length, folder, *parts);
    allow(opener, path);
    free(path);
  }
  return true;
}

/* The programs in ~/.cargo/bin find their toolchain through HOME, which is about to change. */
static void allow_rustup(const struct opener *opener, const cJSON *env, cJSON *changes) {
  char *usual = string_format("%s/.rustup", opener->firm.home);
  char *folder = find_existing(json_string(env, "RUSTUP_HOME", usual));
  if (folder && path_ends_with(folder, "rustup") && allow(opener, folder))
    environment_set(changes, "RUSTUP_HOME", folder);
  free(folder);
  free(usual);
}

static bool is_for_dot_entries(const struct rule *rule) {
  return rule->kind == RULE_ALIAS || (rule->prefix && strcmp(rule->prefix, ".") == 0);
}

static bool make_usable(const struct opener *opener, const struct boundary *boundary,
                        const char *folder) {
  char *real = find_existing(folder);
  bool usable =
      !real || boundary_zone(boundary, real) != ZONE_PROTECTED || allow_toolchain(opener, real);
  free(real);
  return usable;
}

void toolchains_allow(struct ruleset *ruleset, const struct boundary *boundary, const cJSON *env,
                      cJSON *changes) {
  struct rule *firm_rules = memory_alloc((boundary->rule_count + 1) * sizeof *firm_rules);
  struct opener opener = {.ruleset = ruleset, .firm = *boundary};
  opener.firm.rules = firm_rules;
  opener.firm.rule_count = 0;
  for (size_t i = 0; i < boundary->rule_count; i++)
    if (!is_for_dot_entries(&boundary->rules[i]))
      firm_rules[opener.firm.rule_count++] = boundary->rules[i];

  cJSON *folders = shell_split_path(json_string(env, "PATH", ""));
  for (cJSON *folder = folders->child, *next; folder; folder = next) {
    next = folder->next;
    if (!make_usable(&opener, boundary, folder->valuestring))
      cJSON_Delete(cJSON_DetachItemViaPointer(folders, folder));
  }
  char *path = shell_join_path(folders);
  environment_set(changes, "PATH", path);
  allow_rustup(&opener, env, changes);
  free(path);
  cJSON_Delete(folders);
  free(firm_rules);
}
