#include "backends/docker/container_spec.h"

#include <string.h>

#include "backends/docker/identity.h"

static const double BYTES_IN_MB = 1024.0 * 1024.0;
static const double MIN_SHARED_MEMORY_MB = 64; /* the engine's default */
static const double NANOCPUS_IN_CPU = 1e9;

/* What package managers need, and KILL so that a timeout also ends children of another user. */
static const char *const CAPABILITIES[] = {"CHOWN",  "DAC_OVERRIDE", "FOWNER",
                                           "SETUID", "SETGID",       "KILL"};

static void add_list_of_one(cJSON *object, const char *key, const char *item) {
  cJSON_AddItemToObject(object, key, cJSON_CreateStringArray(&item, 1));
}

static bool can_limit(struct provider *provider, const cJSON *info, const char *feature,
                      const char *reason, const char *message) {
  bool supported = json_bool(info, feature, true);
  if (!supported) provider_report_warning(provider, reason, message);
  return supported;
}

static void add_limits(cJSON *host, struct provider *provider, const cJSON *info) {
  const cJSON *settings = provider->settings;
  if (can_limit(provider, info, "MemoryLimit", "docker.no-memory-limit",
                "the engine's kernel cannot limit memory")) {
    double bytes = json_number(settings, "memoryMb", 0) * BYTES_IN_MB;
    cJSON_AddNumberToObject(host, "Memory", bytes);
    if (can_limit(provider, info, "SwapLimit", "docker.no-swap-limit",
                  "the engine's kernel cannot limit swap")) {
      cJSON_AddNumberToObject(host, "MemorySwap", bytes); /* memory and swap together */
    }
  }
  if (can_limit(provider, info, "CpuCfsQuota", "docker.no-cpu-limit",
                "the engine's kernel cannot limit CPU time")) {
    double cpus = json_number(settings, "cpus", 0);
    double present = json_number(info, "NCPU", cpus); /* the engine refuses more */
    if (present > 0 && present < cpus) cpus = present;
    cJSON_AddNumberToObject(host, "NanoCpus", (double)(uint64_t)(cpus * NANOCPUS_IN_CPU));
  }
  if (can_limit(provider, info, "PidsLimit", "docker.no-process-limit",
                "the engine's kernel cannot limit processes")) {
    cJSON_AddNumberToObject(host, "PidsLimit", json_number(settings, "pids", 0));
  }
}

/* What lies in /dev/shm counts as memory too, so half of that is left for programs. */
static void add_shared_memory(cJSON *host, const cJSON *settings) {
  double size_mb = json_number(settings, "memoryMb", 0) / 2;
  if (size_mb < MIN_SHARED_MEMORY_MB) size_mb = MIN_SHARED_MEMORY_MB;
  cJSON_AddNumberToObject(host, "ShmSize", size_mb * BYTES_IN_MB);
}

/* Unlike `Binds`, `Mounts` refuses a missing source instead of making a folder on the host. Podman
 * makes the folder all the same, and ignores NoCopy. */
static void add_mounts(cJSON *host, const cJSON *settings) {
  cJSON *mounts = cJSON_AddArrayToObject(host, "Mounts");
  const cJSON *wanted = NULL;
  cJSON_ArrayForEach (wanted, json_member(settings, "mounts")) {
    bool is_volume = json_bool(wanted, "isVolume", false);
    cJSON *mount = cJSON_CreateObject();
    cJSON_AddItemToArray(mounts, mount);
    cJSON_AddStringToObject(mount, "Type", is_volume ? "volume" : "bind");
    cJSON_AddStringToObject(mount, "Source", json_string(wanted, "source", ""));
    cJSON_AddStringToObject(mount, "Target", json_string(wanted, "target", ""));
    cJSON_AddBoolToObject(mount, "ReadOnly", !json_bool(wanted, "writable", false));
    /* Otherwise an empty volume takes on the files and the owner of the image's folder. */
    if (is_volume) cJSON_AddTrueToObject(cJSON_AddObjectToObject(mount, "VolumeOptions"), "NoCopy");
  }
}

/* Under the snap, AppArmor lets no program start in a container that has no-new-privileges. */
static bool is_snap(const cJSON *info) {
  static const char prefix[] = "/var/snap/";
  return strncmp(json_string(info, "DockerRootDir", ""), prefix, strlen(prefix)) == 0;
}

static void add_host_config(cJSON *body, struct provider *provider, const cJSON *info) {
  cJSON *host = cJSON_AddObjectToObject(body, "HostConfig");
  bool network = json_bool(provider->settings, "network", false);
  cJSON_AddStringToObject(host, "NetworkMode", network ? "bridge" : "none");
  /* The runner sets this for itself too, once it has started. */
  if (!is_snap(info)) add_list_of_one(host, "SecurityOpt", "no-new-privileges");
  add_list_of_one(host, "CapDrop", "ALL");
  cJSON_AddItemToObject(host, "CapAdd",
                        cJSON_CreateStringArray(CAPABILITIES, (int)COUNT_OF(CAPABILITIES)));
  cJSON_AddFalseToObject(host, "Init");
  /* A log would let a sandbox fill the host's disk by writing to the output of PID 1. */
  cJSON_AddStringToObject(cJSON_AddObjectToObject(host, "LogConfig"), "Type", "none");
  const char *runtime = json_string(provider->settings, "runtime", NULL);
  if (runtime) cJSON_AddStringToObject(host, "Runtime", runtime);
  add_limits(host, provider, info);
  add_shared_memory(host, provider->settings);
  add_mounts(host, provider->settings);
}

cJSON *container_spec_new(struct provider *provider, const struct sandbox *sandbox,
                          const cJSON *info) {
  const cJSON *settings = provider->settings;
  cJSON *body = cJSON_CreateObject();
  cJSON_AddStringToObject(body, "Image", json_string(settings, "image", ""));
  cJSON_AddStringToObject(body, "User", json_string(settings, "user", ""));
  cJSON_AddItemToObject(body, "Labels", identity_labels(provider, sandbox));
  /* The rest overrides what an image says about its own program. */
  add_list_of_one(body, "Entrypoint", DOCKER_RUNNER_PATH);
  add_list_of_one(body, "Cmd", "init");
  cJSON_AddStringToObject(body, "WorkingDir", "/"); /* a command may remove any other */
  cJSON_AddStringToObject(body, "StopSignal", "SIGTERM");
  add_list_of_one(cJSON_AddObjectToObject(body, "Healthcheck"), "Test", "NONE");
  add_host_config(body, provider, info);
  return body;
}
