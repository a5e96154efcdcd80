/* A baseline's index, which a power cut or code in a sandbox may have damaged. The input is the
 * records of one batch, behind a header that is right, so that the checksum does not stop it. */
#include "core/bytes.h"
#include "fuzz/support/fuzz.h"
#include "runner/baseline/index.h"
#include "runner/disk/os/file.h"
#include "workspace/path.h"

enum { MAX_NODES = 40, FOLDER = 100, READING, WRITING };

static struct buffer on_disk, written;

int __wrap_file_open(handle folder, const char *name, handle *opened) {
  (void)folder, (void)name;
  *opened = READING;
  return 0;
}

int __wrap_file_create(handle folder, const char *name, bool is_private, handle *opened) {
  (void)folder, (void)name, (void)is_private;
  *opened = WRITING;
  return 0;
}

int __wrap_file_read(handle file, uint64_t offset, void *bytes, size_t space, size_t *length) {
  (void)file;
  *length = offset < on_disk.length ? size_min(space, on_disk.length - (size_t)offset) : 0;
  if (*length > 0) memcpy(bytes, on_disk.data + offset, *length);
  return 0;
}

int __wrap_floor_write(handle file, const void *bytes, size_t length, bool is_repaid) {
  (void)file, (void)is_repaid;
  buffer_append(&written, bytes, length);
  return 0;
}

int __wrap_file_rename(handle from_folder, const char *from, handle to_folder, const char *to,
                       enum rename_mode mode) {
  (void)from_folder, (void)from, (void)to_folder, (void)to, (void)mode;
  return 0;
}

int __wrap_file_remove(handle folder, const char *name) {
  (void)folder, (void)name;
  return 0;
}

void __wrap_handle_close(handle *opened) {
  *opened = NO_HANDLE;
}

/* No name leads out of the workspace, and each can be found again. Returns the number of nodes. */
static size_t check_tree(const struct node *node) {
  size_t count = 1;
  REQUIRE(node->depth <= TREE_MAX_DEPTH && node->entry.type != ENTRY_UNKNOWN);
  REQUIRE(node->entry.type != ENTRY_FILE || node->contents.hold_kind == HOLD_NONE);
  for (size_t i = 0; node_is_folder(node) && i < node->children.count; i++) {
    const struct node *child = node->children.nodes[i];
    REQUIRE(path_is_name(child->name) && child->parent == node);
    REQUIRE(node_find(node, child->name) == child);
    count += check_tree(child);
  }
  return count;
}

/* Leaves the tree's own index in `written`. */
static void load_and_save(void) {
  struct index index;
  struct node *root = node_new(NULL, "", &(struct entry){.type = ENTRY_FOLDER});
  index_init(&index, FOLDER, "/w");
  size_t count = index_load(&index, root, MAX_NODES);
  REQUIRE(count <= MAX_NODES && check_tree(root) == count && index.bytes <= on_disk.length);
  REQUIRE(index_save(&index, root, count));
  index_fini(&index);
  node_free(root);
}

void fuzz(struct input input) {
  char header[8];
  bytes_put_u32(header, (uint32_t)input.length);
  bytes_put_u32(header + 4, (uint32_t)digest_of_bytes(input.bytes, input.length));
  buffer_append(&on_disk, header, sizeof header);
  buffer_append(&on_disk, input.bytes, input.length);
  buffer_append(&on_disk, input.bytes, input.length); /* a torn end */
  load_and_save();

  /* What was saved loads as the same tree. */
  buffer_truncate(&on_disk, 0);
  buffer_move(&on_disk, &written);
  load_and_save();
  REQUIRE(buffer_equals(&written, on_disk.data, on_disk.length));
  buffer_fini(&on_disk);
  buffer_fini(&written);
}
