/* What a sandbox sends to the proxy, and a server's reply. A head and a body end at the same byte
 * however they are cut. A host is plain text with one spelling, and passes only a rule that names
 * it. The server gets one head, with one Host, which is the host that was checked. */
#include <arpa/inet.h>

#include "egress/message.h"
#include "fuzz/support/fuzz.h"

struct reading {
  struct buffer bytes;
  size_t scanned, head_length, body_length;
  struct proxy_request request;
  struct buffer forwarded;
};

static bool feed(void *context, const char *bytes, size_t length) {
  struct reading *self = context;
  buffer_append(&self->bytes, bytes, length);
  if (!self->head_length) {
    self->head_length = head_measure(self->bytes.data, self->bytes.length, &self->scanned);
    if (!self->head_length) return true;
    char *head = memcpy(memory_alloc(self->head_length), self->bytes.data, self->head_length);
    proxy_request_parse(&self->request, head, self->head_length, &self->forwarded);
    free(head);
    bytes = self->bytes.data + self->head_length;
    length = self->bytes.length - self->head_length;
  }
  size_t used = body_feed(&self->request.body, bytes, length);
  enum body_state state = self->request.body.state;
  REQUIRE(used == length || (used < length && (state == BODY_ENDED || state == BODY_INVALID)));
  self->body_length += used;
  return true;
}

static size_t count(const struct buffer *text, const char *word) {
  size_t found = 0;
  for (const char *at = text->data; (at = strcasestr(at, word)); at++) found++;
  return found;
}

static void check_same(const struct destination *to, const char *text, size_t length) {
  struct destination again;
  REQUIRE(destination_parse(&again, text, length) && strcmp(again.host, to->host) == 0);
  REQUIRE((again.port ? again.port : 80) == to->port);
}

static void check_destination(const struct destination *to) {
  REQUIRE(to->port > 0 && to->port < 65536 && *to->host);
  REQUIRE(is_made_of(to->host, to->is_address ? "0123456789abcdef.:" : KEY_ALPHABET "."));
  struct in_addr any_notation;
  REQUIRE(to->is_address || !inet_aton(to->host, &any_notation));
  char *text = string_format(strchr(to->host, ':') ? "[%s]:%u" : "%s:%u", to->host, to->port);
  check_same(to, text, strlen(text));
  free(text);

  cJSON *hosts = cJSON_Parse("[\"*.example.test\"]");
  const char *tail = to->host + strlen(to->host) - size_min(strlen(to->host), 13);
  bool is_named = strcmp(tail, ".example.test") == 0 && (to->port == 80 || to->port == 443);
  REQUIRE(hosts_allow(hosts, to) == is_named);
  cJSON_Delete(hosts);
}

static void check_forwarded(const struct buffer *head, const struct destination *to) {
  REQUIRE(strlen(head->data) == head->length);
  REQUIRE(head_measure(head->data, head->length, &(size_t){0}) == head->length);
  REQUIRE(count(head, "\r") == count(head, "\r\n") && count(head, "\n") == count(head, "\r\n"));
  REQUIRE(count(head, "\nhost:") == 1 && count(head, "\nproxy-") == 0 && count(head, "\n ") == 0);
  REQUIRE(count(head, "\nconnection:") == 1 && count(head, "\nconnection: close\r") == 1);
  REQUIRE(count(head, "\ncontent-length:") + count(head, "\ntransfer-encoding:") <= 1);
  REQUIRE(strchr(head->data, ' ')[1] == '/');
  const char *host = strstr(head->data, "\nHost: ") + strlen("\nHost: ");
  check_same(to, host, strcspn(host, "\r"));
}

static void check_as_reply(const struct reading *whole) {
  struct buffer head = {0};
  int status = reply_head_forward(whole->bytes.data, whole->head_length, &head);
  REQUIRE(status ? status >= 100 && status < 1000 : head.length == 0);
  REQUIRE(!status || head_measure(head.data, head.length, &(size_t){0}) == head.length);
  buffer_fini(&head);
}

void fuzz(struct input input) {
  struct reading whole = {0}, cut = {0};
  input_deliver(input, DELIVER_WHOLE, feed, &whole);
  input_deliver(input, DELIVER_IN_PIECES, feed, &cut);
  REQUIRE(whole.head_length == cut.head_length && whole.body_length == cut.body_length);
  REQUIRE(whole.request.body.state == cut.request.body.state);
  const struct destination *to = &whole.request.destination;
  if (whole.request.kind == PROXY_MALFORMED) REQUIRE(!*to->host && !to->port);
  if (whole.request.kind != PROXY_MALFORMED) check_destination(to);
  if (whole.request.kind == PROXY_HTTP) check_forwarded(&whole.forwarded, to);
  if (whole.request.kind != PROXY_HTTP) REQUIRE(whole.forwarded.length == 0);
  if (whole.head_length) check_as_reply(&whole);
  struct buffer *buffers[] = {&whole.bytes, &whole.forwarded, &cut.bytes, &cut.forwarded};
  for (size_t i = 0; i < COUNT_OF(buffers); i++) buffer_fini(buffers[i]);
}
