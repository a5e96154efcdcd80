/* Each op of the E2B backend, against a control plane and an envd that may say anything. */
#include "backends/e2b/e2b.h"
#include "fuzz/support/service.h"

#define API_KEY "e2b_k3y"
#define API_URL "https://api.service.invalid"

static void check_request(const struct http_request *request) {
  bool is_for_api = text_starts_with(request->url, API_URL "/");
  REQUIRE(is_for_api || text_starts_with(request->url, "https://sandbox.service.invalid/"));
  for (const char *const *header = request->headers; *header; header++) {
    REQUIRE(is_for_api || !strstr(*header, API_KEY));
  }
  /* A second sandbox costs money, and a second copy of input runs a command twice. */
  size_t length = strlen(request->url);
  bool creates = strcmp(request->url + length - strlen("/sandboxes"), "/sandboxes") == 0;
  if (is_for_api ? creates : strstr(request->url, "invalid/process.Process/SendInput") != NULL) {
    REQUIRE(!request->repeatable);
  }
}

/* A sandbox never has the key, so only the control plane could repeat it. */
static void check_error(const struct error *error) {
  REQUIRE(!strstr(error->message, "(HTTP ") || !strstr(error->message, API_KEY) ||
          strcmp(error->reason, "e2b.runner-failed") == 0 || strstr(error->message, "it said"));
}

void fuzz(struct input input) {
  static const struct fuzzed_service service = {
      .backend = &e2b_backend,
      .settings = "{\"apiUrl\":\"" API_URL "\",\"apiKey\":\"" API_KEY "\",\"template\":\"base\","
                  "\"domain\":\"service.invalid\",\"timeoutS\":300,\"cutMarginS\":90}",
      .access = "{\"id\":\"id1\",\"url\":\"https://sandbox.service.invalid\",\"token\":\"t\"}",
      .has_capitals = true,
      .check_request = check_request,
      .check_error = check_error,
  };
  service_fuzz(&service, input);
}
