/* An archive from a sandbox, unpacked onto a disk in memory that ignores case. Whatever is made,
 * also by an archive that then fails, stays inside the copy and holds nothing that was not asked.
 */
#include <errno.h>
#include <strings.h>

#include "fuzz/support/fuzz.h"
#include "runner/archive/unpack.h"
#include "runner/autorun/names.h"
#include "runner/disk/floor.h"
#include "runner/disk/recursive.h"
#include "runner/files/mount.h"

enum { MAX_NODES = 64, MAX_FOLLOWED = 40, ABOVE = 0, TOP = 1, LOST = -1 };

/* A handle is an index here. */
static struct node {
  handle parent;
  char *name, *target;
  struct entry entry;
} nodes[MAX_NODES];
static handle node_count;
static int open_handles;
static struct input unread;
static size_t piece_bytes;

bool request_read(struct request *request, struct buffer *input, bool *ended) {
  (void)request;
  struct input piece = input_take(&unread, piece_bytes);
  buffer_append(input, piece.bytes, piece.length);
  *ended = piece.length == 0;
  return true;
}

bool request_write(struct request *request, const void *bytes, size_t length) {
  (void)request, (void)bytes;
  return length == 1;
}

bool request_flush(struct request *request) {
  return !request->error.code;
}

bool request_check(struct request *request) {
  return !request->error.code;
}

bool access_expect_file_name(const struct access *access) {
  return access != NULL;
}

/* The system would follow any other name past the folder. */
static handle find(handle folder, const char *name) {
  REQUIRE(folder >= 0 && folder < node_count && nodes[folder].entry.type == ENTRY_FOLDER);
  REQUIRE(*name && !strchr(name, '/') && strcmp(name, "..") != 0);
  if (strcmp(name, ".") == 0) return folder;
  for (handle i = TOP; i < node_count; i++) {
    if (nodes[i].parent == folder && strcasecmp(nodes[i].name, name) == 0) return i;
  }
  return LOST;
}

static int make(handle folder, const char *name, enum entry_type type, const char *target) {
  if (find(folder, name) != LOST) return EEXIST;
  if (node_count == MAX_NODES) return ENOSPC;
  REQUIRE((folder == ABOVE) == (node_count == TOP));
  REQUIRE(!autorun_path_is_named(name, false) &&
          (folder != TOP || strcasecmp(name, "secret") != 0));
  nodes[node_count++] =
      (struct node){folder, string_copy(name), string_copy(target), {.type = type, .mode = 0755}};
  return 0;
}

int folder_stat(handle folder, const char *name, struct entry *entry) {
  handle found = find(folder, name);
  if (found != LOST) *entry = nodes[found].entry;
  return found == LOST ? ENOENT : 0;
}

int folder_open(handle folder, const char *name, handle *opened) {
  handle found = find(folder, name);
  if (found == LOST || nodes[found].entry.type != ENTRY_FOLDER) return ENOTDIR;
  *opened = found;
  open_handles++;
  return 0;
}

void __wrap_handle_close(handle *opened) {
  open_handles -= *opened != NO_HANDLE;
  *opened = NO_HANDLE;
}

int folder_make(handle folder, const char *name) {
  return make(folder, name, ENTRY_FOLDER, "");
}

int __wrap_file_create(handle folder, const char *name, bool is_private, handle *opened) {
  REQUIRE(is_private);
  int problem = make(folder, name, ENTRY_FILE, "");
  if (!problem) *opened = node_count - 1;
  open_handles += !problem;
  return problem;
}

int __wrap_floor_write(handle file, const void *bytes, size_t length, bool is_repaid) {
  REQUIRE(!is_repaid);
  free(memcpy(memory_alloc(length + 1), bytes, length)); /* so that ASan looks at them */
  nodes[file].entry.size += length;
  return 0;
}

void file_set_permissions(handle file, uint32_t mode) {
  (void)mode;
  REQUIRE(file >= TOP && nodes[file].entry.type == ENTRY_FILE);
}

int floor_check(handle on_disk, struct claim claim) {
  (void)on_disk, (void)claim;
  return 0;
}

int file_remake_link(handle folder, const char *name, const char *target, const struct entry *old) {
  return make(folder, name, old->type, target);
}

