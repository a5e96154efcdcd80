/* Where macOS keeps secrets, and how it stores a name. */
#include <limits.h>
#include <sys/attr.h>
#include <unistd.h>

#include "core/memory.h"
#include "workspace/os/folder.h"
#include "workspace/os/user.h"

/* Library has the keychains, and each browser's cookies. */
const char *const user_private_prefixes[] = {".", "Library", NULL};

const struct system_rule system_rules[] = {
    {RULE_TREE, "/etc/ssh", NULL},
    {RULE_ENTRIES, "/etc", "master.passwd"},
    {RULE_TREE, "/var/db/dslocal", NULL},
    {RULE_TREE, "/Library/Keychains", NULL},
    /* Each gives every file a second path, with no link on the way to show it. */
    {RULE_TREE, "/System/Volumes/Data", NULL},
    {RULE_TREE, "/.vol", NULL},
    {RULE_HOMES, "/Users", "."},
    {RULE_HOMES, "/Users", "Library"},
    {RULE_TREE, NULL, NULL},
};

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
