#include "backends/docker/formats/passwd.h"

#include <string.h>

enum { FIELD_UID = 2, FIELD_GID };

/* These all take a field that ends at a colon, a newline or the end of the text. */
static size_t field_length(const char *field) {
  return strcspn(field, ":\n");
}

/* An empty field if the line has too few. */
static const char *field_at(const char *line, int index) {
  for (; index > 0; index--) {
    line += field_length(line);
    if (*line != ':') return "";
    line++;
  }
  return line;
}

static bool parse_id(const char *field, uint32_t *id) {
  size_t length = field_length(field);
  uint64_t value = 0;
  for (size_t i = 0; i < length; i++) {
    if (field[i] < '0' || field[i] > '9') return false;
    value = value * 10 + (uint64_t)(field[i] - '0');
    if (value > INT32_MAX) return false;
  }
  if (length > 0) *id = (uint32_t)value;
  return length > 0;
}

static bool find_in_passwd(const char *user, const char *passwd, struct user_ids *ids) {
  uint32_t uid = 0;
  bool numeric = parse_id(user, &uid);
  size_t length = field_length(user);
  for (const char *line = passwd; *line; line += strcspn(line, "\n")) {
    line += strspn(line, "\n");
    struct user_ids listed;
    if (!parse_id(field_at(line, FIELD_UID), &listed.uid) ||
        !parse_id(field_at(line, FIELD_GID), &listed.gid)) {
      continue;
    }
    bool same_name = field_length(line) == length && memcmp(line, user, length) == 0;
    if (numeric ? listed.uid == uid : same_name) {
      *ids = listed;
      return true;
    }
  }
  return false;
}

bool passwd_find_ids(const char *user, const char *passwd, struct user_ids *ids) {
  *ids = (struct user_ids){0};
  bool found =
      field_length(user) == 0 || find_in_passwd(user, passwd, ids) || parse_id(user, &ids->uid);
  (void)parse_id(field_at(user, 1), &ids->gid);
  return found;
}
