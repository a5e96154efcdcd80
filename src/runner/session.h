/* What `hello` settles for the life of the link. Read-only after that, so all threads share it. */
#pragma once

#include "core/json.h"

struct session {
  const char *program;     /* the absolute path of the runner's own file */
  struct streams *streams; /* the server's */
  cJSON *settings;         /* the parameters of `hello` */

  struct workspace *workspace; /* paths and their rules */
  char *job_store;             /* the folder of all jobs */
  struct undo_store *undo;     /* change sets */
  struct baselines *baselines; /* what commands change */
  struct commands *commands;   /* shell, environment, supervisors and confinement */
};

struct request;
struct stream_type;

/* Runs the request's method. The addon sends nothing else until `hello` has been answered. */
bool session_serve(struct session *, struct request *);
/* The method of a request that opens a stream, or NULL with the request's error. */
const struct stream_type *session_find_stream(struct session *, struct request *);
/* No request may be running. */
void session_fini(struct session *);
