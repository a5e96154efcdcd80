/* HTTP/1 as a proxy reads it: a client's request, where its body ends, and the head of the reply.
 * It does no I/O. */
#pragma once

#include "core/buffer.h"
#include "egress/rules.h"

enum { MAX_HEAD_BYTES = 32 * 1024 };

/* The length of the head that these bytes begin with, or 0 if its empty line is not among the first
 * MAX_HEAD_BYTES. `*scanned` starts at 0, and spares the next call what this one has seen. */
size_t head_measure(const char *bytes, size_t length, size_t *scanned);

enum body_state {
  BODY_ENDED,
  BODY_INVALID,
  BODY_ENDLESS, /* a tunnel's */
  BODY_COUNTED,
  BODY_CHUNK_START,
  BODY_CHUNK_SIZE,
  BODY_CHUNK_EXTENSION,
  BODY_CHUNK_DATA,
  BODY_CHUNK_END,
  BODY_TRAILER_START,
  BODY_TRAILER,
};

struct body {
  enum body_state state;

  /* Private. */
  uint64_t left;
  bool is_after_return;
};

/* Returns how many of the bytes belong to the body. */
size_t body_feed(struct body *, const char *bytes, size_t length);

enum proxy_kind {
  PROXY_MALFORMED,
  PROXY_TUNNEL,      /* CONNECT host:port */
  PROXY_HTTP,        /* GET http://host/path */
  PROXY_PLAIN_HTTPS, /* GET https://host/path, which leaves TLS to the proxy */
};

struct proxy_request {
  enum proxy_kind kind;
  struct destination destination; /* always with a port; empty if the request is malformed */
  struct body body;
};

/* Reads a whole head. For PROXY_HTTP it appends the head that the server gets: that names the
 * checked host whatever the client's Host said, and asks to close after the reply. */
void proxy_request_parse(struct proxy_request *, const char *head, size_t length,
                         struct buffer *forwarded);

/* Appends a server's whole head. A final one then tells the client to close, so that its next
 * request comes on a new connection. Returns the status, or 0 and appends nothing. */
int reply_head_forward(const char *head, size_t length, struct buffer *forwarded);
