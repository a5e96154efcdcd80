/* The loader of src/loader/, as a pod's spec needs it. A ConfigMap brings it into the pod, where it
 * is the first process, and receives the runner. */
#pragma once

#include "backends/backend.h"

/* A pod outlives a release of the plugin, so these stay as they are. */
#define LOADER_CONTAINER "sandbox"
#define LOADER_KEY "loader"                         /* in the ConfigMap */
#define LOADER_FOLDER "/.chatluna-environment"      /* an emptyDir */
#define LOADER_PATH LOADER_FOLDER "/" LOADER_KEY    /* that key, as a subPath */
#define LOADER_STATE_FOLDER LOADER_FOLDER "/volume" /* a subPath of the claim */

/* The ConfigMap's name for the machine's processor, to be released with free(). */
char *kubernetes_loader_name(const struct provider *);
/* Makes the ConfigMap unless it is there, and removes those that this installation made for earlier
 * releases. It precedes each new pod. */
struct op *kubernetes_loader_publish(struct provider *);
/* Returns true, with an error, if a container's last words say why the loader could not run. */
bool kubernetes_loader_explain(const char *message, struct error *);
