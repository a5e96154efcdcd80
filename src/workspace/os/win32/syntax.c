/* Our form of a Windows path is "C:/a/b" or "//server/share/a/b". This file includes nothing of
 * Windows, so that its tests run anywhere. */
#include "workspace/os/syntax.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "workspace/path.h"

enum { DRIVE_BYTES = sizeof "C:/" - 1, PREFIX_BYTES = sizeof "//?/" - 1 };

static bool is_between(char byte, char first, char last) {
  return byte >= first && byte <= last;
}

static bool has_drive(const char *path) {
  return (is_between(path[0], 'A', 'Z') || is_between(path[0], 'a', 'z')) && path[1] == ':' &&
         path[2] == '/';
}

bool syntax_is_share(const char *path) {
  return path[0] == '/' && path[1] == '/';
}

size_t syntax_anchor_length(const char *path) {
  if (has_drive(path)) return DRIVE_BYTES;
  if (!syntax_is_share(path)) return 0;
  const char *server_end = strchr(path + 2, '/');
  const char *share_end = server_end ? strchr(server_end + 1, '/') : NULL;
  return share_end ? (size_t)(share_end + 1 - path) : strlen(path);
}

static bool is_word(const char *text, size_t length, const char *word) {
  return length == strlen(word) && path_starts_any_case(text, word);
}

/* Other programs open a device for these, whatever the extension. */
static bool is_device(const char *name) {
  static const char *const devices[] = {"con", "prn", "aux", "nul", "conin$", "conout$"};
  static const char *const numbers[] = {"1", "2", "3", "4", "5", "6", "7", "8", "9", "¹", "²", "³"};
  size_t length = strcspn(name, "./");
  while (length > 0 && name[length - 1] == ' ') length--;
  for (size_t i = 0; i < COUNT_OF(devices); i++) {
    if (is_word(name, length, devices[i])) return true;
  }
  if (!path_starts_any_case(name, "com") && !path_starts_any_case(name, "lpt")) return false;
  for (size_t i = 0; i < COUNT_OF(numbers); i++) {
    if (is_word(name + 3, length - 3, numbers[i])) return true;
  }
  return false;
}

/* A colon starts a stream's name, and other programs drop a last dot or space. Either would be a
 * second spelling of some file. */
static bool is_name(const char *name, size_t length) {
  for (size_t i = 0; i < length; i++) {
    if ((unsigned char)name[i] < ' ' || strchr("<>:\"|?*", name[i])) return false;
  }
  return length > 0 && name[length - 1] != '.' && name[length - 1] != ' ' && !is_device(name);
}

static bool has_only_names(const char *path) {
  while (*(path += strspn(path, "/"))) {
    size_t length = strcspn(path, "/");
    if (!is_word(path, length, ".") && !is_word(path, length, "..") && !is_name(path, length))
      return false;
    path += length;
  }
  return true;
}

/* `path` starts with the server's name. */
static char *import_share(const char *path) {
  size_t server_length = strcspn(path, "/");
  if (!is_name(path, server_length) || !path[server_length]) return NULL;
  const char *share = path + server_length + 1;
  size_t length = strcspn(share, "/");
  if (!is_name(share, length) || is_word(share, length, "pipe") ||
      is_word(share, length, "mailslot") || is_word(share, length, "ipc$"))
    return NULL;

  char *imported = string_format("//%s%s", path, share[length] ? "" : "/");
  for (char *at = imported, *end = at + syntax_anchor_length(imported); at < end; at++) {
    if (is_between(*at, 'A', 'Z')) *at += 'a' - 'A';
  }
  return imported;
}

static char *import_drive(const char *path) {
  char *imported = string_copy(path);
  if (is_between(*imported, 'a', 'z')) *imported -= 'a' - 'A';
  return imported;
}

/* Behind these lie drives and shares, but also raw disks, pipes and every other kernel object. */
static bool has_device_prefix(const char *path) {
  return path_starts_any_case(path, "//?/") || path_starts_any_case(path, "//./") ||
         path_starts_any_case(path, "/?\?/");
}

static char *import_anchor(const char *path) {
  if (has_device_prefix(path)) {
    path += PREFIX_BYTES;
    if (path_starts_any_case(path, "unc/")) return import_share(path + strlen("unc/"));
    return has_drive(path) ? import_drive(path) : NULL;
  }
  if (syntax_is_share(path)) return import_share(path + 2);
  return has_drive(path) ? import_drive(path) : string_copy(path);
}

char *syntax_import(const char *path) {
  char *slashed = string_copy(path);
  for (char *at = slashed; (at = strchr(at, '\\'));) *at = '/';
  char *imported = import_anchor(slashed);
  free(slashed);
  if (imported && has_only_names(imported + syntax_anchor_length(imported))) return imported;
  free(imported);
  return NULL;
}
