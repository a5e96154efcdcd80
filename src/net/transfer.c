#include "net/transfer.h"

#include <stdlib.h>
#include <string.h>

static curl_socket_t on_open_socket(void *data, curlsocktype purpose, struct curl_sockaddr *to) {
  (void)purpose;
  (void)to;
  struct http_client *client = data;
  uv_os_sock_t socket;
  bool opened = bridges_open(&client->bridges, client->route.named_pipe, &socket);
  return opened ? socket : CURL_SOCKET_BAD;
}

static int on_bridged_socket(void *data, curl_socket_t socket, curlsocktype purpose) {
  (void)data;
  (void)socket;
  (void)purpose;
  return CURL_SOCKOPT_ALREADY_CONNECTED;
}

static void use_named_pipe(CURL *easy, struct http_client *client) {
  curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, on_open_socket);
  curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, client);
  curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, on_bridged_socket);
}

/* A user name inside the URL would make curl ignore a password given beside it. */
static void use_proxy_login(CURL *easy, const struct http_route *route) {
  CURLU *url = curl_url();
  char *user = NULL;
  char *address = NULL;
  if (url && curl_url_set(url, CURLUPART_URL, route->proxy, CURLU_NON_SUPPORT_SCHEME) == 0 &&
      curl_url_get(url, CURLUPART_USER, &user, CURLU_URLDECODE) == 0 &&
      curl_url_set(url, CURLUPART_USER, NULL, 0) == 0 &&
      curl_url_get(url, CURLUPART_URL, &address, 0) == 0) {
    curl_easy_setopt(easy, CURLOPT_PROXY, address);
  }
  curl_easy_setopt(easy, CURLOPT_PROXYUSERNAME, user ? user : "");
  curl_easy_setopt(easy, CURLOPT_PROXYPASSWORD, route->proxy_password);
  curl_free(user);
  curl_free(address);
  curl_url_cleanup(url);
}

static CURLcode on_ssl_context(CURL *easy, void *ssl_context, void *trust) {
  (void)easy;
  trust_apply(trust, ssl_context);
  return CURLE_OK;
}

static void set_pem(CURL *easy, CURLoption option, const char *pem) {
  if (!pem) return;
  struct curl_blob blob = {.data = (void *)pem, .len = strlen(pem), .flags = CURL_BLOB_COPY};
  curl_easy_setopt(easy, option, &blob);
}

static void apply_route(CURL *easy, struct http_client *client) {
  const struct http_route *route = &client->route;
  /* Empty strings, because NULL would let the environment decide. */
  curl_easy_setopt(easy, CURLOPT_PROXY, route->proxy ? route->proxy : "");
  curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
  if (route->proxy && route->proxy_password) use_proxy_login(easy, route);
  if (route->unix_socket) curl_easy_setopt(easy, CURLOPT_UNIX_SOCKET_PATH, route->unix_socket);
  if (route->named_pipe) use_named_pipe(easy, client);
  if (client->trust) {
    curl_easy_setopt(easy, CURLOPT_SSL_CTX_FUNCTION, on_ssl_context);
    curl_easy_setopt(easy, CURLOPT_SSL_CTX_DATA, client->trust);
  }
  set_pem(easy, CURLOPT_SSLCERT_BLOB, route->certificate);
  set_pem(easy, CURLOPT_SSLKEY_BLOB, route->key);
}

void transfer_init(struct transfer *transfer, struct http_client *client, struct op *op,
                   const char *url) {
  CURL *easy = curl_easy_init();
  if (!easy) abort(); /* out of memory */
  *transfer = (struct transfer){.client = http_client_retain(client), .easy = easy};
  transfer->waiter.op = op;
  list_init(&transfer->waiter.in_trust);
  curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
  curl_easy_setopt(easy, CURLOPT_URL, url);
  curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
  curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->detail);
  curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  apply_route(easy, client);
}

bool transfer_advance(struct transfer *transfer) {
  if (transfer->started || transfer->done) return transfer->done;
  struct http_client *client = transfer->client;
  if (client->trust && !trust_await(client->trust, &transfer->waiter)) return false;
  CURLM *multi = http_client_multi(client);
  transfer->started = multi && curl_multi_add_handle(multi, transfer->easy) == CURLM_OK;
  if (!transfer->started) {
    transfer->result = CURLE_FAILED_INIT;
    transfer->done = true;
  }
  return transfer->done;
}

void transfer_on_done(CURL *easy, CURLcode result) {
  char *private_data = NULL;
  curl_easy_getinfo(easy, CURLINFO_PRIVATE, &private_data);
  struct transfer *transfer = (struct transfer *)(void *)private_data;
  transfer->result = result;
  transfer->done = true;
  op_wake(transfer->waiter.op);
}

void transfer_fini(struct transfer *transfer) {
  if (!transfer->easy) return;
  list_remove(&transfer->waiter.in_trust);
  if (transfer->started) curl_multi_remove_handle(transfer->client->multi, transfer->easy);
  curl_easy_cleanup(transfer->easy);
  transfer->easy = NULL;
  http_client_release(transfer->client);
}
