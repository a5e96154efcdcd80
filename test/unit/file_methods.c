/* The file methods under conditions that a link cannot arrange: another account, a failing disk, an
 * old kernel and a fast race. The request's input and output are stand-ins. Needs root. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include "runner/files/methods.h"
#include "unit/support/scratch.h"
#include "workspace/path.h"
#include "workspace/workspace.h"

enum { USER = 54321, STRANGER = 54322 };

static char *scratch, *other_disk;
static struct session session;
static const char *pending_input;
static struct error last_error;

bool request_read(struct request *request, struct buffer *input, bool *ended) {
  (void)request;
  *ended = !pending_input;
  if (pending_input) buffer_append_string(input, pending_input);
  pending_input = NULL;
  return true;
}

bool request_write(struct request *request, const void *bytes, size_t length) {
  (void)request, (void)bytes, (void)length;
  return true;
}

bool request_write_json_line(struct request *request, cJSON *value) {
  (void)request;
  cJSON_Delete(value);
  return true;
}

bool request_check(struct request *request) {
  (void)request;
  return true;
}

bool request_is_cancelled(struct request *request) {
  (void)request;
  return false;
}

/* Parameters are JSON with single quotes. A write gets "new". Gives the error's message. */
PRINTF_LIKE(2, 3) static const char *call(method *run, const char *format, ...) {
  struct buffer text = {0};
  va_list arguments;
  va_start(arguments, format);
  buffer_vprintf(&text, format, arguments);
  va_end(arguments);
  for (char *quote; (quote = strchr(text.data, '\''));) *quote = '"';
  cJSON *params = cJSON_Parse(text.data);
  struct request request = {&session, params, "chat", cJSON_CreateObject(), {0}};
  pending_input = "new";
  bool succeeded = run(&request);
  last_error = request.error;
  cJSON_Delete(request.reply);
  cJSON_Delete(params);
  buffer_fini(&text);
  assert_int_equal(succeeded, !last_error.code);
  return last_error.message;
}

static void become(uid_t account) {
  assert_int_equal(setresuid(0, 0, 0), 0);
  assert_int_equal(setresgid(account, account, 0), 0);
  assert_int_equal(setresuid(account, account, 0), 0);
}

static void begin_session(void) {
  workspace_free(session.workspace);
  char *program = path_join(scratch, "bin/runner");
  struct error error = {0};
  session.workspace = workspace_new(session.settings, program, &error);
  free(program);
  assert_string_equal(error.message, "");
}

/* The scratch folder is the home, the temp folder and the current folder. The account is USER. */
static int set_up(void **state) {
  (void)state;
  scratch = scratch_new(P_tmpdir);
  other_disk = scratch_new("/dev/shm");
  if (chown(scratch, USER, USER) || chown(other_disk, USER, USER) || chdir(scratch)) return -1;
  if (setenv("HOME", scratch, 1) || setenv("TMPDIR", scratch, 1)) return -1;
  become(USER);
  if (mkdir("bin", 0700) || mkdir("out", 0700)) return -1;
  session.settings = cJSON_Parse("{\"root\":\"~/work\",\"createRoot\":true,\"scope\":\"unit\"}");
  begin_session();
  return 0;
}

static int tear_down(void **state) {
  (void)state;
  become(0);
  workspace_free(session.workspace);
  cJSON_Delete(session.settings);
  session = (struct session){0};
  scratch_free(other_disk);
  scratch_free(scratch);
  return 0;
}

static struct stat status_of(const char *path) {
  struct stat status = {0};
  assert_int_equal(lstat(path, &status), 0);
  return status;
}

static void put_owned(const char *path, uid_t owner, gid_t group, mode_t mode) {
  become(0);
  put_file(path, "older", mode);
  assert_int_equal(chown(path, owner, group), 0);
  become(USER);
}

static void a_read_only_file_is_refused_except_to_root(void **state) {
  (void)state;
  put_file("work/f", "older", 0444);
  assert_int_equal(chmod("work/f", 0644) || setxattr("work/f", "user.tag", "red", 3, 0), 0);
  assert_int_equal(chmod("work/f", 0444), 0);
  assert_string_equal(call(method_write, "{'path':'f'}"), "write f: permission denied");
  become(0);
  assert_string_equal(call(method_write, "{'path':'f'}"), "");
  struct stat status = status_of("work/f");
  assert_true(status.st_size == 3 && status.st_uid == USER && status.st_gid == USER);
  assert_int_equal(status.st_mode & 07777, 0444);
  assert_int_equal(getxattr("work/f", "user.tag", NULL, 0), 3);
}

