/* A backend has two duties: a target's lifecycle, and a byte stream to a runner on it. When to do
 * what is decided in src/target/. */
#pragma once

#include "backends/runner_image.h"
#include "core/async/op.h"
#include "core/async/transport.h"
#include "core/json.h"

/* One version of a machine's settings, with what its backend keeps for them. An edit makes a new
 * provider. The caller keeps it alive for each op; a transport that needs it takes a reference. */
struct provider {
  const struct backend *backend;
  struct driver *driver;
  const struct runner_images *runners;
  cJSON *settings;    /* from js/service/kinds/, validated and with defaults filled in */
  char *installation; /* the labels of a sandbox, of a-z and 0-9 */
  char *machine;
  void *state; /* the backend's own; NULL at first */

  /* Private. */
  unsigned references;
  void (*on_event)(void *listener, cJSON *event);
  void *listener;
};

/* Takes `settings`, and copies the labels. */
struct provider *provider_new(const struct backend *, struct driver *, const struct runner_images *,
                              cJSON *settings, const char *installation, const char *machine);
/* The listener takes each event. NULL drops them. */
void provider_listen(struct provider *, void (*on_event)(void *, cJSON *), void *listener);
struct provider *provider_retain(struct provider *);
void provider_release(struct provider *);

/* These reach JS later, so they are safe in any callback. */
/* A step has begun; the locales name it under `steps`. `detail` may be NULL. */
void provider_report_step(struct provider *, const char *step, const char *detail);
void provider_report_progress(struct provider *, const char *step, uint64_t done, uint64_t total);
/* Something works in a lesser way, such as a limit that the kernel lacks. */
void provider_report_warning(struct provider *, const char *reason, const char *message);
/* The key that a server showed, before it is compared with the pinned one. */
void provider_report_host_key(struct provider *, const char *fingerprint);
/* The key of a machine on the way to this one, which has accepted the login. `place` comes from the
 * settings, and tells where that machine was when they were made. */
void provider_report_hop_key(struct provider *, const char *name, const char *place,
                             const char *fingerprint);

enum sandbox_state { SANDBOX_NONE, SANDBOX_RUNNING, SANDBOX_PAUSED, SANDBOX_STOPPED };

enum { SANDBOX_ID_BYTES = 129, CONVERSATION_KEY_BYTES = 177, SANDBOX_STAMP_BYTES = 321 };

/* Begins the key of a sandbox that has no conversation yet. No conversation's key has a dot. */
#define SPARE_KEY_PREFIX "spare."

struct sandbox {
  char conversation[CONVERSATION_KEY_BYTES]; /* its key and third label; a-z, 0-9, "-_." */
  char stamp[SANDBOX_STAMP_BYTES];           /* its fourth: which settings made it; a-z, 0-9 */
  char id[SANDBOX_ID_BYTES];                 /* empty while there is none */
  enum sandbox_state state;                  /* as last known; the service may disagree */
  cJSON *access; /* the backend's notes, such as a token; not stored, and freed by the owner */
  unsigned active_callers; /* calls in progress that count as use; a backend only reads it */
  bool has_restarted;      /* a `resume` kept only its volume; the owner clears this */
};

struct sandbox_list {
  struct sandbox *items;
  size_t count;
};

/* Appends a zeroed item, or returns NULL when the list has more than any machine may have. */
struct sandbox *sandbox_list_add(struct sandbox_list *);
void sandbox_list_fini(struct sandbox_list *);

/* Every op-returning slot only builds the op, and any failure arrives through it. The arguments
 * outlive the op. Each op sets its own deadline. At most one runs at a time for a sandbox. Only
 * teardown cancels one that changes a sandbox, and the caller sets `state` when it succeeds. */
struct backend {
  const char *name;
  bool isolated; /* a sandbox for each conversation, rather than one shared target */

  /* Optional. Lets go of `state`, when the last reference is gone. */
  void (*release)(struct provider *);

  /* Starts `runner serve` on the target, and on success alone sets `*transport`. For a shared
   * machine `sandbox` is NULL and this also connects; otherwise `resume` has just succeeded. */
  struct op *(*attach)(struct provider *, struct sandbox *, struct transport **transport);

  /* The rest is for isolated backends. FAIL_NOT_FOUND with the reason SANDBOX_GONE says for certain
   * that the sandbox no longer exists. */

  /* Optional. Gets what `create` will need, such as an image. */
  struct op *(*prepare)(struct provider *);
  /* Optional. Shows that the service isolates sandboxes as the settings say. No sandbox is used
   * without a recent pass, and an edit or a detach cancels it. A failure with `*is_refuted` found
   * that it does not, which voids an earlier pass and stops the sandboxes; any other could not
   * tell. */
  struct op *(*verify)(struct provider *, bool *is_refuted);
  /* Finds every sandbox with this installation's and machine's labels. */
  struct op *(*list)(struct provider *, struct sandbox_list *);
  /* Sets `id` the moment that the sandbox exists, or adopts one that has the same labels, with its
   * `stamp`, and then sets `*adopted`. If the first open fails later, the caller destroys a sandbox
   * that was not adopted. */
  struct op *(*create)(struct provider *, struct sandbox *, bool *adopted);
  /* Optional; a kind that has it can have spares. Gives a running sandbox that was made with a
   * spare's key to a conversation, so that `list` and `create` find it by that one's key from now
   * on. Its transports stay open. Fails if the conversation has a sandbox; after any failure the
   * caller destroys this one. */
  struct op *(*bind)(struct provider *, struct sandbox *, const char *conversation);
  /* Makes it run, from whatever state it is in. Follows `create` too. A failure may leave it in
   * another state, and then sets `state`. */
  struct op *(*resume)(struct provider *, struct sandbox *);
  /* These succeed if it is so already, or in a deeper sleep. Files survive. */
  struct op *(*pause)(struct provider *, struct sandbox *);
  /* Optional; where present, a paused sandbox still takes up memory. */
  struct op *(*stop)(struct provider *, struct sandbox *);
  /* Succeeds if it is gone already. */
  struct op *(*destroy)(struct provider *, struct sandbox *);
  /* Optional. Called every `renewMs` of the settings while the sandbox runs, so that the service
   * keeps it. Sets `state` if it finds the sandbox paused. */
  struct op *(*renew)(struct provider *, struct sandbox *);
  /* Optional. What the sandbox with this id stores, by the service's count and not by its own. It
   * changes nothing, and may run beside any other op. The reason SANDBOX_UNMEASURABLE says that the
   * sandbox's own files prevent it, and sandbox.suspended that it would have to run. */
  struct op *(*measure)(struct provider *, const char *id, uint64_t *bytes);
};

#define SANDBOX_GONE "sandbox.gone"
#define SANDBOX_UNMEASURABLE "sandbox.unmeasurable"

/* For names that must differ from those of other processes. It is no secret. */
uint64_t random_number(void);

/* NULL for an unknown name. */
const struct backend *backend_find(const char *name);
