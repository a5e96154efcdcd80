/* Each op of the Kubernetes backend, against an API server that may say anything. */
#include "backends/kubernetes/kubernetes.h"
#include "fuzz/support/service.h"

static void check_request(const struct http_request *request) {
  static const char NAMESPACE[] = "https://api.invalid/base/api/v1/namespaces/n/";
  REQUIRE(text_starts_with(request->url, "https://api.invalid/base/"));
  bool is_patch = strcmp(request->method, "PATCH") == 0;
  if (!is_patch && strcmp(request->method, "DELETE") != 0) return;
  /* Each change is to one object of the namespace. */
  REQUIRE(text_starts_with(request->url, NAMESPACE));
  const char *name = strchr(request->url + strlen(NAMESPACE), '/');
  REQUIRE(name && name[1] && name[1] != '?' && name[1] != '.' && !strchr(name + 1, '/'));
  if (is_patch) REQUIRE(strstr(request->body, "\"resourceVersion\""));
}

void fuzz(struct input input) {
  static const struct fuzzed_service cluster = {
      .backend = &kubernetes_backend,
      .settings =
          "{\"server\":\"https://api.invalid/base\",\"token\":\"t\",\"namespace\":\"n\","
          "\"image\":\"a/b\",\"arch\":\"x64\",\"uid\":1,\"gid\":1,\"memoryMb\":64,\"cpus\":1,"
          "\"volumeMb\":16,\"network\":true}",
      .id = "s_u1",
      .has_namesakes = true,
      .check_request = check_request,
  };
  service_fuzz(&cluster, input);
}
