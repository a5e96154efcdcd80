/* Turns curl's results into the reasons of net/http.h. */
#include <string.h>

#include "net/transfer.h"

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
