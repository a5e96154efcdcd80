#include "runner/confine/settings.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/confine/redact.h"
#include "runner/confine/scratch.h"
#include "runner/disk/disk.h"
#include "runner/process/environment.h"
#include "workspace/path.h"
#include "workspace/walk.h"

enum { MAX_FILE_BYTES = 256 * 1024, MAX_INCLUDES = 32 };

/* `folder` is a private folder's name, or "" for the home. */
struct location {
  const char *folder, *name;
};

static const struct program {
  enum settings_format format;
  /* Some programs find the account's file whatever we set: git before 2.32, libgit2, Yarn, conda,
   * and cargo in a workspace below the home. It is opened if the copy would lack nothing. */
  bool is_needed_in_place;
  struct location files[2]; /* the later one wins */
  const char *copy;         /* its path below settings/ */
  const char *variable;     /* which names the file to read */
  struct location link;     /* or where a link leads to the first part of `copy` */
} programs[] = {
    {FORMAT_GIT,
     true,
     {{"config", "git/config"}, {"", ".gitconfig"}},
     "gitconfig",
     .variable = "GIT_CONFIG_GLOBAL"},
    {FORMAT_PIP,
     false,
     {{"", ".pip/pip.conf"}, {"config", "pip/pip.conf"}},
     "pip/pip.conf",
     .link = {"config", "pip"}},
    {FORMAT_NPM, true, {{"", ".npmrc"}}, "npmrc", .variable = "NPM_CONFIG_USERCONFIG"},
    {FORMAT_NPM, true, .files = {{"", ".yarnrc"}}},
    {FORMAT_CARGO,
     true,
     {{"cargo", "config.toml"}},
     "cargo.toml",
     .link = {"cargo", "config.toml"}},
    {FORMAT_CARGO, true, {{"cargo", "config"}}, "cargo", .link = {"cargo", "config"}},
    {FORMAT_GO, false, {{"config", "go/env"}}, "go.env", .variable = "GOENV"},
    {FORMAT_CONDA, true, .files = {{"", ".condarc"}}},
    {FORMAT_UV, false, {{"config", "uv/uv.toml"}}, "uv/uv.toml", .link = {"config", "uv"}},
    {FORMAT_MAVEN, false, {{".m2", "settings.xml"}}, "maven.xml", .link = {".m2", "settings.xml"}},
};

/* These hold no secrets. */
static const struct location opened_whole[] = {
    {"config", "git/ignore"}, {"config", "git/attributes"},
    {"config", "fontconfig"}, {"data", "fonts"},
    {"", ".fonts"},           {"", ".fonts.conf"},
};

struct copier {
  const struct opener *opener;
  const cJSON *env;
  char *folder;
  unsigned includes;
};

static char *locate(const cJSON *env, struct location location) {
  char *folder = scratch_original(env, location.folder);
  char *path = path_join(folder, location.name);
  free(folder);
  return path;
}

/* A link on the way may be a command's, so the name at its end must fit too. */
static void open_whole(const struct opener *opener, const char *path) {
  char *real = opener_find_and_watch(opener, path);
  const char *name = real ? strrchr(real, '/') : NULL;
  if (name && (path_ends_with(path, name) || redact_matches("ignore|exclude|attrib|font", name)))
    opener_allow(opener, real);
  free(real);
}

/* Returns its path, or NULL if it cannot be written. */
static char *write_copy(const struct copier *copier, const char *name, enum settings_format format,
                        const cJSON *entries) {
  char *path = path_join(copier->folder, name), *text = redact_write(format, entries);
  struct buffer contents = {0};
  disk_read(path, &contents);
  bool is_written = disk_exists(path) && strcmp(buffer_string(&contents), text) == 0;
  if (!is_written) {
    char *parent = path_parent(path), *draft = string_format("%s.new", path);
    disk_make_folders(parent, &(struct error){0});
    disk_remove(draft); /* of a runner that was killed */
    buffer_truncate(&contents, 0);
    buffer_append_string(&contents, text);
    handle file = disk_replace(path, &contents);
    is_written = file != NO_HANDLE;
    handle_close(&file);
    free(draft);
    free(parent);
  }
  buffer_fini(&contents);
  free(text);
  if (is_written) return path;
  free(path);
  return NULL;
}

static bool read_settings(struct copier *, enum settings_format, const char *path, bool may_open,
                          cJSON *entries);

static bool has_key(const char *text, const char *key) {
  if (!path_starts_any_case(text, key)) return false;
  const char *rest = text + strlen(key);
  return rest[strspn(rest, " \t")] == '=';
}

/* The path that an entry of git's has as its value. */
static char *path_in(const struct copier *copier, const char *text, const char *file) {
  struct buffer value = {0};
  const char *at = strchr(text, '=') + 1;
  for (at += strspn(at, " \t"); *at; at++)
    if (*at != '"') buffer_append(&value, at, 1);
  char *folder = path_parent(file);
  char *path = path_expand(buffer_string(&value), folder, json_string(copier->env, "HOME", ""));
  free(folder);
  buffer_fini(&value);
  return path;
}

/* Leads the entry to a copy of a hidden file, and otherwise to the file by its full path. That is
 * read all the same, since it may name a hidden ignore list. */