static void a_write_never_takes_over_a_file_or_widens_its_group(void **state) {
  (void)state;
  put_owned("work/theirs", STRANGER, STRANGER, 0666);
  assert_non_null(strstr(call(method_write, "{'path':'theirs'}"), "belongs to another account"));
  assert_int_equal(status_of("work/theirs").st_size, strlen("older"));
  put_owned("work/mine", USER, STRANGER, 0664);
  assert_string_equal(call(method_write, "{'path':'mine'}"), "");
  assert_int_equal(status_of("work/mine").st_mode & 07777, 0644);
  assert_int_equal(unlink("work/theirs") || unlink("work/mine") || rmdir("work"), 0);
}

static void a_protected_path_answers_alike_whatever_is_there(void **state) {
  (void)state;
  assert_int_equal(mkdir(".open", 0700) || mkdir(".shut", 0) || symlink("loop", ".open/loop"), 0);
  put_file(".open/key", "secret", 0600);
  static const char *const paths[] = {".open/key",   ".open/none", ".open/loop",
                                      ".open/key/x", ".shut/key",  ".none"};
  method *const methods[] = {method_read, method_stat, method_list, method_write, method_remove};
  for (size_t i = 0; i < 2 * COUNT_OF(paths) * COUNT_OF(methods); i++) {
    become(i % 2 ? USER : 0);
    call(methods[i / 2 % COUNT_OF(methods)], "{'path':'~/%s'}", paths[i / 2 / COUNT_OF(methods)]);
    assert_string_equal(strchr(last_error.message, ':'), ": is protected, which needs approval");
  }
  assert_string_equal(
      call(method_read, "{'path':'~/.shut/key','approved':['%s/.shut/key']}", scratch),
      "read ~/.shut/key: permission denied");
}

static void the_rights_of_folders_hold_as_for_any_program(void **state) {
  (void)state;
  assert_int_equal(mkdir("work/d", 0700) || mkdir("work/d/e", 0700), 0);
  put_file("work/d/e/f", "", 0600);
  assert_int_equal(chmod("work/d/e", 0100), 0);
  assert_string_equal(call(method_read, "{'path':'d/e/f'}"), "");
  assert_string_equal(call(method_list, "{'path':'d/e'}"), "list d/e: permission denied");
  assert_int_equal(chmod("work/d/e", 0500), 0);
  assert_string_equal(call(method_remove, "{'path':'d','recursive':true}"),
                      "remove d/e/f: permission denied");
  assert_string_equal(call(method_check, "{}"), "");
  assert_int_equal(chmod("work", 0500), 0);
  call(method_check, "{}");
  assert_string_equal(last_error.reason, "workspace.unusable");
}

static void a_disk_that_takes_no_more_leaves_all_as_it_was(void **state) {
  (void)state;
  put_file("work/f", "older", 0600);
  struct rlimit usual;
  assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
  signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){1, usual.rlim_max});
  int failures = !!*call(method_write, "{'path':'f'}");
  failures += !!*call(method_write, "{'path':'a/b/c'}");
  failures += !!*call(method_move, "{'from':'f','to':'%s/a/f','approved':['%s/a/f']}", other_disk,
                      other_disk);
  setrlimit(RLIMIT_FSIZE, &usual);
  assert_int_equal(failures, 3);
  assert_int_equal(last_error.code, FAIL_LIMIT);
  assert_int_equal(status_of("work/f").st_size, strlen("older"));
  assert_int_equal(unlink("work/f") || rmdir("work"), 0);
  char *parent = path_join(other_disk, "a");
  assert_int_equal(access(parent, F_OK), -1);
  free(parent);
}

static const char *move_across(const char *from) {
  return call(method_move, "{'from':'%s','to':'%s/new/d','approved':['%s/new/d']}", from,
              other_disk, other_disk);
}

