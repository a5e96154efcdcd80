#include "backends/kubernetes/spec.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "backends/kubernetes/api.h"
#include "backends/kubernetes/identity.h"
#include "backends/kubernetes/loader.h"
#include "core/memory.h"

#define ANNOTATION_SETTINGS "chatluna-environment/settings"

enum {
  MIN_SHARED_MEMORY_MB = 64,
  /* Most sandboxes are idle most of the time, so the scheduler sets aside less than the limits. */
  REQUESTED_MILLICPUS = 50,
  REQUESTED_MEMORY_DIVISOR = 8,
  GRACE_SECONDS = 1,
};

/* What a claim records. The nodes' architecture is not among it, since the loader is today's. */
static const char *const RECORDED[] = {"image", "uid",      "gid",     "network",   "memoryMb",
                                       "cpus",  "volumeMb", "runtime", "pullSecret"};

/* For root: what package managers need, and KILL so that a timeout ends other users' children. */
static const char *const CAPABILITIES[] = {"CHOWN",  "DAC_OVERRIDE", "FOWNER",
                                           "SETUID", "SETGID",       "KILL"};

static void add_quantity(cJSON *object, const char *key, uint64_t amount, const char *unit) {
  char *text = string_format("%" PRIu64 "%s", amount, unit);
  cJSON_AddStringToObject(object, key, text);
  free(text);
}

static cJSON *append_named(cJSON *array, const char *name) {
  cJSON *item = cJSON_CreateObject();
  cJSON_AddItemToArray(array, item);
  cJSON_AddStringToObject(item, "name", name);
  return item;
}

cJSON *claim_spec_new(struct provider *provider, const struct sandbox *sandbox) {
  const cJSON *settings = provider->settings;
  struct object_name name = identity_name(provider, sandbox->conversation);
  cJSON *claim = identity_object_new(provider, "PersistentVolumeClaim", name.text, NULL);
  identity_annotate(claim, ANNOTATION_CONVERSATION, sandbox->conversation);
  identity_annotate(claim, ANNOTATION_STAMP, sandbox->stamp);
  cJSON *recorded = cJSON_CreateObject();
  for (size_t i = 0; i < COUNT_OF(RECORDED); i++) {
    const cJSON *value = json_member(settings, RECORDED[i]);
    if (value) cJSON_AddItemToObject(recorded, RECORDED[i], cJSON_Duplicate(value, true));
  }
  char *text = json_print(recorded);
  identity_annotate(claim, ANNOTATION_SETTINGS, text);
  free(text);
  cJSON_Delete(recorded);

  cJSON *spec = cJSON_AddObjectToObject(claim, "spec");
  json_append_string(cJSON_AddArrayToObject(spec, "accessModes"), "ReadWriteOnce");
  cJSON *requests = cJSON_AddObjectToObject(cJSON_AddObjectToObject(spec, "resources"), "requests");
  add_quantity(requests, "storage", json_uint(settings, "volumeMb", 0), "Mi");
  const char *storage_class = json_string(settings, "storageClass", NULL);
  if (storage_class) cJSON_AddStringToObject(spec, "storageClassName", storage_class);
  return claim;
}

