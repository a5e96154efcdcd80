/* Uploads the runner, with a folder for its state and, the first time, the workspace. */
#include <stdlib.h>
#include <string.h>

#include "backends/docker/container_spec.h"
#include "backends/docker/docker.h"
#include "backends/docker/engine.h"
#include "backends/docker/formats/passwd.h"
#include "backends/docker/formats/tar.h"
#include "core/memory.h"
#include "net/http.h"

enum { MODE_OWNED = 0755, MODE_SHARED = 01777 };

/* The state names the request just answered. */
OP_STATES(install_state, INSTALL_NEW, INSTALL_IMAGE, INSTALL_PASSWD, INSTALL_PUT);

struct installation {
  struct op op;
  enum install_state state;
  struct provider *provider;
  struct sandbox *sandbox;
  struct buffer image_id; /* escaped */
  char *user;             /* NULL unless the workspace is to be made for it */
  const struct runner_image *runner;
  struct engine_reply reply;
};

static const struct runner_image *runner_for(const struct provider *provider, const char *arch) {
  char *system = string_format("Linux %s", arch);
  const struct runner_image *runner = runner_images_for_system(provider->runners, system);
  free(system);
  return runner;
}

static const char *workspace_of(const struct provider *provider) {
  return json_string(provider->settings, "root", "/");
}

static bool is_under_any(const char *path, const cJSON *mounts, const char *target_key) {
  const cJSON *mount = NULL;
  cJSON_ArrayForEach (mount, mounts) {
    const char *target = json_string(mount, target_key, "");
    size_t length = strlen(target);
    if (strncmp(path, target, length) == 0 && (path[length] == '/' || !path[length])) return true;
  }
  return false;
}

/* An archive entry for a path on a mount would change the owner of the operator's own folder. The
 * container may be of older settings, and Podman does not repeat the mounts that it was given. */
static bool is_workspace_on_mount(const struct provider *provider, const cJSON *container) {
  const char *path = workspace_of(provider);
  return is_under_any(path, json_member(provider->settings, "mounts"), "target") ||
         is_under_any(path, json_member(json_member(container, "HostConfig"), "Mounts"), "Target");
}

/* Root needs no help. A user whose number cannot be found gets a folder that is open to all. */
static void add_workspace(struct installation *self, struct buffer *archive) {
  struct buffer passwd = {0};
  if (engine_reply_is_success(&self->reply)) (void)tar_read_file(&self->reply.http.body, &passwd);
  struct user_ids ids;
  bool known = passwd_find_ids(self->user, buffer_string(&passwd), &ids);
  buffer_fini(&passwd);
  if (known && ids.uid == 0) return;
  tar_add(archive, &(struct tar_entry){.path = workspace_of(self->provider),
                                       .is_directory = true,
                                       .mode = known ? MODE_OWNED : MODE_SHARED,
                                       .uid = ids.uid,
                                       .gid = ids.gid});
}

static enum step put(struct installation *self) {
  /* Each folder has an entry, which replaces a link that a command may have left in its place. */
  const struct tar_entry entries[] = {
      {.path = DOCKER_RUNNER_FOLDER, .is_directory = true, .mode = MODE_OWNED},
      {.path = DOCKER_RUNNER_FOLDER "/state", .is_directory = true, .mode = MODE_SHARED},
      {.path = DOCKER_RUNNER_PATH, .mode = MODE_OWNED, .content = &self->runner->bytes},
  };
  struct buffer archive = {0};
  for (size_t i = 0; i < COUNT_OF(entries); i++) tar_add(&archive, &entries[i]);
  if (self->user) add_workspace(self, &archive);
  tar_finish(&archive);

  struct engine_request request = {
      .what = "copy the runner into the container", .method = "PUT", .archive = &archive};
  struct op *child = engine_send_container(self->provider, &self->reply, request, self->sandbox->id,
                                           "/archive?path=/");
  buffer_fini(&archive);
  self->state = INSTALL_PUT;
  return op_await(&self->op, child);
}

/* The runner is static, so the engine's own architecture serves where the image's is unknown. */
static enum step choose_runner(struct installation *self) {
  const char *native = engine_of(self->provider)->architecture;
  const char *arch = json_string(self->reply.json, "Architecture", native);
  self->runner = runner_for(self->provider, arch);
  if (!self->runner) self->runner = runner_for(self->provider, native);
  if (!self->runner) {
    return op_fail(&self->op, FAIL_UNSUPPORTED, "docker.architecture",
                   "copy the runner into the container: there is none for %s", arch);
  }
  if (!self->user) return put(self);
  self->state = INSTALL_PASSWD;
  struct engine_request request = {.what = "read the image's users", .method = "GET"};
  return op_await(&self->op, engine_send_container(self->provider, &self->reply, request,
                                                   self->sandbox->id, "/archive?path=/etc/passwd"));
}

static enum step install_step(struct op *op) {
  struct installation *self = container_of(op, struct installation, op);
  switch (self->state) {
  case INSTALL_NEW: {
    self->state = INSTALL_IMAGE;
    struct engine_request request = {.what = "inspect the image", .method = "GET"};
    return op_await(op, engine_send(self->provider, &self->reply, request, "/images/%s/json",
                                    buffer_string(&self->image_id)));
  }
  case INSTALL_IMAGE: return choose_runner(self);
  case INSTALL_PASSWD: return put(self);
  case INSTALL_PUT:
    if (engine_reply_is_success(&self->reply)) return STEP_DONE;
    return engine_fail(op, &self->reply, "docker.install-failed");
  }
  return STEP_DONE;
}

static void install_release(struct op *op) {
  struct installation *self = container_of(op, struct installation, op);
  engine_reply_fini(&self->reply);
  buffer_fini(&self->image_id);
  free(self->user);
}

static const struct op_type install_type = {.name = "docker.install",
                                            .step = install_step,
                                            .release = install_release,
                                            OP_STATE(struct installation, state, install_state)};

struct op *docker_install(struct provider *provider, struct sandbox *sandbox,
                          const cJSON *container) {
  struct installation *self = OP_NEW(provider->driver, &install_type, struct installation);
  self->provider = provider;
  self->sandbox = sandbox;
  url_append_escaped(&self->image_id, json_string(container, "Image", ""));

  /* Only while no command has run, since one could have put a link to a mount into the path. */
  const char *status = json_string(json_member(container, "State"), "Status", "");
  const char *user = json_string(json_member(container, "Config"), "User", "");
  if (strcmp(status, "created") == 0 && *user && !is_workspace_on_mount(provider, container)) {
    self->user = string_copy(user);
  }
  return &self->op;
}