static void follow_include(struct copier *copier, cJSON *entry, const char *path) {
  char *real = opener_find_and_watch(copier->opener, path), *copy = NULL;
  if (real && copier->includes < MAX_INCLUDES) {
    char *name = string_format("gitconfig.%u", ++copier->includes);
    cJSON *entries = cJSON_CreateArray();
    bool is_hidden = opener_is_hidden(copier->opener, real);
    if (read_settings(copier, FORMAT_GIT, path, is_hidden, entries) && is_hidden)
      copy = write_copy(copier, name, FORMAT_GIT, entries);
    cJSON_Delete(entries);
    free(name);
  }
  char *text = string_format("path = \"%s\"", copy ? copy : path);
  cJSON_ReplaceItemInObjectCaseSensitive(entry, "text", cJSON_CreateString(text));
  free(text);
  free(copy);
  free(real);
}

/* `file` must be one that no command can write, since it names what gets opened. */
static void follow_git_paths(struct copier *copier, cJSON *entry, const char *file) {
  for (; entry; entry = entry->next) {
    const char *text = json_string(entry, "text", "");
    bool is_include =
        path_starts_any_case(json_string(entry, "section", ""), "include") && has_key(text, "path");
    if (!is_include && !has_key(text, "excludesFile") && !has_key(text, "attributesFile")) continue;
    char *path = path_in(copier, text, file);
    if (is_include)
      follow_include(copier, entry, path);
    else
      open_whole(copier->opener, path);
    free(path);
  }
}

/* Adds a file's entries. Returns false if it is missing, or protected by more than its dot. */
static bool read_settings(struct copier *copier, enum settings_format format, const char *path,
                          bool may_open, cJSON *entries) {
  const struct opener *opener = copier->opener;
  char *real = opener_find_and_watch(opener, path);
  struct entry status;
  bool is_usable = real && opener_may_allow(opener, real) &&
                   !folder_stat(NO_HANDLE, real, &status) && status.type == ENTRY_FILE &&
                   status.size <= MAX_FILE_BYTES;
  if (is_usable) {
    struct buffer text = {0};
    disk_read(real, &text);
    int first = cJSON_GetArraySize(entries);
    bool is_whole = redact_read(format, buffer_string(&text), entries) &&
                    strlen(buffer_string(&text)) == text.length;
    if (is_whole && may_open) opener_allow(opener, real);
    bool may_be_forged = path_below(real, opener->boundary->root) || path_below(real, "/dev");
    if (format == FORMAT_GIT && !may_be_forged)
      follow_git_paths(copier, cJSON_GetArrayItem(entries, first), path);
    buffer_fini(&text);
  }
  free(real);
  return is_usable;
}

static void link_copy(const struct copier *copier, const struct program *program,
                      const char *scratch) {
  int length = (int)strcspn(program->copy, "/");
  char *target = string_format("%s/%.*s", copier->folder, length, program->copy);
  scratch_link(scratch, program->link.folder, program->link.name, target);
  free(target);
}

static void carry_over(struct copier *copier, const struct program *program, const char *scratch,
                       cJSON *changes) {
  /* npm takes its variables in any case. */
  const char *chosen = cJSON_GetStringValue(cJSON_GetObjectItem(copier->env, program->variable));
  char *real = chosen ? opener_find(chosen) : NULL;
  bool is_out_of_our_hands = chosen && (!real || !opener_is_hidden(copier->opener, real));
  free(real);
  if (is_out_of_our_hands) return;

  cJSON *entries = cJSON_CreateArray();
  bool exists = false;
  for (size_t i = 0; i < (chosen ? 1 : COUNT_OF(program->files)) && program->files[i].name; i++) {
    char *path = chosen ? string_copy(chosen) : locate(copier->env, program->files[i]);
    read_settings(copier, program->format, path, program->is_needed_in_place, entries);
    exists |= disk_exists(path);
    free(path);
  }
  /* Without a copy, pip would save a change in the private folder and call it done. */
  char *earlier = program->copy ? path_join(copier->folder, program->copy) : NULL;
  bool needs_copy = earlier && (exists || program->format == FORMAT_PIP || disk_exists(earlier));
  char *copy = needs_copy ? write_copy(copier, program->copy, program->format, entries) : NULL;
  if (copy && program->variable) environment_set(changes, program->variable, copy);
  if (copy && program->link.name) link_copy(copier, program, scratch);
  free(copy);
  free(earlier);
  cJSON_Delete(entries);
}

/* It has a private folder for its font list. Its settings choose the font, as for Chinese. */
static void open_matplotlib(const struct opener *opener, const cJSON *env, cJSON *changes) {
  char *path = locate(env, (struct location){"config", "matplotlib/matplotlibrc"});
  open_whole(opener, path);
  if (disk_exists(path) && !json_member(env, "MATPLOTLIBRC"))
    environment_set(changes, "MATPLOTLIBRC", path);
  free(path);
}

void settings_carry_over(const struct opener *opener, const char *scratch, const cJSON *env,
                         cJSON *changes) {
  struct copier copier = {.opener = opener, .env = env, .folder = path_join(scratch, "settings")};
  for (size_t i = 0; i < COUNT_OF(programs); i++)
    carry_over(&copier, &programs[i], scratch, changes);
  ruleset_allow(opener->ruleset, copier.folder, GRANT_READ);
  free(copier.folder);
  for (size_t i = 0; i < COUNT_OF(opened_whole); i++) {
    char *path = locate(env, opened_whole[i]);
    open_whole(opener, path);
    free(path);
  }
  open_matplotlib(opener, env, changes);
}
