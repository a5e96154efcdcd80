/* Compares the walk with the kernel on random trees of folders, files and links. */
#include "workspace/walk.h"

#include <errno.h>

#include "core/buffer.h"
#include "unit/support/scratch.h"
#include "workspace/path.h"

enum { TREES = 120, ENTRIES_PER_TREE = 24, PATHS_PER_TREE = 150 };

static const char *const names[] = {"a", "b", "c"};

/* Absolute if `start` is given. */
static char *random_path(uint64_t *seed, const char *start) {
  static const char *const steps[] = {"a", "b", "c", "a", "b", "c", "..", ".", "a/"};
  struct buffer path = {0};
  if (start) buffer_printf(&path, "%s/", start);
  buffer_append_string(&path, RANDOM_ITEM(seed, steps));
  for (size_t count = random_below(seed, 3); count > 0; count--)
    buffer_printf(&path, "/%s", RANDOM_ITEM(seed, steps));
  if (path.data[path.length - 1] == '/') buffer_truncate(&path, path.length - 1);
  return buffer_take(&path);
}

static void grow_tree(uint64_t *seed, const char *top) {
  char *folders[ENTRIES_PER_TREE + 1] = {string_copy(top)};
  size_t count = 1;
  for (int i = 0; i < ENTRIES_PER_TREE; i++) {
    const char *parent = folders[random_below(seed, count)];
    char *path = path_join(parent, RANDOM_ITEM(seed, names));
    char *target = random_path(seed, random_below(seed, 3) ? NULL : top);
    size_t kind = random_below(seed, 5);
    if (kind < 2 && mkdir(path, 0700) == 0) folders[count++] = string_copy(path);
    if (kind == 2) (void)mknod(path, S_IFREG | 0600, 0);
    if (kind > 2 && symlink(target, path) != 0) assert_int_equal(errno, EEXIST);
    free(target);
    free(path);
  }
  while (count > 0) free(folders[--count]);
}

static char *path_of_descriptor(int descriptor) {
  char link[64], path[PATH_MAX_BYTES];
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  ssize_t length = readlink(link, path, sizeof path);
  assert_true(length > 0);
  return string_copy_n(path, (size_t)length);
}

/* Whatever the walk made of the path, its handle and name lead to the path that gets the verdict.
 */
static void assert_consistent(const struct place *place) {
  char *folder = path_of_descriptor((int)place->folder);
  assert_new_string(path_join(folder, place->name), place->path);
  assert_null(strstr(place->path, "/.."));
  free(folder);
}

/* The kernel's errno value, or 0. */
static int compare(const char *path, enum last_link last_link) {
  struct place place;
  place_find(&place, path, last_link, NULL);
  assert_consistent(&place);
  int opened = open(path, O_PATH | (last_link == KEEP_LAST_LINK ? O_NOFOLLOW : 0));
  int problem = opened < 0 ? errno : 0;
  if (!problem) {
    struct stat status;
    assert_int_equal(fstat(opened, &status), 0);
    assert_int_equal(place.problem, 0);
    assert_int_equal(place.entry.number, status.st_ino);
    assert_new_string(path_of_descriptor(opened), place.path);
    close(opened);
  }
  if (problem == ELOOP) assert_int_equal(place.problem, ELOOP);
  place_fini(&place);
  return problem;
}

/* Lets the kernel create the missing file, and says whether it could. */
static bool compare_creation(const char *path, const char *scratch) {
  struct place place;
  place_find(&place, path, FOLLOW_LAST_LINK, NULL);
  int created = path_below(place.path, scratch) ? open(path, O_WRONLY | O_CREAT, 0600) : -1;
  if (created >= 0) {
    assert_int_equal(place.problem, ENOENT);
    assert_new_string(path_of_descriptor(created), place.path);
    assert_int_equal(unlink(place.path), 0);
    close(created);
  }
  place_fini(&place);
  return created >= 0;
}

/* The tree lies some levels down, so that ".." stays in the scratch folder. */
static char *make_top(const char *scratch) {
  struct buffer top = {0};
  buffer_append_string(&top, scratch);
  for (int level = 0; level < 8; level++) {
    buffer_append_string(&top, "/up");
    assert_int_equal(mkdir(top.data, 0700), 0);
  }
  return buffer_take(&top);
}

static void the_walk_ends_where_the_kernel_does(void **state) {
  (void)state;
  size_t found = 0, loops = 0, created = 0;
  for (uint64_t tree = 0; tree < TREES; tree++) {
    uint64_t seed = tree;
    char *scratch = scratch_new(P_tmpdir), *top = make_top(scratch);
    grow_tree(&seed, top);
    for (int i = 0; i < PATHS_PER_TREE; i++) {
      char *path = random_path(&seed, top);
      (void)compare(path, KEEP_LAST_LINK);
      int problem = compare(path, FOLLOW_LAST_LINK);
      found += problem == 0;
      loops += problem == ELOOP;
      created += problem == ENOENT && compare_creation(path, scratch);
      free(path);
    }
    free(top);
    scratch_free(scratch);
  }
  assert_true(found > 2000 && loops > 200 && created > 200);
}

static void forty_links_are_followed_and_no_more(void **state) {
  (void)state;
  char *scratch = scratch_new(P_tmpdir);
  for (int i = 1; i <= 41; i++) {
    char *link = string_format("%s/%d", scratch, i), *target = string_format("%d", i - 1);
    assert_int_equal(symlink(i == 1 ? "." : target, link), 0);
    assert_int_equal(compare(link, FOLLOW_LAST_LINK), i <= 40 ? 0 : ELOOP);
    free(target);
    free(link);
  }
  scratch_free(scratch);
}

static void a_path_that_climbs_too_often_is_given_up(void **state) {
  (void)state;
  char *scratch = scratch_new(P_tmpdir);
  struct buffer path = {0};
  buffer_append_string(&path, scratch);
  for (int i = 0; i < 1000; i++) buffer_append_string(&path, "/a");
  for (int i = 0; i < 400; i++) buffer_append_string(&path, "/..");
  struct place place;
  place_find(&place, path.data, FOLLOW_LAST_LINK, NULL);
  assert_int_equal(place.problem, ENAMETOOLONG);
  place_fini(&place);
  buffer_fini(&path);
  scratch_free(scratch);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_walk_ends_where_the_kernel_does),
      cmocka_unit_test(forty_links_are_followed_and_no_more),
      cmocka_unit_test(a_path_that_climbs_too_often_is_given_up),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
