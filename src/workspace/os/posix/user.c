#include "workspace/os/user.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/memory.h"

static bool is_absolute(const char *path) {
  return path && path[0] == '/';
}

char *user_home(void) {
  const char *home = getenv("HOME");
  if (is_absolute(home)) return string_copy(home);
  const struct passwd *user = getpwuid(geteuid());
  return string_copy(user && is_absolute(user->pw_dir) ? user->pw_dir : "/");
}

/* Docker gives such a user "/", and Debian gives nobody "/nonexistent". */
static bool lacks_home(void) {
  char *home = user_home();
  bool lacks = geteuid() != 0 && access(home, strcmp(home, "/") == 0 ? W_OK : F_OK) != 0;
  free(home);
  return lacks;
}

void user_ensure_home(void) {
  static const char *const parents[] = {"/var/tmp", "/tmp"};
  for (size_t i = 0; i < COUNT_OF(parents) && lacks_home(); i++) {
    char *home = string_format("%s/home-%lu", parents[i], (unsigned long)geteuid());
    (void)mkdir(home, S_IRWXU); /* it is there from the second time on */
    if (access(home, W_OK) == 0) (void)setenv("HOME", home, 1);
    free(home);
  }
}

char *user_tag(void) {
  return string_format("%lu", (unsigned long)geteuid());
}

/* The "home" of a service is a folder such as /bin or /var/www. */
static bool can_log_in(const struct passwd *user) {
  static const char *const refusals[] = {"nologin", "false", "sync", "halt", "shutdown"};
  const char *slash = user->pw_shell ? strrchr(user->pw_shell, '/') : NULL;
  for (size_t i = 0; slash && i < COUNT_OF(refusals); i++) {
    if (strcmp(slash + 1, refusals[i]) == 0) return false;
  }
  return true;
}

void user_each_home(path_visitor *visit, void *context) {
  setpwent();
  for (const struct passwd *user; (user = getpwent());) {
    bool counts = user->pw_uid == 0 || user->pw_uid == geteuid() || can_log_in(user);
    if (counts && is_absolute(user->pw_dir)) visit(context, user->pw_dir);
  }
  endpwent();
}

void user_each_temp_folder(path_visitor *visit, void *context) {
  const char *const folders[] = {getenv("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"};
  for (size_t i = 0; i < COUNT_OF(folders); i++) {
    if (is_absolute(folders[i])) visit(context, folders[i]);
  }
}
