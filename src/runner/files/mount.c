#include "runner/files/mount.h"

#include <stdlib.h>

#include "core/memory.h"
#include "workspace/path.h"

enum disk_kind disk_kind_of(const struct access *access) {
  if (!json_bool(access->request->session->settings, "isolated", false)) return DISK_SHARED;
  handle top = NO_HANDLE;
  struct entry own, here;
  bool is_own = !folder_open_anchor("/", &top) && !handle_stat(top, &own) &&
                !handle_stat(access->place.folder, &here) && own.device == here.device;
  handle_close(&top);
  return is_own ? DISK_SANDBOX : DISK_MOUNT;
}

void mount_give_to_owner(handle old_folder, handle folder, const char *name) {
  struct entry model, wanted;
  if (handle_stat(old_folder, &model) || model.owner == 0 || folder_stat(folder, name, &wanted) ||
      wanted.owner != 0)
    return;
  wanted.owner = model.owner;
  wanted.group = model.group;
  (void)file_set_rights(folder, name, &wanted, false); /* some disks have one owner for all */
}

void mount_give_parents_to_owner(handle old_folder, const struct place *place, size_t made) {
  char *path = string_copy(place->path);
  for (; made > 0 && path_ascend(path); made--) mount_give_to_owner(old_folder, NO_HANDLE, path);
  free(path);
}