static void add_security(cJSON *spec, cJSON *container, const cJSON *settings) {
  double uid = json_number(settings, "uid", 0), gid = json_number(settings, "gid", 0);
  cJSON *of_pod = cJSON_AddObjectToObject(spec, "securityContext");
  cJSON_AddNumberToObject(of_pod, "runAsUser", uid);
  cJSON_AddNumberToObject(of_pod, "runAsGroup", gid);
  cJSON *seccomp = cJSON_AddObjectToObject(of_pod, "seccompProfile");
  cJSON_AddStringToObject(seccomp, "type", "RuntimeDefault");
  cJSON *of_container = cJSON_AddObjectToObject(container, "securityContext");
  cJSON_AddFalseToObject(of_container, "allowPrivilegeEscalation");
  cJSON *capabilities = cJSON_AddObjectToObject(of_container, "capabilities");
  json_append_string(cJSON_AddArrayToObject(capabilities, "drop"), "ALL");
  if (uid == 0) {
    cJSON_AddItemToObject(capabilities, "add",
                          cJSON_CreateStringArray(CAPABILITIES, (int)COUNT_OF(CAPABILITIES)));
    return;
  }
  cJSON_AddTrueToObject(of_pod, "runAsNonRoot");
  cJSON_AddNumberToObject(of_pod, "fsGroup", gid);
  /* Otherwise each wake would walk the volume, and change the mode of every file. */
  cJSON_AddStringToObject(of_pod, "fsGroupChangePolicy", "OnRootMismatch");
  /* The image may not know this user, whose home would then be "/". */
  cJSON *home = append_named(cJSON_AddArrayToObject(container, "env"), "HOME");
  cJSON_AddStringToObject(home, "value", SPEC_VOLUME_PATH);
}

static void add_resources(cJSON *container, const cJSON *settings) {
  cJSON *resources = cJSON_AddObjectToObject(container, "resources");
  cJSON *limits = cJSON_AddObjectToObject(resources, "limits");
  cJSON *requests = cJSON_AddObjectToObject(resources, "requests");
  uint64_t memory_mb = json_uint(settings, "memoryMb", 0);
  add_quantity(limits, "memory", memory_mb, "Mi");
  add_quantity(requests, "memory", memory_mb / REQUESTED_MEMORY_DIVISOR, "Mi");
  double cpus = json_number(settings, "cpus", 0);
  uint64_t millicpus = cpus > 0 && cpus < UINT32_MAX ? (uint64_t)(cpus * 1000 + 0.5) : 0;
  add_quantity(limits, "cpu", millicpus, "m");
  add_quantity(requests, "cpu", size_min(millicpus, REQUESTED_MILLICPUS), "m");
  /* What is written outside the claim lies on the node's own disk. */
  add_quantity(limits, "ephemeral-storage", json_uint(settings, "volumeMb", 0), "Mi");
  add_quantity(requests, "ephemeral-storage", 0, "");
}

static cJSON *add_volume(cJSON *volumes, const char *name, const char *type) {
  return cJSON_AddObjectToObject(append_named(volumes, name), type);
}

static cJSON *add_mount(cJSON *mounts, const char *volume, const char *part, const char *path) {
  cJSON *mount = append_named(mounts, volume);
  if (part) cJSON_AddStringToObject(mount, "subPath", part);
  cJSON_AddStringToObject(mount, "mountPath", path);
  return mount;
}

static void add_volumes(cJSON *spec, cJSON *container, const struct provider *provider,
                        const cJSON *settings, const cJSON *claim) {
  enum { MODE_EXECUTABLE = 0555 };
  cJSON *volumes = cJSON_AddArrayToObject(spec, "volumes");
  cJSON *mounts = cJSON_AddArrayToObject(container, "volumeMounts");
  add_volume(volumes, "runner", "emptyDir");
  add_mount(mounts, "runner", NULL, LOADER_FOLDER);

  cJSON *loader = add_volume(volumes, "loader", "configMap");
  char *loader_name = kubernetes_loader_name(provider);
  cJSON_AddStringToObject(loader, "name", loader_name);
  free(loader_name);
  cJSON_AddNumberToObject(loader, "defaultMode", MODE_EXECUTABLE);
  cJSON_AddTrueToObject(add_mount(mounts, "loader", LOADER_KEY, LOADER_PATH), "readOnly");

  /* What lies in /dev/shm counts as memory too, so half of that is left for programs. */
  uint64_t shared_mb = json_uint(settings, "memoryMb", 0) / 2;
  if (shared_mb < MIN_SHARED_MEMORY_MB) shared_mb = MIN_SHARED_MEMORY_MB;
  cJSON *shared = add_volume(volumes, "shm", "emptyDir");
  cJSON_AddStringToObject(shared, "medium", "Memory");
  add_quantity(shared, "sizeLimit", shared_mb, "Mi");
  add_mount(mounts, "shm", NULL, "/dev/shm");

  if (!claim) return;
  cJSON *source = add_volume(volumes, "claim", "persistentVolumeClaim");
  cJSON_AddStringToObject(source, "claimName", object_metadata(claim, "name"));
  add_mount(mounts, "claim", "sandbox", SPEC_VOLUME_PATH);
  add_mount(mounts, "claim", "runner", LOADER_STATE_FOLDER);
}

