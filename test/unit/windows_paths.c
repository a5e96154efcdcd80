/* The walk with Windows' syntax, on a disk that is a table, because Wine has no junctions. The
 * files included here take the place of their POSIX twins. */
#include <errno.h>
#include <strings.h>

#include "unit/support/scratch.h"
#include "workspace/walk.h"

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "runner/process/os/win32/command_line.c"
#include "workspace/os/win32/reparse.c"
#include "workspace/os/win32/syntax.c"
#include "workspace/os/win32/wide.c"
/* NOLINTEND(bugprone-suspicious-include) */

#define TAG_CLOUD_FILE 0x9000001AU
#define TAG_LINUX_LINK 0xA000001DU

/* A handle is an index. */
static const struct node {
  const char *path;
  uint32_t tag;
  const char *target;
} disk[] = {
    {.path = "C:/"},
    {.path = "C:/Bot"},
    {.path = "C:/Out"},
    {.path = "C:/Work"},
    {.path = "C:/Work/Real"},
    {.path = "//nas/share/"},
    {"C:/Work/near", TAG_JUNCTION, "\\??\\c:\\work\\REAL\\"},
    {"C:/Work/away", TAG_JUNCTION, "\\??\\C:\\Out"},
    {"C:/Work/secret", TAG_JUNCTION, "\\??\\C:\\bot"},
    {"C:/Work/loop", TAG_JUNCTION, "\\??\\C:\\Work\\loop"},
    {"C:/Work/volume", TAG_JUNCTION, "\\??\\Volume{0}\\"},
    {"C:/Work/relative", TAG_SYMBOLIC_LINK, "..\\Out"},
    {"C:/Work/rooted", TAG_SYMBOLIC_LINK, "\\Out"},
    {"C:/Work/remote", TAG_SYMBOLIC_LINK, "\\??\\UNC\\NAS\\share"},
    {"C:/Work/linux", TAG_LINUX_LINK, "Real"},
    {"C:/Work/cloud", TAG_CLOUD_FILE, ""},
};

static unsigned shares_opened;

static int find_node(handle folder, const char *name, handle *found) {
  char *path = folder == NO_HANDLE ? string_copy(name) : path_join(disk[folder].path, name);
  *found = NO_HANDLE;
  for (size_t i = 0; i < COUNT_OF(disk); i++) {
    if (strcasecmp(disk[i].path, path) == 0) *found = (handle)i;
  }
  free(path);
  return *found == NO_HANDLE ? ENOENT : 0;
}

/* A REPARSE_DATA_BUFFER whose target comes after its label. */
static struct buffer reparse_data(const struct node *node) {
  wide_char *units = wide_from_text(node->target);
  uint16_t bytes = (uint16_t)(2 * strlen(node->target));
  struct buffer data = {0};
  buffer_append(&data, &node->tag, 4);
  buffer_append(&data, (uint16_t[]){0, 0, 2, bytes, 0, 2}, 12);
  if (node->tag == TAG_SYMBOLIC_LINK) buffer_append(&data, &(uint32_t){0}, 4);
  buffer_append(&data, u"L", 2);
  buffer_append(&data, units, bytes);
  free(units);
  return data;
}

void handle_close(handle *opened) {
  *opened = NO_HANDLE;
}

int handle_stat(handle opened, struct entry *entry) {
  entry->type = reparse_is_link(disk[opened].tag) ? ENTRY_LINK : ENTRY_FOLDER;
  return 0;
}

char *folder_anchor_alias(const char *anchor) {
  return strcmp(anchor, "S:/") == 0 ? string_copy("C:/bot") : NULL;
}

int folder_open_anchor(const char *anchor, handle *opened) {
  shares_opened += syntax_is_share(anchor);
  return find_node(NO_HANDLE, anchor, opened);
}

int folder_open(handle folder, const char *name, handle *opened) {
  return find_node(folder, name, opened);
}

int folder_stat(handle folder, const char *name, struct entry *entry) {
  handle found;
  return find_node(folder, name, &found) ? ENOENT : handle_stat(found, entry);
}

char *folder_stored_name(handle folder, const char *name) {
  handle found;
  return find_node(folder, name, &found) ? NULL : string_copy(strrchr(disk[found].path, '/') + 1);
}

int folder_read_link(handle folder, const char *name, char **target) {
  handle found;
  if (find_node(folder, name, &found)) return ENOENT;
  struct buffer data = reparse_data(&disk[found]);
  int problem = reparse_read_target(data.data, data.length, target);
  buffer_fini(&data);
  return problem;
}

int folder_make(handle folder, const char *name) {
  (void)folder, (void)name;
  return EROFS;
}

int folder_remove(handle folder, const char *name) {
  return folder_make(folder, name);
}

void folder_sync(handle folder) {
  (void)folder;
}

static const struct rule rules[] = {{RULE_TREE, "C:/Bot", NULL}, {RULE_ALIAS, "//", NULL}};
static const struct boundary boundary = {
    .root = "C:/Work", .home = "C:/Out", .rules = rules, .rule_count = COUNT_OF(rules)};

