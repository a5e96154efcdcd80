/* The names, labels and annotations by which a claim is known as one conversation's sandbox.
 *
 * The claim is the sandbox, and its pod has the same name. That name is a hash of the key that it
 * was made with, so a spare's says nothing of the conversation that has it now. A ConfigMap that is
 * named for the conversation does: it is the conversation's lock, and the claim owns it. */
#pragma once

#include "backends/backend.h"

/* Claims outlive an upgrade, so their names and these keys may not change. */
#define LABEL_INSTALLATION "chatluna-environment/installation"
#define LABEL_MACHINE "chatluna-environment/machine"
/* The namespace's deny-all policy spares the pods that have this label with the value "open". */
#define LABEL_NETWORK "chatluna-environment/network"
/* These are too long for labels. */
#define ANNOTATION_CONVERSATION "chatluna-environment/conversation"
#define ANNOTATION_STAMP "chatluna-environment/stamp"
/* On a claim that was a spare: names the attempt that gave it away. The sandbox's `access` has the
 * same under this key if that attempt was ours. */
#define ANNOTATION_BINDING "chatluna-environment/binding"

/* Returned by value, so it needs no owner. */
struct object_name {
  char text[64];
};

struct object_name identity_name(const struct provider *, const char *conversation);
/* A sandbox's id is "<name>_<uid>" of its claim. This is the name of the claim and of the pod. */
struct object_name identity_name_of(const char *id);
const char *identity_uid_of(const char *id);

/* An object of the core API with this name and the machine's labels. Any `owner` is a claim, whose
 * deletion then takes the object with it. */
cJSON *identity_object_new(const struct provider *, const char *kind, const char *name,
                           const cJSON *owner);
/* Adds an annotation to an object, or to a patch. */
void identity_annotate(cJSON *object, const char *key, const char *value);

bool identity_is_spare(const char *key);
/* Whether somebody else, or an earlier process, has given this spare to a conversation. */
bool identity_is_bound_elsewhere(const cJSON *claim, const struct sandbox *);
/* Sets `id`, `conversation` and `stamp` if the claim is this machine's, or changes nothing. */
bool identity_read(const struct provider *, const cJSON *claim, struct sandbox *);
