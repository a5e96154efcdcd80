#include "backends/e2b/e2b.h"

#include <string.h>

#include "backends/e2b/formats/records.h"
#include "backends/e2b/service.h"
#include "net/http.h"

enum { MAX_PAGES = 200 }; /* of 100 sandboxes */

struct listing {
  struct op op;
  struct provider *provider;
  const char *conversation;
  struct sandbox_list *found;
  struct e2b_reply reply;
  unsigned pages;
};

static enum step fail_as_endless(struct listing *self) {
  return op_fail(&self->op, FAIL_LIMIT, "net.too-large", "%s: the list does not end",
                 self->reply.what);
}

static enum step ask_for_page(struct listing *self, const char *token) {
  if (++self->pages > MAX_PAGES) return fail_as_endless(self);
  struct buffer query = {0};
  buffer_append_string(&query, "state=running,paused&limit=100&metadata=");
  record_append_filter(&query, self->provider, self->conversation);
  if (token) {
    buffer_append_string(&query, "&nextToken=");
    url_append_escaped(&query, token);
  }
  struct e2b_request request = {.what = "list the sandboxes", .method = "GET", .repeatable = true};
  struct op *child = control_send(self->provider, &self->reply, request, "/v2/sandboxes?%s",
                                  buffer_string(&query));
  buffer_fini(&query);
  return op_await(&self->op, child);
}

static enum step listing_step(struct op *op) {
  struct listing *self = container_of(op, struct listing, op);
  if (self->pages == 0) return ask_for_page(self, NULL);
  if (!reply_is_success(&self->reply) || !cJSON_IsArray(self->reply.json)) {
    return service_fail(op, self->provider, &self->reply);
  }
  const cJSON *record = NULL;
  cJSON_ArrayForEach (record, self->reply.json) {
    /* The labels are compared here too: a service that ignored the filter would list everyone's. */
    struct sandbox sandbox = {0};
    if (!record_read_listed(record, self->provider, &sandbox)) continue;
    if (self->conversation && strcmp(sandbox.conversation, self->conversation) != 0) continue;
    struct sandbox *item = sandbox_list_add(self->found);
    if (!item) return fail_as_endless(self);
    *item = sandbox;
  }
  const char *token = http_head_find(&self->reply.http.head, "x-next-token");
  return token && *token ? ask_for_page(self, token) : STEP_DONE;
}

static void listing_release(struct op *op) {
  reply_fini(&container_of(op, struct listing, op)->reply);
}

struct op *e2b_find(struct provider *provider, const char *conversation,
                    struct sandbox_list *found) {
  static const struct op_type type = {
      .name = "e2b.list", .step = listing_step, .release = listing_release};
  struct listing *self = OP_NEW(provider->driver, &type, struct listing);
  self->provider = provider;
  self->conversation = conversation;
  self->found = found;
  return &self->op;
}

static struct op *e2b_list(struct provider *provider, struct sandbox_list *found) {
  return e2b_find(provider, NULL, found);
}

const struct backend e2b_backend = {
    .name = "e2b",
    .isolated = true,
    .release = service_release,
    .attach = e2b_attach,
    .list = e2b_list,
    .create = e2b_create,
    .resume = e2b_resume,
    .pause = e2b_pause,
    .destroy = e2b_destroy,
    .renew = e2b_renew,
};
