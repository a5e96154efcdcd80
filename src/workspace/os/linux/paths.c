/* Where Linux keeps secrets, and how it stores a name. */
#include "core/memory.h"
#include "workspace/os/folder.h"
#include "workspace/os/user.h"

const char *const user_private_prefixes[] = {".", NULL};

const struct system_rule system_rules[] = {
    {RULE_TREE, "/proc", NULL},
    {RULE_TREE, "/etc/ssh", NULL},
    {RULE_ENTRIES, "/etc", "shadow"},
    {RULE_ENTRIES, "/etc", "gshadow"},
    /* These cover users that come from a directory service, or are made later. */
    {RULE_HOMES, "/home", "."},
    {RULE_HOMES, "/Users", "."},
    {RULE_HOMES, "/var/services/homes", "."}, /* Synology */
    {RULE_HOMES, "/share/homes", "."},        /* QNAP */
    {RULE_TREE, NULL, NULL},
};

/* Linux cannot be asked. The boundary's own way of comparing covers disks that ignore case. */
char *folder_stored_name(handle folder, const char *name) {
  (void)folder;
  return string_copy(name);
}
