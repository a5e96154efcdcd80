/* The addon's end of wire/frame.h: many calls over one transport. Nothing that the runner sends
 * is trusted; whatever breaks the rules ends this link and nothing else. */
#pragma once

#include "core/async/transport.h"
#include "core/json.h"
#include "link/call.h"

struct link;

/* A link is an op that runs until it is closed or lost, and it takes the transport. `on_stall` gets
 * the op's `owner` when a call has been sent and the runner does not even answer a ping. */
struct link *link_new(struct driver *, struct transport *, void (*on_stall)(void *), void *owner);
struct op *link_op(struct link *);
/* `on_open` gets the `owner` when the runner opens a stream. It returns a new call that has no
 * request, which is then its end of that stream, or NULL to refuse. Without it all are refused. */
void link_accept_streams(struct link *, struct call *(*on_open)(void *));

/* The link must not have finished. Calls past WIRE_MAX_CALLS wait their turn, and streams past
 * WIRE_MAX_STREAMS fail with LIMIT. */
void link_send(struct link *, struct call *);

/* Calls in flight fail with `cause`. If the link is lost instead, they fail with OUTCOME_UNKNOWN.
 */
void link_close(struct link *, const struct error *cause);
/* Ends the addon's streams with the reason `link.retired`, and closes the link once its calls and
 * the runner's streams have ended. */
void link_retire(struct link *);

/* A call that the addon makes for itself, with no input or output. On success the caller frees
 * `*reply`, an object. If the link ends first, the op fails with the link's own error. */
struct op *link_query(struct link *, const char *request, uint64_t timeout_ms, cJSON **reply);
