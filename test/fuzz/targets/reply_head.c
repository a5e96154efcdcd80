/* The head of an HTTP reply. It reads alike however it is cut, takes no byte of the body, and gives
 * only header values that stand in it. */
#include "fuzz/support/fuzz.h"
#include "net/head.h"

struct reading {
  struct http_head head;
  size_t used;
};

static bool feed(void *context, const char *bytes, size_t length) {
  struct reading *reading = context;
  size_t used = http_head_feed(&reading->head, bytes, length);
  REQUIRE(used == length || (used < length && reading->head.state != HTTP_HEAD_PARTIAL));
  reading->used += used;
  return true;
}

static void check_header(const struct reading *whole, const struct reading *cut, const char *bytes,
                         const char *name) {
  const char *value = http_head_find(&whole->head, name);
  const char *other = http_head_find(&cut->head, name);
  REQUIRE(value ? other && strcmp(value, other) == 0 : !other);
  REQUIRE(!value || (!strchr(value, '\n') && memmem(bytes, whole->used, value, strlen(value))));
}

void fuzz(struct input input) {
  struct reading whole = {0}, cut = {0};
  input_deliver(input, DELIVER_WHOLE, feed, &whole);
  input_deliver(input, DELIVER_IN_PIECES, feed, &cut);
  REQUIRE(whole.used == cut.used && whole.used <= HTTP_MAX_HEAD_BYTES + 1);
  REQUIRE(whole.head.state == cut.head.state && whole.head.status == cut.head.status);
  if (whole.head.state == HTTP_HEAD_COMPLETE) {
    REQUIRE(whole.head.status > 0 && whole.head.status < 1000);
    REQUIRE(input.bytes[whole.used - 1] == '\n');
    REQUIRE(!memmem(input.bytes, whole.used - 1, "\n\r\n", 3));
  }
  check_header(&whole, &cut, input.bytes, "date");
  check_header(&whole, &cut, input.bytes, "retry-after");
  http_head_fini(&whole.head);
  http_head_fini(&cut.head);
}
