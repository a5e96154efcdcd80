#include "runner/confine/toolchains.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/disk/disk.h"
#include "runner/process/environment.h"
#include "runner/process/os/shell.h"
#include "workspace/path.h"

/* What programs need beside their own folder. The whole prefix is never opened, since it may hold
 * credentials, as ~/.cargo does. */
static const char *const beside_bin[] = {"bin",    "lib",  "lib64",   "libexec",    "include",
                                         "share",  "ssl",  "pkg",     "src",        "pyvenv.cfg",
                                         "go.env", "conf", "release", "conda-meta", NULL};
static const char *const beside_shims[] = {"shims",   "bin",     "libexec",  "plugins", "versions",
                                           "version", "pyenv.d", "installs", "rbenv.d", NULL};
/* ~/.local/share is where applications keep their data and keys. */
static const char *const in_dot_local[] = {"bin", "lib", NULL};

static const char *const *parts_of_toolchain(const char *folder) {
  if (path_ends_with(folder, "/.local/bin")) return in_dot_local;
  if (path_ends_with(folder, "/shims")) return beside_shims;
  return path_ends_with(folder, "/bin") || path_ends_with(folder, "/condabin") ? beside_bin : NULL;
}

static bool allow_toolchain(const struct opener *opener, const char *folder) {
  const char *const *parts = parts_of_toolchain(folder);
  if (!parts || !opener_allow(opener, folder)) return false;
  int prefix_length = (int)(strrchr(folder, '/') - folder);
  for (; *parts; parts++) {
    char *path = string_format("%.*s/%s", prefix_length, folder, *parts);
    opener_allow(opener, path);
    free(path);
  }
  return true;
}

/* The programs in ~/.cargo/bin only lead there, and would not find it from a private home. */
static void allow_rustup(const struct opener *opener, const cJSON *env, cJSON *changes) {
  char *usual = path_join(json_string(env, "HOME", ""), ".rustup");
  char *folder = opener_find(json_string(env, "RUSTUP_HOME", usual));
  if (folder && path_ends_with(folder, "rustup") && opener_allow(opener, folder))
    environment_set(changes, "RUSTUP_HOME", folder);
  free(folder);
  free(usual);
}

/* Python prefers the packages of `pip install --user` to the system's, whatever is on PATH. */
static void allow_user_packages(const struct opener *opener, const cJSON *env) {
  char *folder = path_join(json_string(env, "HOME", ""), ".local/lib");
  char *real = opener_find_and_watch(opener, folder);
  cJSON *names = real ? disk_list(real) : NULL, *name;
  cJSON_ArrayForEach (name, names) {
    char *path = path_join(real, name->valuestring);
    if (path_starts_any_case(name->valuestring, "python")) opener_allow(opener, path);
    free(path);
  }
  cJSON_Delete(names);
  free(real);
  free(folder);
}

static bool make_usable(const struct opener *opener, const char *folder) {
  char *real = opener_find(folder);
  bool usable = !real || !opener_is_hidden(opener, real) || allow_toolchain(opener, real);
  free(real);
  return usable;
}

void toolchains_allow(const struct opener *opener, const cJSON *env, cJSON *changes) {
  cJSON *folders = shell_split_path(json_string(env, "PATH", ""));
  for (cJSON *folder = folders->child, *next; folder; folder = next) {
    next = folder->next;
    if (!make_usable(opener, folder->valuestring))
      cJSON_Delete(cJSON_DetachItemViaPointer(folders, folder));
  }
  char *path = shell_join_path(folders);
  environment_set(changes, "PATH", path);
  free(path);
  cJSON_Delete(folders);
  allow_rustup(opener, env, changes);
  allow_user_packages(opener, env);
}
