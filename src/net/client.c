#include "net/client.h"

#include <openssl/crypto.h>
#include <stdlib.h>

#include "core/memory.h"
#include "net/internal.h"
#include "net/transfer.h"

enum { MAX_IDLE_CONNECTIONS = 64 };

/* A socket that curl wants to hear about. */
struct watch {
  uv_poll_t poll;
  struct http_client *client;
  struct driver *driver; /* the client may be gone when the handle has closed */
  struct list in_client;
  curl_socket_t socket;
};

static void set_up_library(void) {
  /* A pool thread may be inside OpenSSL when the process exits, so it must not clean up then. */
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
  if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) abort(); /* out of memory */
}

static void act(struct http_client *client, curl_socket_t socket, int events) {
  int count = 0;
  curl_multi_socket_action(client->multi, socket, events, &count);
  for (CURLMsg *message; (message = curl_multi_info_read(client->multi, &count));) {
    if (message->msg == CURLMSG_DONE) transfer_on_done(message->easy_handle, message->data.result);
  }
}

static void on_poll(uv_poll_t *poll, int status, int events) {
  struct watch *watch = poll->data;
  /* After an error libuv polls no more, so curl must try both directions and find the cause. */
  if (status < 0) events = UV_READABLE | UV_WRITABLE;
  int in = events & UV_READABLE ? CURL_CSELECT_IN : 0;
  int out = events & UV_WRITABLE ? CURL_CSELECT_OUT : 0;
  act(watch->client, watch->socket, in | out);
}

static void on_watch_closed(uv_handle_t *handle) {
  struct watch *watch = handle->data;
  struct driver *driver = watch->driver;
  free(watch);
  driver_release(driver);
}

static void watch_close(struct watch *watch) {
  list_remove(&watch->in_client);
  uv_close((uv_handle_t *)&watch->poll, on_watch_closed);
}

static struct watch *watch_new(struct http_client *client, curl_socket_t socket) {
  struct watch *watch = memory_alloc(sizeof *watch);
  if (uv_poll_init_socket(client->driver->loop, &watch->poll, socket) < 0) {
    free(watch);
    return NULL;
  }
  watch->poll.data = watch;
  watch->client = client;
  watch->driver = client->driver;
  watch->socket = socket;
  list_append(&client->watches, &watch->in_client);
  driver_hold(client->driver);
  curl_multi_assign(client->multi, socket, watch);
  return watch;
}

static int on_socket(CURL *easy, curl_socket_t socket, int interest, void *client, void *assigned) {
  (void)easy;
  struct watch *watch = assigned;
  if (interest == CURL_POLL_REMOVE) {
    if (watch) watch_close(watch);
    return 0;
  }
  if (!watch) watch = watch_new(client, socket);
  /* Reporting a failure would abort every transfer. This way only one runs into its deadline. */
  if (!watch) return 0;
  int in = interest & CURL_POLL_IN ? UV_READABLE : 0;
  int out = interest & CURL_POLL_OUT ? UV_WRITABLE : 0;
  uv_poll_start(&watch->poll, in | out, on_poll);
  return 0;
}

static void on_timer(uv_timer_t *timer) {
  act(timer->data, CURL_SOCKET_TIMEOUT, 0);
}

static int on_timeout_changed(CURLM *multi, long timeout_ms, void *data) {
  (void)multi;
  struct http_client *client = data;
  if (timeout_ms < 0) {
    uv_timer_stop(&client->timer);
  } else {
    uv_timer_start(&client->timer, on_timer, (uint64_t)timeout_ms, 0);
  }
  return 0;
}

static CURLM *multi_new(struct http_client *client) {
  CURLM *multi = curl_multi_init();
  if (!multi) return NULL;
  curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, on_socket);
  curl_multi_setopt(multi, CURLMOPT_SOCKETDATA, client);
  curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, on_timeout_changed);
  curl_multi_setopt(multi, CURLMOPT_TIMERDATA, client);
  curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, (long)MAX_IDLE_CONNECTIONS);
  /* Otherwise the clean-up waits for a resolver thread that a dead name server holds up. */
  curl_multi_setopt(multi, CURLMOPT_QUICK_EXIT, 1L);
  return multi;
}

struct http_client *http_client_new(struct driver *driver, const struct http_route *route) {
  static uv_once_t once = UV_ONCE_INIT;
  uv_once(&once, set_up_library);
  struct http_client *client = memory_alloc(sizeof *client);
  client->driver = driver;
  client->references = 1;
  client->route = (struct http_route){
      .unix_socket = string_copy(route->unix_socket),
      .named_pipe = string_copy(route->named_pipe),
      .proxy = string_copy(route->proxy),
      .proxy_password = string_copy(route->proxy_password),
      .certificate = string_copy(route->certificate),
      .key = string_copy(route->key),
  };
  if (route->connect_to) {
    char *rule = string_format("::%s", route->connect_to);
    client->connect_to = curl_slist_append(NULL, rule);
    if (!client->connect_to) abort(); /* out of memory */
    free(rule);
  }
  if (route->authorities) client->trust = trust_new(driver, route->authorities);
  bridges_init(&client->bridges, driver);
  list_init(&client->watches);
  uv_timer_init(driver->loop, &client->timer);
  client->timer.data = client;
  driver_hold(driver);
  return client;
}

CURLM *http_client_multi(struct http_client *client) {
  if (!client->multi) client->multi = multi_new(client);
  return client->multi;
}

struct http_client *http_client_retain(struct http_client *client) {
  client->references++;
  return client;
}

static void on_client_closed(uv_handle_t *timer) {
  struct http_client *client = timer->data;
  struct driver *driver = client->driver;
  const struct http_route *route = &client->route;
  const char *strings[] = {route->unix_socket,    route->named_pipe,  route->proxy,
                           route->proxy_password, route->certificate, route->key};
  for (size_t i = 0; i < COUNT_OF(strings); i++) free((void *)strings[i]);
  curl_slist_free_all(client->connect_to);
  free(client);
  driver_release(driver);
}

void http_client_release(struct http_client *client) {
  if (!client || --client->references > 0) return;
  /* Polling ends first, since curl closes its own sockets without always saying so. */
  list_for_each (node, &client->watches) {
    struct watch *watch = container_of(node, struct watch, in_client);
    curl_multi_assign(client->multi, watch->socket, NULL);
    watch_close(watch);
  }
  if (client->multi) {
    curl_multi_setopt(client->multi, CURLMOPT_SOCKETFUNCTION, NULL);
    curl_multi_cleanup(client->multi);
  }
  bridges_close(&client->bridges);
  trust_close(client->trust);
  uv_close((uv_handle_t *)&client->timer, on_client_closed);
}