int file_make_hard_link(handle from_folder, const char *from, handle to_folder, const char *to) {
  handle original = find(from_folder, from);
  REQUIRE(original > TOP && nodes[original].entry.type == ENTRY_FILE);
  return make(to_folder, to, ENTRY_FILE, "");
}

int file_set_rights(handle folder, const char *name, const struct entry *wanted, bool may_set_id) {
  REQUIRE(find(folder, name) != LOST && !may_set_id && !(wanted->mode & 04000));
  return 0;
}

void file_set_modified(handle folder, const char *name, struct file_time time) {
  REQUIRE(find(folder, name) != LOST && time.nanoseconds >= 0 && time.nanoseconds < 1000000000);
}

/* Only a merge, a mount or a disk without hard links needs these. */
#define UNREACHED(type, name, ...)                                                                 \
  type name(__VA_ARGS__) {                                                                         \
    fuzz_fail(#name, __FILE__, __LINE__);                                                          \
  }
#pragma clang diagnostic ignored "-Wunused-parameter"
UNREACHED(char *, file_temporary_name, void)
UNREACHED(int, __wrap_file_remove, handle folder, const char *name)
UNREACHED(int, __wrap_file_rename, handle a, const char *from, handle b, const char *to,
          enum rename_mode mode)
UNREACHED(bool, folders_share_mount, handle a, handle b)
UNREACHED(int, copy_tree, struct request *request, handle from_folder, const char *from,
          handle to_folder, const char *to)
UNREACHED(void, mount_give_to_owner, handle old_folder, handle folder, const char *name)

/* Follows a link as the system does, which must never pass above the top. */
static handle follow(handle link, int *followed) {
  handle at = ++*followed > MAX_FOLLOWED ? LOST : nodes[link].parent;
  REQUIRE(*nodes[link].target != '/');
  char *path = string_copy(nodes[link].target), *rest = NULL;
  for (char *name = strtok_r(path, "/", &rest); name && at != LOST;
       name = strtok_r(NULL, "/", &rest)) {
    if (nodes[at].entry.type != ENTRY_FOLDER)
      at = LOST;
    else
      at = strcmp(name, "..") == 0 ? nodes[at].parent : find(at, name);
    REQUIRE(at != ABOVE);
    if (at != LOST && nodes[at].entry.type == ENTRY_LINK) at = follow(at, followed);
  }
  free(path);
  return at;
}

/* Appends what came of it. */
static void unpack(struct input input, size_t bytes_at_once, struct buffer *outcome) {
  unread = input;
  piece_bytes = bytes_at_once;
  nodes[ABOVE].entry.type = ENTRY_FOLDER;
  node_count = TOP;
  char root[] = "/w", path[] = "/w/copy", secret[] = "/w/copy/secret";
  struct rule rule = {RULE_TREE, secret, NULL};
  struct request request = {.reply = cJSON_CreateObject()};
  struct access access = {
      .request = &request,
      .subject = {"copy to", "copy", &request.error},
      .boundary = {.root = root, .home = "/home", .rules = &rule, .rule_count = 1},
      .place = {.path = path},
  };
  bool done = unpack_tree(&access, (struct unpack_options){.guards_autorun = true}, ABOVE, "draft");
  REQUIRE(done == !request.error.code && open_handles == 0);
  REQUIRE(!done || (unread.length == 0 && node_count > TOP && nodes[TOP].entry.type != ENTRY_LINK));

  char *reply = json_print(request.reply);
  buffer_printf(outcome, "%s %s", reply, request.error.message);
  free(reply);
  cJSON_Delete(request.reply);
  for (handle i = TOP; i < node_count; i++) {
    if (nodes[i].entry.type == ENTRY_LINK) (void)follow(i, &(int){0});
  }
  for (handle i = TOP; i < node_count; i++) {
    buffer_printf(outcome, "%s %u", nodes[i].name, (unsigned)nodes[i].entry.size);
    free(nodes[i].name);
    free(nodes[i].target);
  }
}

void fuzz(struct input input) {
  struct buffer whole = {0}, in_pieces = {0};
  unpack(input, input.length, &whole);
  unpack(input, 1 + input.length % 7, &in_pieces);
  REQUIRE(buffer_equals(&whole, in_pieces.data, in_pieces.length));
  buffer_fini(&whole);
  buffer_fini(&in_pieces);
}
