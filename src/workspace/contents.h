/* The part of the verdict on moving or removing a folder that depends on what is in it. */
#pragma once

#include "workspace/walk.h"

/* The zone for the entry at `place`, with all that is in it, if it lay at `real_path`. As
 * boundary_tree_zone(), but a folder that would hold a pattern's match is not inside either, nor is
 * one that is too large to tell or cannot be read. */
enum zone contents_zone(const struct boundary *, const struct place *, const char *real_path);
