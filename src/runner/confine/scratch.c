#include "runner/confine/scratch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/disk/disk.h"
#include "runner/disk/os/file.h"
#include "runner/os/system.h"
#include "runner/process/environment.h"
#include "workspace/os/user.h"
#include "workspace/path.h"
#include "workspace/walk.h"

enum { KEEP_UNUSED_SECONDS = 30 * 24 * 60 * 60 };

static const struct private_folder {
  const char *name, *variable, *below_home;
  bool is_mirrored;
} private_folders[] = {
    {"cache", "XDG_CACHE_HOME", ".cache", false},
    {"config", "XDG_CONFIG_HOME", ".config", true},
    {"data", "XDG_DATA_HOME", ".local/share", true},
    {"state", "XDG_STATE_HOME", ".local/state", true},
    {"npm", "NPM_CONFIG_CACHE", ".npm", false},
    {"cargo", "CARGO_HOME", ".cargo", false},
    {"go", "GOPATH", "go", false},
    {".m2", NULL, ".m2", false},
};

/* Programs that only work in a folder that they can write, and those whose settings are copied. A
 * name also stands for its variants, such as chromium-headless. */
static const char *const never_mirrored[] = {
    "chromium", "google-chrome", "pki", "libreoffice", "matplotlib", "configstore",
    "pnpm",     "virtualenv",    "go",  "pip",         "uv",
};

static const char *const shared_temp_folders[] = {"/tmp", "/var/tmp"};

static int64_t now_seconds(void) {
  return (int64_t)(clock_wall_ms() / 1000);
}

char *scratch_use(const char *state_folder, const char *conversation) {
  char *path = string_format("%s/scratch/%s", state_folder, conversation);
  struct place place;
  place_find(&place, path, KEEP_LAST_LINK, NULL);
  if (!place.problem)
    file_set_modified(place.folder, place.name, (struct file_time){.seconds = now_seconds()});
  place_fini(&place);
  return path;
}

/* Opens the account's folder of short names, which anyone could have made first. Returns its path
 * or NULL. */
static char *open_short_names(const char *temp_folder, handle *opened) {
  char *tag = user_tag();
  char *name = string_format("chatluna-scratch-%s", tag);
  struct place place;
  handle parent = NO_HANDLE;
  place_find(&place, temp_folder, FOLLOW_LAST_LINK, NULL);
  bool is_open = !place_open_folder(&place, &parent) && !folder_make_private(parent, name) &&
                 !folder_open(parent, name, opened);
  char *path = is_open ? path_join(temp_folder, name) : NULL;
  handle_close(&parent);
  place_fini(&place);
  free(name);
  free(tag);
  return path;
}

static void remove_dangling_links(const char *path, handle folder) {
  cJSON *names = disk_list(path), *name;
  cJSON_ArrayForEach (name, names) {
    char *target = NULL;
    if (!folder_read_link(folder, name->valuestring, &target) && !disk_exists(target))
      (void)file_remove(folder, name->valuestring);
    free(target);
  }
  cJSON_Delete(names);
}

void scratch_remove_unused(const char *state_folder) {
  char *all = path_join(state_folder, "scratch");
  cJSON *names = disk_list(all), *name;
  cJSON_ArrayForEach (name, names) {
    char *path = path_join(all, name->valuestring);
    struct place place;
    place_find(&place, path, KEEP_LAST_LINK, NULL);
    if (!place.problem && place.entry.modified.seconds + KEEP_UNUSED_SECONDS < now_seconds())
      disk_remove(path);
    place_fini(&place);
    free(path);
  }
  cJSON_Delete(names);
  free(all);

  char *short_names = NULL;
  handle folder = NO_HANDLE;
  for (size_t i = 0; !short_names && i < COUNT_OF(shared_temp_folders); i++)
    short_names = open_short_names(shared_temp_folders[i], &folder);
  if (short_names) remove_dangling_links(short_names, folder);
  handle_close(&folder);
  free(short_names);
}

/* FNV-1a. */
static uint64_t hash_of(const char *text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (; *text; text++) hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
  return hash;
}

static bool ensure_link(handle folder, const char *name, const char *target) {
  (void)file_make_link(folder, name, target); /* it is there from the second time on */
  char *found = NULL;
  bool leads_there = !folder_read_link(folder, name, &found) && strcmp(found, target) == 0;
  free(found);
  return leads_there;
}

/* A socket's path has at most 107 bytes, and programs make sockets up to 47 bytes below TMPDIR. So
 * the scratch folder gets a link in a temp folder. The files stay where they are protected. */
static char *make_short_name(const struct opener *opener, const char *scratch) {
  char *name = string_format("%016" PRIx64, hash_of(scratch)), *link = NULL;
  for (size_t i = 0; !link && i < COUNT_OF(shared_temp_folders); i++) {
    if (path_below(shared_temp_folders[i], opener->boundary->root)) continue;
    handle folder = NO_HANDLE;
    char *path = open_short_names(shared_temp_folders[i], &folder);
    if (path && ensure_link(folder, name, scratch)) link = path_join(path, name);
    handle_close(&folder);
    free(path);
  }
  free(name);
  if (link) ruleset_watch(opener->ruleset, link); /* temp folders get cleaned */
  return link ? link : string_copy(scratch);
}

