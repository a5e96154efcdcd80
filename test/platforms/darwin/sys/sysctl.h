/* Of the macOS header, only what the runner uses. */
#pragma once

#include <sys/time.h>
#include <sys/types.h>

enum { CTL_KERN, KERN_PROC, KERN_PROC_ALL, KERN_PROCARGS2 };
enum { SZOMB = 'Z' };

struct kinfo_proc {
  struct {
    pid_t p_pid;
    char p_stat;
    struct timeval p_starttime;
  } kp_proc;
  struct {
    pid_t e_ppid, e_pgid;
  } kp_eproc;
};

int sysctl(const int *name, unsigned length, void *answer, size_t *size, const void *change,
           size_t change_size);
