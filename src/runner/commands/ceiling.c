#include "runner/commands/ceiling.h"

#include <stdlib.h>

#include "runner/disk/disk.h"
#include "runner/process/environment.h"
#include "workspace/path.h"

/* No setting stops npm's search; only a package does. */
static const char empty_package[] = "{\n  \"private\": true\n}\n";

static bool has_entry(const char *folder, const char *name) {
  char *path = path_join(folder, name);
  bool exists = disk_exists(path);
  free(path);
  return exists;
}

static bool is_in_protected_package(const struct boundary *boundary, const char *folder) {
  if (path_depth(folder) == 0 || boundary_zone(boundary, folder) != ZONE_PROTECTED) return false;
  if (has_entry(folder, "package.json") || has_entry(folder, "node_modules")) return true;
  char *parent = path_parent(folder);
  bool found = is_in_protected_package(boundary, parent);
  free(parent);
  return found;
}

static void add_package(const char *folder) {
  char *path = path_join(folder, "package.json");
  disk_create(path, empty_package);
  free(path);
}

void ceiling_apply(const struct boundary *boundary, cJSON *env, bool may_write) {
  char *parent = path_parent(boundary->root);
  if (boundary_zone(boundary, parent) == ZONE_PROTECTED) {
    environment_set(env, "GIT_CEILING_DIRECTORIES", parent);
    if (may_write && !has_entry(boundary->root, "package.json") &&
        is_in_protected_package(boundary, parent)) {
      add_package(boundary->root);
      add_package(parent); /* for a command that empties the workspace and then installs */
    }
  }
  free(parent);
}
