#include "egress/message.h"

#include <string.h>

enum { HTTP_PORT = 80, HTTPS_PORT = 443, MAX_LENGTH_DIGITS = 18, FIRST_FINAL_STATUS = 200 };

struct span {
  const char *bytes;
  size_t length;
};

size_t head_measure(const char *bytes, size_t length, size_t *scanned) {
  for (size_t end = size_min(length, MAX_HEAD_BYTES); *scanned < end; ++*scanned) {
    size_t at = *scanned;
    if (bytes[at] != '\n' || at == 0) continue;
    if (bytes[at - 1] == '\n' || (at > 1 && bytes[at - 1] == '\r' && bytes[at - 2] == '\n')) {
      return at + 1;
    }
  }
  return 0;
}

static struct span take(struct span *text, size_t length) {
  struct span taken = {text->bytes, length};
  *text = (struct span){text->bytes + length, text->length - length};
  return taken;
}

/* Takes all that comes before the first of `stops`. */
static struct span take_until(struct span *text, const char *stops) {
  size_t length = 0;
  while (length < text->length && (!text->bytes[length] || !strchr(stops, text->bytes[length]))) {
    length++;
  }
  return take(text, length);
}

/* Takes `prefix`, which is in lower case, if the text begins with it in any case. */
static bool skip(struct span *text, const char *prefix) {
  size_t length = strlen(prefix);
  if (text->length < length) return false;
  for (size_t i = 0; i < length; i++) {
    char c = text->bytes[i];
    if ((c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c) != prefix[i]) return false;
  }
  take(text, length);
  return true;
}

static bool is(struct span text, const char *word) {
  return skip(&text, word) && text.length == 0;
}

static struct span take_line(struct span *text) {
  struct span line = take_until(text, "\n");
  skip(text, "\n");
  if (line.length > 0 && line.bytes[line.length - 1] == '\r') line.length--;
  return line;
}

static bool is_control(char c) {
  return ((unsigned char)c < ' ' && c != '\t') || c == '\x7f';
}

static bool has_control(struct span text) {
  for (size_t i = 0; i < text.length; i++) {
    if (is_control(text.bytes[i])) return true;
  }
  return false;
}

static bool is_token(struct span text) {
  for (size_t i = 0; i < text.length; i++) {
    unsigned char c = (unsigned char)text.bytes[i];
    if (c <= ' ' || c > '~' || strchr("\"(),/:;<=>?@[\\]{}", c)) return false;
  }
  return text.length > 0;
}

static bool parse_number(struct span text, uint64_t *number) {
  *number = 0;
  if (text.length == 0 || text.length > MAX_LENGTH_DIGITS) return false;
  for (size_t i = 0; i < text.length; i++) {
    if (text.bytes[i] < '0' || text.bytes[i] > '9') return false;
    *number = *number * 10 + (uint64_t)(text.bytes[i] - '0');
  }
  return true;
}

static struct span trim(struct span text) {
  while (skip(&text, " ") || skip(&text, "\t")) continue;
  while (text.length > 0 && strchr(" \t", text.bytes[text.length - 1])) text.length--;
  return text;
}

static bool is_hop_by_hop(struct span name) {
  return is(name, "connection") || is(name, "keep-alive") || is(name, "upgrade") ||
         skip(&name, "proxy-");
}

static void append_line(struct buffer *out, struct span line) {
  buffer_append(out, line.bytes, line.length);
  buffer_append_string(out, "\r\n");
}

/* Whatever a server might frame in another way than we do is refused. */
static bool forward_fields(struct span fields, struct body *body, struct buffer *out) {
  bool is_framed = false;
  for (struct span line; (line = take_line(&fields)).length > 0;) {
    struct span value = line, name = take_until(&value, ":");
    if (has_control(line) || !is_token(name) || !skip(&value, ":")) return false;
    bool is_counted = is(name, "content-length");
    if (is_counted || is(name, "transfer-encoding")) {
      value = trim(value);
      if (is_framed || !(is_counted ? parse_number(value, &body->left) : is(value, "chunked"))) {
        return false;
      }
      is_framed = true;
      body->state = !is_counted ? BODY_CHUNK_START : body->left ? BODY_COUNTED : BODY_ENDED;
    }
    if (!is_hop_by_hop(name) && !is(name, "host")) append_line(out, line);
  }
  buffer_append_string(out, "Connection: close\r\n\r\n");
  return true;
}

static void append_host(struct buffer *out, const struct destination *to) {
  bool is_ipv6 = strchr(to->host, ':');
  buffer_printf(out, "Host: %s%s%s", is_ipv6 ? "[" : "", to->host, is_ipv6 ? "]" : "");
  if (to->port != HTTP_PORT) buffer_printf(out, ":%u", to->port);
  buffer_append_string(out, "\r\n");
}

