#include "net/head.h"

#include <string.h>

static bool is_blank(char c) {
  return c == ' ' || c == '\t' || c == '\r';
}

/* 0 unless the line is like "HTTP/1.1 200 OK". */
static int parse_status(const char *line) {
  static const char PREFIX[] = "HTTP/1.";
  if (strncmp(line, PREFIX, strlen(PREFIX)) != 0) return 0;
  const char *minor = line + strlen(PREFIX);
  if ((minor[0] != '0' && minor[0] != '1') || minor[1] != ' ') return 0;
  const char *code = minor + 2;
  if (strspn(code, "0123456789") != 3 || (code[3] != '\0' && code[3] != ' ')) return 0;
  return (code[0] - '0') * 100 + (code[1] - '0') * 10 + (code[2] - '0');
}

static void end_line(struct http_head *head) {
  struct buffer *lines = &head->lines;
  while (lines->length > head->line_start && is_blank(lines->data[lines->length - 1])) {
    buffer_truncate(lines, lines->length - 1);
  }
  if (head->line_start == 0) {
    head->status = parse_status(buffer_string(lines));
    if (head->status == 0) head->state = HTTP_HEAD_INVALID;
  } else if (lines->length == head->line_start) {
    head->state = HTTP_HEAD_COMPLETE;
  }
  buffer_append(lines, "", 1);
  head->line_start = lines->length;
}

size_t http_head_feed(struct http_head *head, const char *bytes, size_t length) {
  size_t used = 0;
  while (used < length && head->state == HTTP_HEAD_PARTIAL) {
    char c = bytes[used++];
    if (c == '\0' || ++head->bytes_seen > HTTP_MAX_HEAD_BYTES) {
      head->state = HTTP_HEAD_INVALID;
    } else if (c == '\n') {
      end_line(head);
    } else {
      buffer_append(&head->lines, &c, 1);
    }
  }
  return used;
}

static const char *value_if_named(const char *line, const char *name) {
  for (; *name; line++, name++) {
    int lower = *line >= 'A' && *line <= 'Z' ? *line - 'A' + 'a' : *line;
    if (lower != *name) return NULL;
  }
  return *line == ':' ? line + 1 + strspn(line + 1, " \t") : NULL;
}

const char *http_head_find(const struct http_head *head, const char *name) {
  for (size_t at = 0; at < head->line_start; at += strlen(head->lines.data + at) + 1) {
    const char *value = value_if_named(head->lines.data + at, name);
    if (value) return value;
  }
  return NULL;
}

void http_head_fini(struct http_head *head) {
  buffer_fini(&head->lines);
  *head = (struct http_head){0};
}
