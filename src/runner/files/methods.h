/* The file methods, in the notation of runner/request.h. */
#pragma once

#include "runner/request.h"

/* Fails unless the workspace can be listed and written. */
method method_check;
/* -> disk: the `totalBytes` and `freeBytes` of the root's disk. */
method method_disk;
/* path, guardAutorun -> path, zone, autorun */
method method_resolve;
/* path, access -> stat: a FileStat, unless nothing is there. */
method method_stat;
/* path, offset, limit, foldersFirst, access -> total, and with foldersFirst also folders and files.
 * The output has an entry on each line, as JSON. */
method method_list;
/* path, offset, length, maxBytes, access. The output is the bytes; more than maxBytes fails. */
method method_read;
/* A SearchRequest, legacyEncoding, access -> stoppedBy, skipped, and on request totals and leftOut.
 * The output has a match or its context on each line, as JSON. */
method method_search;

/* These three also take `access`, `record` and `report`. With `report` they reply with Effects. */

/* path, exclusive, ifVersion. The input is the bytes. With `report`, the output is the beginning of
 * the old file. */
method method_write;
/* from, to, overwrite */
method method_move;
/* path, recursive */
method method_remove;

/* The parameters of the change -> Effects, or the failure that the change is sure to meet. Nothing
 * is changed, and access is judged as for reading. */
method method_write_plan, method_move_plan, method_remove_plan;

struct workspace;
/* Adds `disk`, unless the root is missing or its disk tells no size. */
void disk_describe(const struct workspace *, cJSON *reply);
