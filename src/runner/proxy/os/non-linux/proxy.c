#include "runner/proxy/proxy.h"

bool proxy_listen(struct streams *streams, unsigned port, struct error *error) {
  (void)streams;
  (void)port;
  return error_set(error, FAIL_UNSUPPORTED, "listen for the proxy: that needs Linux");
}
