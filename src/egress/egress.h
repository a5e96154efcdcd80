/* The bot's end of a sandbox's network: an HTTP proxy for the streams that a runner opens. It knows
 * no backend. It checks the name and port before any look-up, resolves the name once, and checks
 * each address as it dials it. An upstream proxy is asked for a tunnel to that address.
 *
 * A malformed request gets 400, a refusal 403, a limit 429, `GET https://` 501 and a failure 502,
 * each with its cause in the reason phrase. meter.c applies the limits. */
#pragma once

#include "link/link.h"

/* One machine's rules and connections. It has no rules at first. */
struct egress *egress_new(struct driver *);
/* Copies the rules, and ends the connections that they do not allow. With anything but an object it
 * ends them all, and accepts no more.
 *
 *   hosts, addresses   lists, as in egress/rules.h
 *   conversations      more hosts, by conversation
 *   proxy              the upstream one: `url`, and perhaps `authorities` and `bypass`
 *   limits             connections, machineConnections, perSecond, bytesPerHour, idleMs, waitMs */
void egress_configure(struct egress *, const cJSON *rules);
/* After its last meter. */
void egress_free(struct egress *);
/* Whether there is any host that this conversation may reach. */
bool egress_has_hosts(const struct egress *, const char *conversation);

struct egress_owner {
  struct op *op;            /* each connection holds it */
  const char *conversation; /* borrowed, and read anew each time */
  /* Takes an object with `outcome`, `host` and `port`, and perhaps `cause`, `address`, `dropped`.
   */
  void (*on_event)(struct op *, cJSON *event);
  /* Bytes have been relayed. */
  void (*on_flow)(struct op *);
};

/* What one sandbox has used, over all of its links. */
struct egress_meter *egress_meter_new(struct egress *, const struct egress_owner *);
/* When no connection holds the owner. NULL is ignored. */
void egress_meter_free(struct egress_meter *);

/* Starts serving a stream, and returns its end of it. NULL while there are no rules. */
struct call *egress_accept(struct egress_meter *);
