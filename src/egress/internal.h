#pragma once

#include "egress/egress.h"
#include "egress/message.h"
#include "net/socket.h"

/* All but the machine's count are for one sandbox. */
struct egress_limits {
  uint64_t connections, machine_connections, per_second, bytes_per_hour;
  uint64_t idle_ms;
  uint64_t wait_ms; /* for a request's turn */
};

struct egress {
  struct driver *driver;
  cJSON *rules; /* or NULL */
  struct egress_limits limits;
  struct list streams;
  size_t connections;                   /* the streams that have been admitted */
  struct http_client *direct, *proxied; /* made on first use */

  struct address *own;
  size_t own_count;
  uint64_t own_expiry_ms; /* 0 while they are not known */
};

/* A token bucket, held as what has been spent, so that all zeroes is a full one. */
struct bucket {
  double spent;
  uint64_t at_ms;
};

/* Remembers the last destinations that were added. */
struct recent {
  char *keys[256];
  size_t next;
};

struct egress_meter {
  struct egress *egress;
  struct egress_owner owner;
  size_t connections;
  struct bucket opens, first_uses, reports;
  uint64_t hour_end_ms, bytes;
  struct recent used, reported;
  uint64_t dropped; /* reports, since the last event */
};

/* Why a connection was not made, or was ended. */
enum cause {
  CAUSE_NONE,
  CAUSE_REQUEST,
  CAUSE_PLAIN_HTTPS,
  CAUSE_HOST,
  CAUSE_ADDRESS,
  CAUSE_CONNECTIONS,
  CAUSE_RATE,
  CAUSE_BYTES,
  CAUSE_DNS, /* from here on nothing was refused: it failed */
  CAUSE_CONNECT,
  CAUSE_PROXY,
};

/* The bytes between a stream and its server. */
struct relay {
  struct call *call;
  struct socket *socket;   /* NULL once there is no more use for it */
  struct body body;        /* what the client sends past its end is dropped */
  struct buffer to_server; /* at most a head and one window */
  struct buffer reply;     /* what has come while `awaits_head` */
  size_t scanned;          /* of `reply` */
  bool awaits_head, has_ended_output;
};

OP_STATES(proxy_state, PROXY_READ, PROXY_QUEUE, PROXY_RESOLVE, PROXY_DIAL, PROXY_RELAY,
          PROXY_LINGER);

/* One stream of a runner, from its first byte to its close. */
struct proxy_stream {
  struct op op;
  struct list in_egress;
  struct egress_meter *meter;
  struct call call;
  enum proxy_state state;
  uint64_t until_ms; /* when this state has lasted too long */
  bool is_admitted;

  size_t scanned; /* of the request */
  struct proxy_request request;
  struct found_addresses found;
  size_t tried; /* of those */
  struct address address;
  struct relay relay;
};

/* egress.c */
bool egress_allows_host(const struct egress_meter *, const struct destination *);
bool egress_allows_address(struct egress *, const struct address *);
/* The client that dials this destination. With NULL, the one that has no proxy. */
struct http_client *egress_client(struct egress *, const struct destination *);

/* meter.c */
/* Takes one of the connections, unless a limit is in the way. meter_release() gives it back. */
enum cause meter_admit(struct egress_meter *, const struct destination *);
void meter_release(struct egress_meter *);
/* Returns false once the hour's bytes are spent. */
bool meter_count(struct egress_meter *, size_t bytes);
/* Tells the owner of a connection that was made, if it is the first there, or else of its cause.
 * `address` may be NULL. */
void meter_report(struct egress_meter *, const struct destination *, enum cause,
                  const struct address *);

/* relay.c */
enum relay_result { RELAY_OPEN, RELAY_SERVED, RELAY_BROKEN };
/* Moves what can be moved each way, adds it to `*moved`, and has the call's op woken for more. */
enum relay_result relay_step(struct relay *, size_t *moved);
/* Harmless when repeated. */
void relay_fini(struct relay *);

/* stream.c */
/* Ends it if the rules no longer allow it. */
void proxy_stream_review(struct proxy_stream *);
