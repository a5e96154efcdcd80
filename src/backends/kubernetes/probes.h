/* The pods that the proof of "no network" is made with. They have no claim, and run only the
 * loader, so no user and no program of the image has a say in what they report. */
#pragma once

#include "backends/backend.h"
#include "backends/kubernetes/identity.h"
#include "core/list.h"

/* The first two have the network label. The subject is labelled as a sandbox without network is. */
enum probe_role { PROBE_LISTENER, PROBE_CONTROL, PROBE_SUBJECT, PROBE_COUNT };

struct probes {
  struct provider *provider;
  struct object_name names[PROBE_COUNT];
  unsigned asked_for;    /* how many of them, in that order, may exist */
  char listener_uid[64]; /* empty until the first is known to exist */

  /* Private. */
  char id[17];
  struct list in_running;
  bool is_full_size;
};

/* Between these two, a sweep spares its pods. */
void probes_init(struct probes *, struct provider *);
void probes_fini(struct probes *);
/* Creates the next pod, and does not wait for it to start. The loader must have been published. */
struct op *probes_create_next(struct probes *);
/* Deletes them. It copies what it needs, and keeps the provider alive. `may_be_in_flight` says that
 * a create was cut short, so that its pod may yet appear. */
struct op *probes_remove(const struct probes *, bool may_be_in_flight);
/* Deletes the namespace's probe pods that a killed bot or a failed removal has left. */
struct op *probes_sweep(struct provider *);
