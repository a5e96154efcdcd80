#include "workspace/os/user.h"

#include <stdlib.h>

#include "core/memory.h"
#include "workspace/os/win32/native.h"
#include "workspace/path.h"

#include <sddl.h>

#define PROFILE_LIST L"SOFTWARE\\Microsoft\\Windows NT\\CurrentVersion\\ProfileList"

/* NTUSER.DAT is the user's registry. */
const char *const user_private_prefixes[] = {".", "AppData", "NTUSER.", NULL};

const struct system_rule system_rules[] = {
    /* A share may be one of this computer's own folders, as //localhost/c$ is. */
    {RULE_ALIAS, "//", NULL},
    {RULE_TREE, "C:/Windows/System32/config", NULL},
    {RULE_TREE, "C:/ProgramData/ssh", NULL},
    {RULE_HOMES, "C:/Users", "."},
    {RULE_HOMES, "C:/Users", "AppData"},
    {RULE_TREE, NULL, NULL},
};

char *user_home(void) {
  const wide_char *profile = _wgetenv(L"USERPROFILE");
  char *home = profile ? native_import(profile) : NULL;
  return home ? home : string_copy("C:/");
}

/* The user's SID. */
/* No sandbox runs Windows. */
void user_ensure_home(void) {}

char *user_tag(void) {
  union {
    TOKEN_USER token;
    char space[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
  } user;
  DWORD length;
  HANDLE token;
  char *text = NULL;
  if (OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token)) {
    if (GetTokenInformation(token, TokenUser, &user, sizeof user, &length))
      ConvertSidToStringSidA(user.token.User.Sid, &text);
    CloseHandle(token);
  }
  char *tag = string_copy(text ? text : "unknown");
  LocalFree(text);
  return tag;
}

static void visit_native(const wide_char *native, path_visitor *visit, void *context) {
  char *path = native_import(native);
  if (path) visit(context, path);
  free(path);
}

void user_each_home(path_visitor *visit, void *context) {
  HKEY profiles;
  if (RegOpenKeyExW(HKEY_LOCAL_MACHINE, PROFILE_LIST, 0, KEY_READ, &profiles)) return;
  wide_char user[MAX_PATH], home[PATH_MAX_BYTES];
  for (DWORD i = 0; !RegEnumKeyW(profiles, i, user, COUNT_OF(user)); i++) {
    DWORD size = sizeof home;
    if (!RegGetValueW(profiles, user, L"ProfileImagePath", RRF_RT_REG_SZ, NULL, home, &size))
      visit_native(home, visit, context);
  }
  RegCloseKey(profiles);
}

void user_each_temp_folder(path_visitor *visit, void *context) {
  wide_char folder[MAX_PATH + 1];
  DWORD length = GetTempPathW(COUNT_OF(folder), folder);
  if (length > 0 && length < COUNT_OF(folder)) visit_native(folder, visit, context);
}