/* The folder above is not granted, so a command cannot put a link in this one's place. */
static bool add_folder(const struct opener *opener, const char *scratch, const char *name,
                       struct error *error) {
  char *path = path_join(scratch, name);
  bool made = disk_make_folders(path, error);
  ruleset_allow(opener->ruleset, path, GRANT_WRITE);
  free(path);
  return made;
}

static char *original_of(const cJSON *env, const struct private_folder *folder) {
  const char *chosen = folder->variable ? json_string(env, folder->variable, "") : "";
  return *chosen ? string_copy(chosen)
                 : path_join(json_string(env, "HOME", ""), folder->below_home);
}

char *scratch_original(const cJSON *env, const char *name) {
  for (size_t i = 0; i < COUNT_OF(private_folders); i++)
    if (strcmp(private_folders[i].name, name) == 0) return original_of(env, &private_folders[i]);
  return string_copy(json_string(env, "HOME", ""));
}

void scratch_link(const char *scratch, const char *folder, const char *name, const char *target) {
  char *path = path_join(scratch, folder);
  struct place place;
  handle opened = NO_HANDLE;
  place_find(&place, path, KEEP_LAST_LINK, NULL);
  if (!place_open_folder(&place, &opened)) (void)file_make_link(opened, name, target);
  handle_close(&opened);
  place_fini(&place);
  free(path);
}

static bool is_never_mirrored(const char *name) {
  for (size_t i = 0; i < COUNT_OF(never_mirrored); i++) {
    size_t length = strlen(never_mirrored[i]);
    if (strncmp(name, never_mirrored[i], length) == 0 && (!name[length] || name[length] == '-'))
      return true;
  }
  return false;
}

/* A program whose settings are hidden must meet a refusal, and not go on as if it had none. */
static void mirror(const struct opener *opener, const char *original, const char *scratch,
                   const char *folder) {
  char *real = opener_find_and_watch(opener, original);
  cJSON *names = real ? disk_list(real) : NULL, *name;
  cJSON_ArrayForEach (name, names) {
    char *target = path_join(real, name->valuestring);
    if (!is_never_mirrored(name->valuestring))
      scratch_link(scratch, folder, name->valuestring, target);
    free(target);
  }
  cJSON_Delete(names);
  free(real);
}

static void set_below(cJSON *changes, const char *variable, const char *folder, const char *name) {
  char *path = path_join(folder, name);
  environment_set(changes, variable, path);
  free(path);
}

/* A program that is installed for the account must not land in a cache and pass for installed. */
static void keep_install_folders(const cJSON *env, cJSON *changes) {
  char *cargo = scratch_original(env, "cargo"), *go = scratch_original(env, "go");
  if (!json_member(env, "CARGO_INSTALL_ROOT"))
    environment_set(changes, "CARGO_INSTALL_ROOT", cargo);
  go[strcspn(go, ":")] = '\0';
  if (!json_member(env, "GOBIN")) set_below(changes, "GOBIN", go, "bin");
  free(cargo);
  free(go);
}

/* Java heeds neither HOME nor TMPDIR. The variables that every JVM reads make it print a line,
 * which would change what commands output, so only Maven's is set. */
static void redirect_maven(const char *short_name, const cJSON *env, cJSON *changes) {
  if (strpbrk(short_name, " \t")) return;
  char *options = string_format("-Duser.home=%s -Djava.io.tmpdir=%s/tmp %s", short_name, short_name,
                                json_string(env, "MAVEN_OPTS", ""));
  environment_set(changes, "MAVEN_OPTS", options);
  free(options);
}

bool scratch_furnish(const struct opener *opener, const char *scratch, const cJSON *env,
                     cJSON *changes, cJSON *redirects, struct error *error) {
  if (!add_folder(opener, scratch, "tmp", error) || !add_folder(opener, scratch, "home", error))
    return false;
  char *short_name = make_short_name(opener, scratch);
  set_below(changes, "TMPDIR", short_name, "tmp");
  for (size_t i = 0; i < COUNT_OF(private_folders); i++) {
    const struct private_folder *folder = &private_folders[i];
    char *original = original_of(env, folder);
    /* Without its folder, as on a full disk, a program is refused the account's own. */
    if (!path_below(original, opener->boundary->root) &&
        add_folder(opener, scratch, folder->name, &(struct error){0})) {
      /* Builds record these paths, so they get the name that never changes. */
      if (folder->variable) set_below(redirects, folder->variable, scratch, folder->name);
      if (folder->is_mirrored) mirror(opener, original, scratch, folder->name);
    }
    free(original);
  }
  keep_install_folders(env, redirects);
  redirect_maven(short_name, env, redirects);
  free(short_name);
  return true;
}
