/* What `hello` settles for the life of the link. Read-only after that, so all threads share it.
 *
 * `hello` comes first, once, and has no conversation. It replies with TargetFacts, `disk`, and in a
 * sandbox `hostDisk`. Its parameters:
 *
 *   root                   the workspace; `~` is the home folder
 *   createRoot             make it whenever it is missing, which is otherwise an error
 *   perConversation        each conversation works in `root/<conversation>`, made on first use
 *   scope                  names the installation and machine; state lives in `state/<scope>`
 *                          beside the runner's file, or else in the temp folder
 *   isolated               a sandbox: no path is protected, and `sudo -n` may end a command
 *   protectedPaths         added to the built-in ones
 *   protectedPatterns      each has `names` (workspace/pattern.h), and perhaps a `base` to start at
 *   isBotHost, botBootId   this is the bot's host, or is if its kernel has that boot id
 *   shell                  overrides the choice of shell
 *   env                    added to each command's environment, as in process/expand.h
 *   loginPath              take PATH from the user's login and interactive shells, once
 *   timeZone               sets TZ to its `name` if the target has that zone, or else to its `rule`
 *   proxyPort              listen there (proxy/proxy.h), and set the proxy variables of commands
 *   maxFileBytes           in a sandbox, the largest file that the runner or a command can write
 *   quotaFolder            a folder on the file system that the disk limit counts; `/` by default
 *   mayRollBack            count this link, and reply with the count as `generation`
 *   undo                   `enabled`, `maxBytes` and `maxAgeMs`; the limits always hold */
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
