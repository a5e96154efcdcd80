/* The file methods of docs/protocol.md. */
#pragma once

#include "runner/request.h"

method method_check, method_resolve, method_stat, method_list, method_read, method_write,
    method_move, method_remove, method_search, method_write_plan, method_move_plan,
    method_remove_plan;
method method_disk;

struct workspace;
/* Adds `disk`, unless the root is missing or its disk tells no size. */
void disk_describe(const struct workspace *, cJSON *reply);
