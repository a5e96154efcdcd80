#include "workspace/os/account.h"

/* Library has the keychains, and each browser's cookies. */
const char *const account_private_prefixes[] = {".", "Library", NULL};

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