static void the_verdict_is_on_where_a_junction_leads(void **state) {
  (void)state;
  static const struct {
    const char *given, *path, *zone;
    int problem;
  } cases[] = {
      {"near", "C:/Work/Real", "inside", 0},
      {"CLOUD\\f", "C:/Work/cloud/f", "inside", ENOENT},
      {"AWAY\\f", "C:/Out/f", "outside", ENOENT},
      {"away\\..\\work\\real", "C:/Work/Real", "inside", 0},
      {"relative/f", "C:/Out/f", "outside", ENOENT},
      {"rooted/f", "C:/Out/f", "outside", ENOENT},
      {"~\\f", "C:/Out/f", "outside", ENOENT},
      {"secret\\f", "C:/Bot/f", "protected", ENOENT},
      {"s:\\f", "C:/Bot/f", "protected", ENOENT},
      {"loop/f", "C:/Work/loop", "inside", ELOOP},
      {"volume/f", "C:/Work/volume", "inside", EILSEQ},
      {"linux/f", "C:/Work/linux", "inside", EILSEQ},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    struct place place;
    place_find_escaped(&place, cases[i].given, FOLLOW_LAST_LINK, &boundary);
    assert_string_equal(place.path, cases[i].path);
    assert_string_equal(zone_name(boundary_zone(&boundary, place.path)), cases[i].zone);
    assert_int_equal(place.problem, cases[i].problem);
    place_fini(&place);
  }
}

static void a_share_is_not_opened_before_a_person_agrees(void **state) {
  (void)state;
  for (unsigned has_agreed = 0; has_agreed <= 1; has_agreed++) {
    struct boundary view = boundary;
    view.opens_shares = has_agreed;
    struct place place;
    place_find_escaped(&place, "remote\\f", FOLLOW_LAST_LINK, &view);
    assert_string_equal(place.path, "//nas/share/f");
    assert_int_equal(boundary_zone(&view, place.path), ZONE_PROTECTED);
    assert_int_equal(shares_opened, has_agreed);
    place_fini(&place);
  }
}

static void reparse_data_that_is_cut_short_is_refused(void **state) {
  (void)state;
  struct buffer data = reparse_data(&(struct node){"", TAG_SYMBOLIC_LINK, "target"});
  for (size_t length = 1; length < data.length; length++) {
    char *cut = malloc(length), *target = NULL;
    memcpy(cut, data.data, length);
    assert_int_not_equal(reparse_read_target(cut, length, &target), 0);
    free(cut);
  }
  buffer_fini(&data);
}

static void a_junction_is_written_as_windows_lays_it_out(void **state) {
  (void)state;
  /* The tag, the length of the rest, and the offset and length of each name. */
  static const uint16_t header[] = {0x0003, 0xA000, 36, 0, 0, 16, 18, 8};
  static const uint16_t names[] = u"\\?\?\\C:\\a\0C:\\a";
  struct buffer data = {0};
  reparse_write_junction(&data, "C:/a");
  assert_int_equal(data.length, sizeof header + sizeof names);
  assert_memory_equal(data.data, header, sizeof header);
  assert_memory_equal(data.data + sizeof header, names, sizeof names);
  char *target = NULL;
  assert_int_equal(reparse_read_target(data.data, data.length, &target), 0);
  assert_new_string(target, "C:/a");
  buffer_fini(&data);
}

static void only_the_names_of_files_are_accepted(void **state) {
  (void)state;
  static const char *const refused[] = {
      "nul",
      "a/CON.txt",
      "aux .c",
      "com1",
      "LPT¹.log",
      "conout$",
      "f:s",
      "f::$DATA",
      "C:f",
      "C:",
      "f.",
      "f /g",
      "a\nb",
      "a<",
      "\\\\.\\C:",
      "\\\\.\\pipe\\p",
      "\\\\?\\GLOBALROOT\\a",
      "\\\\server",
      "//s/pipe/p",
      "//?/UNC/s/IPC$",
      "//s/../a",
  };
  for (size_t i = 0; i < COUNT_OF(refused); i++) assert_null(syntax_import(refused[i]));
  assert_new_string(syntax_import("console\\com10\\.nul\\..\\a.b"), "console/com10/.nul/../a.b");
  assert_new_string(syntax_import("\\\\?\\d:\\A"), "D:/A");
  assert_new_string(syntax_import("\\\\NAS\\Share"), "//nas/share/");
}

static void any_name_of_windows_survives_as_text(void **state) {
  (void)state;
  static const wide_char units[] = {'a', 0xE9, 0x4E2D, 0xD83D, 0xDE00, 0xDBFF, 0xDC00, 0xFFFF};
  uint64_t seed = 1;
  for (int round = 0; round < 2000; round++) {
    wide_char name[6] = {0};
    for (size_t i = 0; i + 1 < COUNT_OF(name); i++) name[i] = RANDOM_ITEM(&seed, units);
    char *text = wide_to_text(name, COUNT_OF(name) - 1);
    wide_char *back = wide_from_text(text);
    assert_memory_equal(back, name, sizeof name);
    free(back);
    free(text);
  }
  assert_new_string(wide_to_text(u"中😀", 3), "中😀");
}

static void arguments_are_quoted_as_the_c_runtime_reads_them(void **state) {
  (void)state;
  static const char *const arguments[] = {"C:\\a\\", "", "a b\\", "a\\\"b", "a&b"};
  struct buffer line = {0};
  for (size_t i = 0; i < COUNT_OF(arguments); i++) command_line_add(&line, arguments[i]);
  assert_new_string(buffer_take(&line), "C:\\a\\ \"\" \"a b\\\\\" \"a\\\\\\\"b\" \"a&b\"");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_verdict_is_on_where_a_junction_leads),
      cmocka_unit_test(a_share_is_not_opened_before_a_person_agrees),
      cmocka_unit_test(reparse_data_that_is_cut_short_is_refused),
      cmocka_unit_test(a_junction_is_written_as_windows_lays_it_out),
      cmocka_unit_test(only_the_names_of_files_are_accepted),
      cmocka_unit_test(any_name_of_windows_survives_as_text),
      cmocka_unit_test(arguments_are_quoted_as_the_c_runtime_reads_them),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
