/* An HTTP/1.1 client: libcurl's multi interface on the driver's loop. It keeps connections for
 * reuse, speaks only http and https, follows no redirect and takes no proxy from the environment.
 */
#pragma once

#include "core/async/op.h"

/* How to reach the servers and whom to trust. Any member may be NULL. */
struct http_route {
  const char *unix_socket; /* a path to connect to, whatever host a URL names */
  const char *named_pipe;  /* the same for Windows; elsewhere it too is a unix socket */
  const char *connect_to;  /* "host" or "host:port"; the certificate must still fit the URL */
  const char *proxy;       /* a URL, perhaps with a user name */
  const char *proxy_password;
  const char *authorities; /* PEM; there are no built-in ones */
  const char *certificate; /* PEM; the client's own, and its key */
  const char *key;
};

struct http_client;

/* Copies the route. The client holds the driver until its last reference is gone, and each request
 * and connection has one. */
struct http_client *http_client_new(struct driver *, const struct http_route *);
/* NULL is ignored. */
void http_client_release(struct http_client *);
