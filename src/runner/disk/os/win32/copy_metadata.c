/* The part of file.h that hands one file's rights and attributes to another. Alternate data streams
 * are not among them, so a write drops those. */
#include <errno.h>

#include "runner/disk/os/file.h"
#include "workspace/os/win32/native.h"

#include <aclapi.h>

#define KEPT_ATTRIBUTES                                                                            \
  (FILE_ATTRIBUTE_READONLY | FILE_ATTRIBUTE_HIDDEN | FILE_ATTRIBUTE_SYSTEM |                       \
   FILE_ATTRIBUTE_NOT_CONTENT_INDEXED)

static bool has_own_rule(ACL *rules) {
  void *rule;
  for (DWORD i = 0; rules && GetAce(rules, i, &rule); i++) {
    if (!(((const ACE_HEADER *)rule)->AceFlags & INHERITED_ACE)) return true;
  }
  return false;
}

static int give_rules(handle file, ACL *rules, bool inherits) {
  SECURITY_INFORMATION parts =
      DACL_SECURITY_INFORMATION |
      (inherits ? UNPROTECTED_DACL_SECURITY_INFORMATION : PROTECTED_DACL_SECURITY_INFORMATION);
  handle changeable;
  int problem =
      native_open(file, ".", (struct opening){.access = READ_CONTROL | WRITE_DAC}, &changeable);
  if (!problem)
    problem = problem_of_error(
        SetSecurityInfo((HANDLE)changeable, SE_FILE_OBJECT, parts, NULL, NULL, rules, NULL));
  handle_close(&changeable);
  return problem;
}

/* Most files only inherit their folder's rules, which the new one has already. */
static int copy_rules(handle model, handle file) {
  ACL *rules;
  PSECURITY_DESCRIPTOR security;
  int problem =
      problem_of_error(GetSecurityInfo((HANDLE)model, SE_FILE_OBJECT, DACL_SECURITY_INFORMATION,
                                       NULL, NULL, &rules, NULL, &security));
  if (problem) return problem;
  SECURITY_DESCRIPTOR_CONTROL control = 0;
  DWORD revision;
  GetSecurityDescriptorControl(security, &control, &revision);
  bool inherits = !(control & SE_DACL_PROTECTED);
  if (!inherits || has_own_rule(rules)) problem = give_rules(file, rules, inherits);
  LocalFree(security);
  return problem;
}

static void copy_attributes(handle model, handle file) {
  FILE_ATTRIBUTE_TAG_INFO old;
  handle changeable;
  if (native_attributes(model, &old) || !(old.FileAttributes & KEPT_ATTRIBUTES) ||
      native_open(file, ".", (struct opening){.access = FILE_WRITE_ATTRIBUTES}, &changeable))
    return;
  FILE_BASIC_INFO changes = {.FileAttributes =
                                 (old.FileAttributes & KEPT_ATTRIBUTES) | FILE_ATTRIBUTE_ARCHIVE};
  SetFileInformationByHandle((HANDLE)changeable, FileBasicInfo, &changes, sizeof changes);
  handle_close(&changeable);
}

/* Rules decide who has access here, so a new owner takes nothing from the old one. */
int file_copy_metadata(handle file, handle model_folder, const char *model_name,
                       const struct entry *model, bool *owner_kept) {
  (void)model;
  *owner_kept = true;
  handle original;
  int problem =
      native_open(model_folder, model_name, (struct opening){.access = READ_CONTROL}, &original);
  if (problem) return problem == ENOENT ? 0 : problem;
  copy_attributes(original, file);
  problem = copy_rules(original, file);
  handle_close(&original);
  return problem == ENOSYS ? 0 : problem; /* FAT has no rules */
}
