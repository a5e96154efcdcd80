#include "workspace/os/account.h"

const char *const account_private_prefixes[] = {".", NULL};

const struct system_rule system_rules[] = {
    {RULE_TREE, "/proc", NULL},
    {RULE_TREE, "/etc/ssh", NULL},
    {RULE_ENTRIES, "/etc", "shadow"},
    {RULE_ENTRIES, "/etc", "gshadow"},
    /* These cover accounts that come from a directory service, or are made later. */
    {RULE_HOMES, "/home", "."},
    {RULE_HOMES, "/Users", "."},
    {RULE_HOMES, "/var/services/homes", "."}, /* Synology */
    {RULE_HOMES, "/share/homes", "."},        /* QNAP */
    {RULE_TREE, NULL, NULL},
};
