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
  if (client->connect_to) curl_easy_setopt(easy, CURLOPT_CONNECT_TO, client->connect_to);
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

enum { HTTP_SUCCESS_CLASS = 2 };

static const char *reason_for_result(CURLcode result, bool has_proxy) {
  switch (result) {
  case CURLE_COULDNT_RESOLVE_HOST: return "net.dns";
  case CURLE_COULDNT_RESOLVE_PROXY:
  case CURLE_PROXY: return "net.proxy";
  case CURLE_COULDNT_CONNECT: return has_proxy ? "net.proxy" : "net.refused";
  case CURLE_OPERATION_TIMEDOUT: return "net.timeout";
  case CURLE_PEER_FAILED_VERIFICATION: return "net.untrusted";
  case CURLE_SSL_CONNECT_ERROR:
  case CURLE_SSL_CERTPROBLEM:
  case CURLE_SSL_CLIENTCERT: return "net.tls";
  case CURLE_URL_MALFORMAT: return "net.bad-address";
  case CURLE_UNSUPPORTED_PROTOCOL:
  case CURLE_WEIRD_SERVER_REPLY: return "net.not-http";
  default: return "net.lost";
  }
}

/* Why the unix socket or named pipe could not be opened, as libuv numbers it, or 0. */
static int local_connect_status(const struct transfer *transfer) {
  const struct http_client *client = transfer->client;
  if (client->route.named_pipe) return client->bridges.connect_status;
  if (!client->route.unix_socket || transfer->result != CURLE_COULDNT_CONNECT) return 0;
  long number = 0;
  curl_easy_getinfo(transfer->easy, CURLINFO_OS_ERRNO, &number);
  return uv_translate_sys_error((int)number);
}

static const char *reason_for_status(int status) {
  if (status == UV_ENOENT || status == UV_ENOTDIR || status == UV_ENOTSOCK) return "net.no-socket";
  return status == UV_EACCES || status == UV_EPERM ? "net.socket-denied" : "net.refused";
}

static bool was_tunnel_refused(const struct transfer *transfer) {
  long status = 0;
  curl_easy_getinfo(transfer->easy, CURLINFO_HTTP_CONNECTCODE, &status);
  return status != 0 && status / 100 != HTTP_SUCCESS_CLASS;
}

void transfer_explain(const struct transfer *transfer, const char *what, struct error *error) {
  const struct http_route *route = &transfer->client->route;
  int status = local_connect_status(transfer);
  if (status < 0) {
    const char *path = route->named_pipe ? route->named_pipe : route->unix_socket;
    error_set_reason(error, FAIL_UNREACHABLE, reason_for_status(status), "%s: connect to %s: %s",
                     what, path, uv_strerror(status));
    return;
  }
  const char *detail = *transfer->detail ? transfer->detail : curl_easy_strerror(transfer->result);
  const char *reason = reason_for_result(transfer->result, route->proxy != NULL);
  if (was_tunnel_refused(transfer)) reason = "net.proxy";
  /* TLS 1.3 refuses a client's certificate only after the handshake, so it fails a read. */
  if (transfer->result == CURLE_RECV_ERROR && strstr(detail, " alert ")) reason = "net.tls";
  error_set_reason(error, FAIL_UNREACHABLE, reason, "%s: %s", what, detail);
}