static cJSON *add_container(cJSON *spec, const cJSON *settings) {
  static const char *const COMMAND[] = {LOADER_PATH, "init"};
  cJSON *container = append_named(cJSON_AddArrayToObject(spec, "containers"), LOADER_CONTAINER);
  cJSON_AddStringToObject(container, "image", json_string(settings, "image", ""));
  /* The default for "latest" would make each wake depend on the registry. */
  cJSON_AddStringToObject(container, "imagePullPolicy", "IfNotPresent");
  cJSON_AddItemToObject(container, "command",
                        cJSON_CreateStringArray(COMMAND, (int)COUNT_OF(COMMAND)));
  cJSON_AddStringToObject(container, "workingDir", "/"); /* a command may remove any other */
  cJSON_AddStringToObject(container, "terminationMessagePolicy", "FallbackToLogsOnError");
  return container;
}

static void add_placement(cJSON *spec, const cJSON *current, const cJSON *settings) {
  const char *arch = json_string(current, "arch", "");
  cJSON *selector = cJSON_AddObjectToObject(spec, "nodeSelector");
  cJSON_AddStringToObject(selector, "kubernetes.io/os", "linux");
  cJSON_AddStringToObject(selector, "kubernetes.io/arch",
                          strcmp(arch, "x64") == 0 ? "amd64" : arch);
  const char *runtime = json_string(settings, "runtime", NULL);
  if (runtime) cJSON_AddStringToObject(spec, "runtimeClassName", runtime);
  const char *secret =
      json_string(current, "pullSecret", json_string(settings, "pullSecret", NULL));
  if (secret) append_named(cJSON_AddArrayToObject(spec, "imagePullSecrets"), secret);
}

cJSON *pod_spec_new(struct provider *provider, const char *name, const cJSON *claim) {
  cJSON *recorded = cJSON_Parse(object_annotation(claim, ANNOTATION_SETTINGS));
  const cJSON *settings = cJSON_IsObject(recorded) ? recorded : provider->settings;
  cJSON *pod = identity_object_new(provider, "Pod", name, claim);
  if (json_bool(settings, "network", false) && json_bool(provider->settings, "network", false)) {
    cJSON *labels = cJSON_GetObjectItem(cJSON_GetObjectItem(pod, "metadata"), "labels");
    cJSON_AddStringToObject(labels, LABEL_NETWORK, "open");
  }
  cJSON *spec = cJSON_AddObjectToObject(pod, "spec");
  cJSON_AddStringToObject(spec, "hostname", "sandbox");
  cJSON_AddStringToObject(spec, "restartPolicy", "Never"); /* a new pod comes without a back-off */
  cJSON_AddNumberToObject(spec, "terminationGracePeriodSeconds", GRACE_SECONDS);
  cJSON_AddFalseToObject(spec, "automountServiceAccountToken");
  cJSON_AddFalseToObject(spec, "enableServiceLinks");
  add_placement(spec, provider->settings, settings);
  cJSON *container = add_container(spec, settings);
  add_security(spec, container, settings);
  add_resources(container, settings);
  add_volumes(spec, container, provider, settings, claim);
  cJSON_Delete(recorded);
  return pod;
}

bool pod_has_current_loader(const struct provider *provider, const cJSON *pod) {
  char *name = kubernetes_loader_name(provider);
  bool has = false;
  const cJSON *volume = NULL;
  cJSON_ArrayForEach (volume, json_member(json_member(pod, "spec"), "volumes")) {
    has |= strcmp(json_string(json_member(volume, "configMap"), "name", ""), name) == 0;
  }
  free(name);
  return has;
}
