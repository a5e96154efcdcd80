/* Lists the machine's claims and then its pods, a page at a time. Only one page is in memory. */
#include <stdlib.h>
#include <string.h>

#include "backends/kubernetes/api.h"
#include "backends/kubernetes/identity.h"
#include "backends/kubernetes/kubernetes.h"
#include "core/memory.h"

enum { MAX_PAGES = 1000 };

OP_STATES(list_state, LIST_NEW, LIST_CLAIMS, LIST_PODS);

struct listing {
  struct op op;
  enum list_state state;
  struct provider *provider;
  struct sandbox_list *found;
  struct api_reply reply;
  unsigned pages;
};

static enum step ask_for_page(struct listing *self, enum list_state state, const char *token) {
  if (++self->pages > MAX_PAGES) {
    return op_fail(&self->op, FAIL_LIMIT, "kubernetes.api-error", "%s: too many pages",
                   self->reply.what);
  }
  char *selector = string_format(LABEL_INSTALLATION "=%s," LABEL_MACHINE "=%s",
                                 self->provider->installation, self->provider->machine);
  bool of_claims = state == LIST_CLAIMS;
  struct op *child =
      api_list(self->provider, &self->reply, of_claims ? "list the claims" : "list the pods",
               of_claims ? API_CLAIMS : API_PODS, selector, token);
  free(selector);
  self->state = state;
  return op_await(&self->op, child);
}

static bool add_claim(struct listing *self, const cJSON *claim) {
  struct sandbox sandbox = {.state = SANDBOX_PAUSED};
  if (!identity_read(self->provider, claim, &sandbox)) return true;
  struct sandbox *item = sandbox_list_add(self->found);
  if (item) *item = sandbox;
  return item != NULL;
}

static int compare_with_uid(const void *uid, const void *sandbox) {
  return strcmp(uid, identity_uid_of(((const struct sandbox *)sandbox)->id));
}

static int compare_uids(const void *a, const void *b) {
  return compare_with_uid(identity_uid_of(((const struct sandbox *)a)->id), b);
}

/* A pod that has failed counts too, so that it is deleted when its sandbox is due to sleep. */
static void add_pod(struct sandbox_list *found, const cJSON *pod) {
  struct sandbox *owner = bsearch(object_owner_uid(pod), found->items, found->count,
                                  sizeof *found->items, compare_with_uid);
  if (owner) owner->state = SANDBOX_RUNNING;
}

static enum step listing_step(struct op *op) {
  struct listing *self = container_of(op, struct listing, op);
  struct sandbox_list *found = self->found;
  if (self->state == LIST_NEW || api_reply_status(&self->reply) == API_EXPIRED) {
    sandbox_list_fini(found);
    return ask_for_page(self, LIST_CLAIMS, "");
  }
  const cJSON *items = json_member(self->reply.json, "items"), *item = NULL;
  if (!api_reply_is_success(&self->reply) || !(cJSON_IsArray(items) || cJSON_IsNull(items))) {
    return api_fail(op, &self->reply);
  }
  cJSON_ArrayForEach (item, items) {
    if (object_is_terminating(item)) continue;
    if (self->state == LIST_PODS) {
      add_pod(found, item);
    } else if (!add_claim(self, item)) {
      return op_fail(op, FAIL_LIMIT, "kubernetes.api-error", "%s: too many", self->reply.what);
    }
  }
  const char *token = object_metadata(self->reply.json, "continue");
  if (*token) return ask_for_page(self, self->state, token);
  if (self->state == LIST_PODS || found->count == 0) return STEP_DONE;
  qsort(found->items, found->count, sizeof *found->items, compare_uids);
  return ask_for_page(self, LIST_PODS, "");
}

static void listing_release(struct op *op) {
  api_reply_fini(&container_of(op, struct listing, op)->reply);
}

struct op *kubernetes_list(struct provider *provider, struct sandbox_list *found) {
  static const struct op_type type = {.name = "kubernetes.list",
                                      .step = listing_step,
                                      .release = listing_release,
                                      OP_STATE(struct listing, state, list_state)};
  struct listing *self = OP_NEW(provider->driver, &type, struct listing);
  self->provider = provider;
  self->found = found;
  return &self->op;
}
