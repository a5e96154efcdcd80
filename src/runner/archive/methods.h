/* The two ends of a copy between targets, in the notation of runner/request.h. The bot passes the
 * archive (format.h) on without reading it, and the receiver does not trust the sender. Both leave
 * out protected paths, and the sender also mounts, special files and temporary files. */
#pragma once

#include "runner/request.h"

/* path, forWindows, access -> TreeContents: what `tree.read` would send. */
method method_tree_measure;
/* path, access -> leftOut, leftOutPaths. The output is an archive of the file or folder. */
method method_tree_read;
/* path, type, size, access -> Effects, as the plans of files/methods.h do. */
method method_copy_plan;
/* path, merge, keepsOutwardLinks, record, access -> Copied. The input is an archive, and the output
 * is one byte once `path` is allowed. That must be new, or with `merge` a folder whose entries are
 * replaced one by one. Files belong to the receiving user, and lose their set-ID bits. A link that
 * could lead out of the tree is left out, unless `keepsOutwardLinks` is set. */
method method_tree_write;