static enum proxy_kind parse(struct proxy_request *self, struct span head, struct buffer *out) {
  struct destination *to = &self->destination;
  struct span line = take_line(&head);
  if (has_control(line)) return PROXY_MALFORMED;
  struct span method = take_until(&line, " ");
  skip(&line, " ");
  struct span target = take_until(&line, " \t");
  bool is_old = is(line, " http/1.0");
  if (!is_token(method) || !(is_old || is(line, " http/1.1"))) return PROXY_MALFORMED;
  if (is(method, "connect")) {
    self->body.state = BODY_ENDLESS;
    bool is_whole = destination_parse(to, target.bytes, target.length) && to->port;
    return is_whole ? PROXY_TUNNEL : PROXY_MALFORMED;
  }

  bool is_https = skip(&target, "https://");
  if (!is_https && !skip(&target, "http://")) return PROXY_MALFORMED;
  struct span authority = take_until(&target, "/?");
  if (!destination_parse(to, authority.bytes, authority.length)) return PROXY_MALFORMED;
  if (!to->port) to->port = is_https ? HTTPS_PORT : HTTP_PORT;
  if (is_https) return PROXY_PLAIN_HTTPS;
  skip(&target, "/");
  buffer_printf(out, "%.*s /%.*s HTTP/1.%d\r\n", (int)method.length, method.bytes,
                (int)target.length, target.bytes, !is_old);
  append_host(out, to);
  return forward_fields(head, &self->body, out) ? PROXY_HTTP : PROXY_MALFORMED;
}

void proxy_request_parse(struct proxy_request *self, const char *head, size_t length,
                         struct buffer *forwarded) {
  size_t before = forwarded->length;
  *self = (struct proxy_request){0};
  self->kind = parse(self, (struct span){head, length}, forwarded);
  if (self->kind != PROXY_MALFORMED) return;
  *self = (struct proxy_request){0};
  buffer_truncate(forwarded, before);
}

int reply_head_forward(const char *head, size_t length, struct buffer *forwarded) {
  struct span rest = {head, length}, first = take_line(&rest), words = first;
  if (!skip(&words, "http/1.1 ") && !skip(&words, "http/1.0 ")) return 0;
  struct span code = take_until(&words, " ");
  uint64_t status;
  if (code.length != 3 || !parse_number(code, &status) || code.bytes[0] == '0') return 0;
  append_line(forwarded, first);
  for (struct span line; (line = take_line(&rest)).length > 0;) {
    struct span value = line;
    if (!is_hop_by_hop(take_until(&value, ":"))) append_line(forwarded, line);
  }
  if (status >= FIRST_FINAL_STATUS) buffer_append_string(forwarded, "Connection: close\r\n");
  buffer_append_string(forwarded, "\r\n");
  return (int)status;
}

static int hex_value(char c) {
  if (c >= '0' && c <= '9') return c - '0';
  return (c | ' ') >= 'a' && (c | ' ') <= 'f' ? (c | ' ') - 'a' + 10 : -1;
}

static enum body_state after_line(const struct body *body) {
  switch (body->state) {
  case BODY_CHUNK_SIZE:
  case BODY_CHUNK_EXTENSION: return body->left ? BODY_CHUNK_DATA : BODY_TRAILER_START;
  case BODY_CHUNK_END: return BODY_CHUNK_START;
  case BODY_TRAILER: return BODY_TRAILER_START;
  case BODY_TRAILER_START: return BODY_ENDED;
  default: return BODY_INVALID;
  }
}

/* For each byte of a chunked body that is not data. Lines must end with CR LF. */
static enum body_state after_byte(struct body *body, char c) {
  bool was_after_return = body->is_after_return;
  body->is_after_return = c == '\r';
  if (was_after_return) return c == '\n' ? after_line(body) : BODY_INVALID;
  if (c == '\r') return body->state;
  if (is_control(c) || body->state == BODY_CHUNK_END) return BODY_INVALID;
  if (body->state == BODY_CHUNK_EXTENSION) return BODY_CHUNK_EXTENSION;
  if (body->state == BODY_TRAILER_START || body->state == BODY_TRAILER) return BODY_TRAILER;
  if (c == ';' && body->state == BODY_CHUNK_SIZE) return BODY_CHUNK_EXTENSION;
  if (hex_value(c) < 0 || body->left > UINT32_MAX) return BODY_INVALID;
  body->left = body->left * 16 + (uint64_t)hex_value(c);
  return BODY_CHUNK_SIZE;
}

size_t body_feed(struct body *body, const char *bytes, size_t length) {
  if (body->state == BODY_ENDLESS) return length;
  size_t used = 0;
  while (used < length && body->state != BODY_ENDED && body->state != BODY_INVALID) {
    if (body->state != BODY_COUNTED && body->state != BODY_CHUNK_DATA) {
      body->state = after_byte(body, bytes[used]);
      used += body->state != BODY_INVALID;
      continue;
    }
    size_t data = body->left < length - used ? (size_t)body->left : length - used;
    used += data;
    body->left -= data;
    if (body->left == 0) body->state = body->state == BODY_COUNTED ? BODY_ENDED : BODY_CHUNK_END;
  }
  return used;
}
