/* Each op of the Docker backend, against an engine that may say anything. */
#include "backends/docker/docker.h"
#include "fuzz/support/service.h"

static void check_request(const struct http_request *request) {
  REQUIRE(text_starts_with(request->url, "http://engine.invalid/v"));
  /* Only the container that was named is ever removed. */
  if (strcmp(request->method, "DELETE") == 0) REQUIRE(strstr(request->url, "/containers/id1?"));
}

void fuzz(struct input input) {
  static const struct fuzzed_service engine = {
      .backend = &docker_backend,
      .settings = "{\"url\":\"http://engine.invalid\",\"image\":\"a/b\",\"root\":\"/work\","
                  "\"memoryMb\":64,\"cpus\":1,\"pids\":9,\"mounts\":[]}",
      .check_request = check_request,
  };
  service_fuzz(&engine, input);
}
