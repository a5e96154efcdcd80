/* Appends one step to a change set. The changes of a step count as simultaneous: they come in any
 * order, and no two have the same old path or the same new one. So a move over a file is a move and
 * a removal. Recording never fails the work that it records; what cannot be held becomes a loss.
 * One thread uses a recording at a time. */
#pragma once

#include "core/error.h"
#include "core/json.h"
#include "runner/undo/change.h"
#include "runner/undo/store.h"

struct recording;

/* A request's `record` is a Recording (js/service/machine/change-sets.d.ts). It names the set that
 * gets the call's changes, and the reply's `changes` then sums up that call alone. This fails with
 * INVALID unless it is well formed or NULL. */
bool record_check(const cJSON *record, struct error *);

/* NULL if `record` is NULL or malformed, or undo is off. `root` is the conversation's workspace. It
 * copies its arguments, and does no I/O until the first change. */
struct recording *recording_begin(struct undo_store *, const char *conversation, const char *root,
                                  const cJSON *record);

/* Each of these two sets the change's `held` or its `loss`. Fill in both states first. */

/* Copies `before.entry.size` bytes from `offset` of an open file, by a reflink where it can. */
void recording_copy(struct recording *, struct change *, handle source, uint64_t offset);
/* Moves an entry into the set, such as the last hard link to a file that has vanished. One that has
 * other names, or lies on another file system, is copied instead. Returns whether it was moved. */
bool recording_take(struct recording *, struct change *, handle folder, const char *name);

/* Copies the change. Include each folder whose time changed: undo puts that back too, and nothing
 * counts it. Move a folder as its entries. Give `after` its digest or target where you can. */
void recording_add(struct recording *, const struct change *);

void recording_flag(struct recording *, enum step_flag);

/* Frees the recording, and adds `changes` to the object. Does nothing with a NULL recording. */
void recording_end(struct recording *, cJSON *reply);