static void a_tree_moves_to_another_file_system_whole_or_not_at_all(void **state) {
  (void)state;
  assert_int_not_equal(status_of(scratch).st_dev, status_of(other_disk).st_dev);
  assert_int_equal(mkdir("work/d", 0750) || symlink("../../out", "work/d/link"), 0);
  put_file("work/d/file", "older", 0751);
  assert_int_equal(utimensat(AT_FDCWD, "work/d/file", (struct timespec[]){{1, 0}, {86400, 0}}, 0),
                   0);
  assert_int_equal(mkfifo("work/d/pipe", 0600), 0);
  assert_non_null(strstr(move_across("d"), "cannot move to another file system"));
  assert_int_equal(unlink("work/d/pipe"), 0);

  char deep[256] = "work/deep";
  for (size_t level = 0, end = strlen(deep); level <= 100; level++, end += 2) {
    assert_int_equal(mkdir(deep, 0700), 0);
    memcpy(deep + end, "/d", 3);
  }
  assert_non_null(strstr(move_across("deep"), "too deep"));

  assert_string_equal(move_across("d"), "");
  assert_int_equal(access("work/d", F_OK), -1);
  assert_int_equal(chdir(other_disk), 0);
  struct stat file = status_of("new/d/file");
  assert_true(file.st_size == 5 && file.st_mtime == 86400 && (file.st_mode & 07777) == 0751);
  assert_int_equal(status_of("new/d").st_mode & 07777, 0750);
  assert_true(S_ISLNK(status_of("new/d/link").st_mode));
  assert_int_equal(rename("new/d", "d") || rmdir("new"), 0);
}

static atomic_bool swapping;

static void *swap_forever(void *unused) {
  while (swapping) renameat2(AT_FDCWD, "work/d", AT_FDCWD, "work/twin", RENAME_EXCHANGE);
  return unused;
}

static void nothing_outside_changes_while_a_folder_and_a_link_trade_places(void **state) {
  (void)state;
  assert_int_equal(mkdir("work/d", 0700) || symlink("../out", "work/twin"), 0);
  put_file("out/f", "older", 0600);
  pthread_t thread;
  swapping = true;
  assert_int_equal(pthread_create(&thread, NULL, swap_forever, NULL), 0);
  for (int written = 0, asked = 0; written < 100 || asked < 100;) {
    written += !*call(method_write, "{'path':'d/f'}");
    asked += last_error.code == FAIL_NEEDS_APPROVAL;
    call(method_move, "{'from':'d/f','to':'d/new/g','overwrite':true}");
    call(method_remove, "{'path':'d/f'}");
  }
  swapping = false;
  pthread_join(thread, NULL);
  assert_int_equal(status_of("out/f").st_size, strlen("older"));
  assert_int_equal(unlink("out/f") || rmdir("out"), 0);
}

static void the_state_folder_is_private_and_the_accounts_own(void **state) {
  (void)state;
  assert_new_string(path_join(scratch, "bin/state/unit"),
                    workspace_state_folder(session.workspace));
  assert_int_equal(chmod("bin/state/unit", 0777), 0);
  begin_session();
  assert_int_equal(status_of("bin/state/unit").st_mode & 07777, 0700);

  become(0);
  assert_int_equal(chown("bin/state", STRANGER, STRANGER) || chmod("bin/state", 0777), 0);
  become(USER);
  begin_session();
  const char *folder = workspace_state_folder(session.workspace);
  assert_new_string(string_format("%s/chatluna-environment-state-%d/unit", scratch, USER), folder);
  call(method_list, "{'path':'%s'}", folder);
  assert_int_equal(last_error.code, FAIL_NEEDS_APPROVAL);
}

/* The filter cannot be taken off, so this test comes last. */
static void a_kernel_without_renameat2_still_moves_and_writes(void **state) {
  (void)state;
  struct sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_renameat2, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  assert_int_equal(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  assert_int_equal(
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(steps), steps}), 0);
  assert_string_equal(call(method_write, "{'path':'d/a','exclusive':true}"), "");
  assert_string_equal(call(method_move, "{'from':'d/a','to':'d/b'}"), "");
  assert_string_equal(call(method_move, "{'from':'d','to':'e'}"), "");
  assert_int_equal(status_of("work/e/b").st_nlink, 1);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(a_read_only_file_is_refused_except_to_root),
      TEST(a_write_never_takes_over_a_file_or_widens_its_group),
      TEST(a_protected_path_answers_alike_whatever_is_there),
      TEST(the_rights_of_folders_hold_as_for_any_program),
      TEST(a_disk_that_takes_no_more_leaves_all_as_it_was),
      TEST(a_tree_moves_to_another_file_system_whole_or_not_at_all),
      TEST(nothing_outside_changes_while_a_folder_and_a_link_trade_places),
      TEST(the_state_folder_is_private_and_the_accounts_own),
      TEST(a_kernel_without_renameat2_still_moves_and_writes),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
