/* The part of folder.h that keeps a folder to one user. */
#include <errno.h>
#include <stdlib.h>

#include "core/memory.h"
#include "workspace/os/folder.h"
#include "workspace/os/user.h"
#include "workspace/os/win32/native.h"

#include <aclapi.h>
#include <sddl.h>

/* Full access for the user and the system, and none from the folder above. */
#define PRIVATE_RIGHTS "D:P(A;OICI;FA;;;%s)(A;OICI;FA;;;SY)"

/* What an elevated program makes belongs to the administrators. */
static int check_owner(handle folder, const char *user) {
  PSID owner, own = NULL;
  PSECURITY_DESCRIPTOR security;
  int problem =
      problem_of_error(GetSecurityInfo((HANDLE)folder, SE_FILE_OBJECT, OWNER_SECURITY_INFORMATION,
                                       &owner, NULL, NULL, NULL, &security));
  if (problem) return problem;
  bool is_trusted = owner && ConvertStringSidToSidA(user, &own) &&
                    (EqualSid(owner, own) || IsWellKnownSid(owner, WinBuiltinAdministratorsSid));
  LocalFree(own);
  LocalFree(security);
  return is_trusted ? 0 : EPERM;
}

static int open_or_make(handle folder, const char *name, const char *user, handle *opened) {
  struct opening how = {
      .access = READ_CONTROL, .disposition = FILE_OPEN_IF, .options = FILE_DIRECTORY_FILE};
  char *rights = string_format(PRIVATE_RIGHTS, user);
  int problem = problem_of(ConvertStringSecurityDescriptorToSecurityDescriptorA(
      rights, SDDL_REVISION_1, &how.security, NULL));
  if (!problem) problem = native_open(folder, name, how, opened);
  LocalFree(how.security);
  free(rights);
  return problem;
}

int folder_make_private(handle folder, const char *name) {
  char *user = user_tag();
  handle made = NO_HANDLE;
  struct entry entry;
  int problem = open_or_make(folder, name, user, &made);
  if (!problem) problem = handle_stat(made, &entry);
  if (!problem) problem = entry.type == ENTRY_FOLDER ? check_owner(made, user) : ENOTDIR;
  if (!problem) problem = folder_check_writable(made, ".");
  handle_close(&made);
  free(user);
  return problem;
}
