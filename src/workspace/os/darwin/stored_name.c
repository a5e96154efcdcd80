#include <limits.h>
#include <sys/attr.h>
#include <unistd.h>

#include "core/memory.h"
#include "workspace/os/folder.h"

/* APFS ignores case and Unicode normalisation, so many spellings reach one entry. */
char *folder_stored_name(handle folder, const char *name) {
  struct attrlist wanted = {.bitmapcount = ATTR_BIT_MAP_COUNT, .commonattr = ATTR_CMN_NAME};
  struct {
    uint32_t length;
    attrreference_t name;
    char bytes[NAME_MAX * 3 + 1];
  } answer;
  struct entry entry, parent;
  /* The top folder of a mounted disk answers with the disk's name, not with the entry's. */
  bool same_disk = !folder_stat(folder, name, &entry) && !handle_stat(folder, &parent) &&
                   entry.device == parent.device;
  if (!same_disk ||
      getattrlistat((int)folder, name, &wanted, &answer, sizeof answer, FSOPT_NOFOLLOW) < 0)
    return string_copy(name);
  return string_copy((const char *)&answer.name + answer.name.attr_dataoffset);
}
