/* The folder of one change set: its journal, and the contents that it holds. `sets` is the open
 * folder of all sets. Each int result is 0 or an errno value.
 *
 *   journal                         its time is the last change's, and its lock keeps the set
 *   <number>.kept, .deleted         an old file itself, a copy of one, or a pack of small copies
 *   <owner>-<group>-<mode>.set-id   empty; see set_vouch_for()
 *   undone, undone-partly           empty; they mark a set that was undone */
#pragma once

#include "runner/undo/change.h"

struct set {
  handle sets; /* borrowed */
  char *name;
  handle folder, journal;
};

bool set_id_is_valid(const char *id);
bool set_name_is_valid(const char *name);
/* Release it with free(). */
char *set_name(const char *id, const char *conversation);
/* The part of a set's name after its id. */
const char *set_conversation(const char *name);

enum set_use {
  SET_READ,   /* takes no lock */
  SET_APPEND, /* makes the set if need be, and shares it with other recordings */
  SET_OWN,    /* to undo or remove it */
};

/* EBUSY means that a lock is in the way. Call set_close() whatever the result. */
int set_open(struct set *, handle sets, const char *name, enum set_use);
void set_close(struct set *);

/* A larger copy has a file of its own. */
enum { MAX_PACKED_BYTES = 64 * 1024 };

enum { HELD_NAME_BYTES = 32 };
struct held_name {
  char text[HELD_NAME_BYTES];
};
struct held_name set_held_name(const struct held *);

/* A journal's word is not enough to give a file SET_ID_BITS. For such a file the set also has an
 * empty one with the same mode and owner, which only that owner or root can make. */
void set_vouch_for(const struct set *, const struct entry *);
bool set_vouches_for(const struct set *, const struct entry *);

/* Makes this the newest set. */
void set_touch(const struct set *);

enum undone { UNDONE_NONE, UNDONE_PARTLY, UNDONE_ALL };
enum undone set_undone(const struct set *);
void set_mark_undone(const struct set *, enum undone);

struct set_size {
  uint64_t kept, deleted; /* bytes of held contents; see `is_deleted` */
  uint64_t overhead;
  bool has_live_link; /* to a file that is about to be replaced, unless a kill came between */
};

static inline uint64_t set_total_bytes(struct set_size size) {
  return size.kept + size.deleted + size.overhead;
}

struct set_size set_measure(const struct set *);
/* For a set that is open with SET_OWN. */
void set_remove_live_links(const struct set *);

/* Removes a set unless it is in use, or whatever else has that name. */
int set_remove(handle sets, const char *name);
/* The same for one that is open with SET_OWN. It closes the set. */
int set_destroy(struct set *);
/* When the set last got a change, in microseconds since 1970; 0 without a journal. */
uint64_t set_time_us(handle sets, const char *name);
