/* The folder of all jobs. It has `lock`, which is held to add one, and the indexes `running` and
 * `ended`, which are made again if they are lost. Each job is a folder in it, named
 * `<conversation>.<id>`, with:
 *
 *   record, log   see record.h and log.h
 *   record.bell   a FIFO that the supervisor keeps open, so that a waiter wakes when it ends
 *   socket        see control.h
 *   size          a terminal's latest size, once it has been resized
 *   changes       what the job changed, for undo
 *   released      empty; it marks a released job
 *
 * Without the FIFO or the socket, runners poll. A job of a newer format is left alone. */
#pragma once

#include "runner/jobs/record.h"
#include "workspace/listing.h"

enum { JOB_ID_LENGTH = 8 }; /* hexadecimal digits */

/* Where a job would be. Release this and the next with free(). */
char *job_store_folder(const char *store, const char *conversation, const char *id);
/* The folder of one of this conversation's jobs, or NULL with NOT_FOUND. */
char *job_store_find(const char *store, const char *conversation, const char *id, struct error *);
/* The records of one conversation's jobs, or of all for NULL, oldest first. Each also has its
 * `folder`. Records that cannot be read are left out. */
cJSON *job_store_list(const char *store, const char *conversation);

/* Every name in the store. Returns 0 or an errno value; release the listing either way. */
int job_store_read_names(const char *store, struct listing *);
/* Whether it is the name of one of this conversation's jobs, or of any job for NULL. */
bool job_store_is_name(const char *name, const char *conversation);

/* Only asks for the kill that job_kill() waits for. */
void job_begin_kill(const char *folder);
/* Returns once the job no longer runs. */
bool job_kill(const char *folder, struct error *);
/* Fails if job_store_list() may leave out a job that runs. */
bool job_store_expect_all_listed(const char *store, const char *conversation, struct error *);
