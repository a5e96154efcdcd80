/* One HTTP request, as an op. Any status is a success. Without a complete reply the op fails with
 * FAIL_UNREACHABLE and one of these reasons:
 *
 *   net.dns, net.refused, net.no-socket, net.socket-denied, net.proxy, net.bad-address
 *   net.untrusted (the server's certificate), net.tls (any other fault of TLS)
 *   net.timeout, net.lost, net.not-http
 *
 * or with FAIL_LIMIT and net.too-large. */
#pragma once

#include "net/client.h"
#include "net/head.h"

enum { HTTP_DEFAULT_MAX_BODY_BYTES = 1024 * 1024 };

struct http_request {
  const char *what; /* begins each error message: "create the sandbox" */
  const char *method;
  const char *url;
  const char *const *headers; /* "Name: value" without line breaks, up to a NULL; may be NULL */
  const void *body;
  size_t body_length;

  /* For the whole exchange, but it starts afresh with each call of `on_body`. 0 is no limit. */
  uint64_t timeout_ms;
  size_t max_body_bytes; /* for `body` of the reply; 0 is the default */
  /* Sending it twice does no harm, so it is sent again if a reused connection turns out dead. */
  bool repeatable;

  /* Optional. Gets the body of a 2xx reply as it comes, from the op's step and so outside curl. To
   * give up it sets an error, with which the op fails. The body of any other reply is collected. */
  void (*on_body)(void *listener, const char *bytes, size_t length, struct error *);
  void *listener;
};

/* All zeroes is an empty reply. */
struct http_reply {
  struct http_head head; /* `head.status`, and http_head_find() */
  struct buffer body;
  bool sent; /* after a failure too: the server may have got the request */
};

/* Copies the request. Empties `reply`, which must outlive the op, and fills it in. */
struct op *http_send(struct http_client *, const struct http_request *, struct http_reply *);

bool http_reply_is_success(const struct http_reply *);
/* Leaves it empty. */
void http_reply_fini(struct http_reply *);

/* Appends text as one path segment or query value, percent-encoded. */
void url_append_escaped(struct buffer *url, const char *text);
