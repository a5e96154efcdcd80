/* Tar files, an image's /etc/passwd, and the progress of a pull. The first byte picks one. */
#include "backends/docker/formats/passwd.h"
#include "backends/docker/formats/progress.h"
#include "backends/docker/formats/tar.h"
#include "fuzz/support/fuzz.h"

enum { BLOCK_BYTES = 512, MAX_SHORT_PATH_BYTES = 100 };

static void read_tar(struct input input) {
  const struct buffer archive = {(char *)input.bytes, input.length, 0};
  struct buffer content = {0};
  bool is_file = tar_read_file(&archive, &content);
  REQUIRE(is_file ? content.length + BLOCK_BYTES <= input.length : content.length == 0);
  REQUIRE(memmem(input.bytes, input.length, buffer_string(&content), content.length));
  buffer_fini(&content);
}

static void write_tar(struct input input) {
  char *name = input_line(&input), *path = string_format("/%s", name);
  uint32_t id = input_below(&input, 256) * 0x01010101U;
  const struct buffer content = {(char *)input.bytes, input.length, 0};
  struct buffer archive = {0}, read = {0};
  tar_add(&archive, &(struct tar_entry){path, false, 0755, id, id, &content});
  tar_finish(&archive);
  REQUIRE(archive.length % BLOCK_BYTES == 0);
  REQUIRE(memmem(archive.data, archive.length, name, strlen(name) + 1));
  if (strlen(path) <= MAX_SHORT_PATH_BYTES) {
    REQUIRE(tar_read_file(&archive, &read) && buffer_equals(&read, input.bytes, input.length));
  }
  buffer_fini(&archive);
  buffer_fini(&read);
  free(path);
  free(name);
}

static void find_account(struct input input) {
  char *user = input_line(&input), *passwd = string_copy_n(input.bytes, input.length);
  struct user_ids ids;
  bool found = passwd_find_ids(user, passwd, &ids);
  REQUIRE(ids.uid <= INT32_MAX && ids.gid <= INT32_MAX);
  user[strcspn(user, ":")] = '\0';
  if (!is_made_of(user, "0123456789")) {
    REQUIRE(!found || strstr(passwd, user));
  } else if (found && strtoull(user, NULL, 10) <= INT32_MAX) {
    REQUIRE(ids.uid == strtoull(user, NULL, 10));
  }
  free(passwd);
  free(user);
}

static bool feed_progress(void *context, const char *bytes, size_t length) {
  struct pull_progress *progress = context;
  struct error error = {0};
  bool going = pull_progress_feed(progress, bytes, length, &error);
  REQUIRE(going == !error.code);
  REQUIRE(progress->done <= progress->total && progress->line.length <= PULL_MAX_LINE_BYTES);
  return going;
}

static void read_progress(struct input input) {
  struct pull_progress whole = {0}, cut = {0};
  bool succeeded = input_deliver(input, DELIVER_WHOLE, feed_progress, &whole);
  REQUIRE(input_deliver(input, DELIVER_IN_PIECES, feed_progress, &cut) == succeeded);
  REQUIRE(whole.done == cut.done && whole.total == cut.total);
  pull_progress_fini(&whole);
  pull_progress_fini(&cut);
}

void fuzz(struct input input) {
  static void (*const checks[])(struct input) = {read_tar, write_tar, find_account, read_progress};
  void (*check)(struct input) = INPUT_ITEM(&input, checks);
  check(input);
}
