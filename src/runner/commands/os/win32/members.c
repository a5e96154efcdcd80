#include "runner/commands/os/win32/members.h"

#include "runner/commands/os/win32/process.h"

enum { LISTED_MEMBERS = 64 };

HANDLE members_new(void) {
  /* The second flag keeps a crash from waiting in a dialog. */
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                     JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE |
                                                     JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION};
  HANDLE job = CreateJobObjectW(NULL, NULL);
  if (job &&
      !SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits))
    process_close(&job);
  return job;
}

/* The id may have passed to another process since it was listed. */
static HANDLE open_member(HANDLE job, ULONG_PTR id) {
  HANDLE process = OpenProcess(SYNCHRONIZE | PROCESS_QUERY_INFORMATION, FALSE, (DWORD)id);
  BOOL is_member = FALSE;
  if (process) IsProcessInJob(process, job, &is_member);
  if (!is_member || WaitForSingleObject(process, 0) != WAIT_TIMEOUT) process_close(&process);
  return process;
}

bool members_pick(HANDLE job, HANDLE *member) {
  /* JOBOBJECT_BASIC_PROCESS_ID_LIST, with room. */
  struct {
    DWORD total, listed;
    ULONG_PTR ids[LISTED_MEMBERS];
  } list = {0};
  bool is_whole =
      QueryInformationJobObject(job, JobObjectBasicProcessIdList, &list, sizeof list, NULL);
  *member = NULL;
  for (DWORD i = 0; i < list.listed && !*member; i++) *member = open_member(job, list.ids[i]);
  return !is_whole || list.listed > 0;
}
