/* The methods for change sets, in the notation of runner/request.h. Their shapes are in
 * js/service/machine/change-sets.d.ts. A path is relative in the workspace, and else absolute. */
#pragma once

#include "runner/request.h"

/* all, offset, limit -> total, heldBytes. The output has a ChangeSet on each line, newest first. */
method method_changes_list;
/* id, offset, limit -> total. The output has a Change on each line. */
method method_changes_show;
/* id, path, change, maxBytes, access -> isSame, and for each side that is a file, before or after
 * with `size` and `isSent`. The output is the old contents and then the new. */
method method_changes_read;
/* id, paths, record, access -> an UndoResult. It judges every path before it changes any. Where it
 * needs approval it names the gravest paths first, and a folder stands for all that is below it. */
method method_changes_undo;
/* id, or every: "conversation" or "machine" -> freedBytes */
method method_changes_release;
