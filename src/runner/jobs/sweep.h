/* Keeps a store's ended jobs within their limits. */
#pragma once

/* Removes the ended jobs that are too old or too many, and has those that run counted. Its time
 * grows with the store. It takes no lock, since sweeps that overlap choose the same jobs.
 * `own_name` is the name of the caller's job. */
void job_sweep(const char *store, const char *conversation, const char *own_name);
