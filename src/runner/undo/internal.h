/* What the files behind recording.h and operations.h share. */
#pragma once

#include "core/buffer.h"
#include "runner/undo/operations.h"
#include "runner/undo/path_map.h"
#include "runner/undo/summary.h"

/* Small copies lie one after another in a file, since making a file for each is slow. */
struct pack {
  handle file;
  struct held end;
};

struct recording {
  struct undo_store *store;
  char *id, *name, *root, *undoes;
  cJSON *by;
  bool is_required;

  handle sets;
  struct set set;
  uint64_t device;  /* of the store */
  enum loss outage; /* why nothing more can be recorded */
  uint64_t last_id, step;
  struct pack packs[2]; /* by `is_deleted` */

  struct buffer lines; /* not yet in the journal */
  uint64_t journal_bytes, change_count;
  struct summary summary;
  struct path_map folder_times; /* for each folder that was touched, its `struct entry` before */
};

/* Opens the set on first use. If it returns false, `outage` says why. */
bool recording_open(struct recording *);
/* For a failure to write to the store. */
enum loss loss_of_problem(int problem);
/* For a step or a held file. Those of other recordings differ. */
uint64_t recording_next_id(struct recording *);

/* Writes `lines` to the journal. If it returns false, `outage` says why. */
bool recording_flush(struct recording *);
/* Puts a change in the journal before it is made. If that fails, the change gets a loss. */
void recording_announce(struct recording *, struct change *);
/* Counts an announced change, or takes it back. */
void recording_settle(struct recording *, const struct change *, bool was_made);
/* Records the times of the folders that were touched: those at or below `top`, or all for NULL. */
void recording_add_folder_times(struct recording *, const char *top);

/* Gives the change a `held` for an original, and counts it, or else a loss. */
bool hold_prepare(struct recording *, struct change *, bool is_deleted);
/* Takes back the change's `held`, and removes its file. */
void hold_cancel(struct recording *, struct change *);
/* Whether the entry itself can lie in the set. If it has other names, they would see that. */
bool hold_can_keep_original(const struct recording *, const struct entry *);
void hold_copy_of(struct recording *, struct change *, handle folder, const char *name,
                  bool is_deleted);

/* At the disk's floor it drops sets, and makes the recording hold nothing more. */
void give_way_if_full(struct recording *, handle on_disk);
int remove_and_record(struct recording *, struct located);
