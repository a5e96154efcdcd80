/* The folders of a session, and each conversation's boundary. A workspace never changes once made,
 * so all threads share it. Paths are the target's own bytes unless a comment says "escaped", which
 * is how JSON holds them (workspace/escape.h). */
#pragma once

#include "core/error.h"
#include "core/json.h"
#include "workspace/boundary.h"

/* In a conversation's place, for work on the console page. It has no folder of its own. */
#define OPERATOR_KEY "_operator"

struct workspace;

/* `settings` are the parameters of `hello`; `program` is the runner's own file. A missing root is
 * no failure here: workspace_enter() reports it. */
struct workspace *workspace_new(const cJSON *settings, const char *program, struct error *);
void workspace_free(struct workspace *);
/* Adds `root` and `home`. */
void workspace_describe(const struct workspace *, cJSON *facts);

/* Protects one more folder, in a sandbox too. For `hello`, before any boundary is made. */
void workspace_protect(struct workspace *, const char *path);

/* The real path of the machine's whole `root`, which need not exist. */
const char *workspace_root(const struct workspace *);
/* The real path of the user's home folder, which need not exist. */
const char *workspace_home(const struct workspace *);
/* The real path of a protected folder for this scope: 0700, the user's own, and not inside the
 * workspace. */
const char *workspace_state_folder(const struct workspace *);
/* Makes that folder again if it has been removed. Otherwise it takes one system call. */
bool workspace_restore_state(const struct workspace *, struct error *);

/* Fills in the conversation's boundary, whose `root` is its real workspace. Makes that folder if
 * the settings allow. Release the boundary with boundary_fini(), which is harmless after a failure.
 * Without a conversation, it is the boundary of the machine's whole `root`. */
bool workspace_enter(const struct workspace *, const char *conversation, struct boundary *,
                     struct error *);
/* The same boundary, whether or not its `root` exists. It does no I/O. */
struct boundary workspace_boundary(const struct workspace *, const char *conversation);

/* The real path of the folder that an escaped `cwd` names; NULL or "" is the workspace. The folder
 * may lie in any zone. Returns NULL on failure. Release it with free(). */
char *workspace_resolve_cwd(const struct boundary *, const char *cwd, struct error *);

enum survey_finding {
  SURVEY_OPEN,      /* a file or folder with nothing protected in it */
  SURVEY_PROTECTED, /* nothing in it is open, except perhaps the workspace */
  SURVEY_MIXED,     /* a folder that is not protected but may hold something that is */
};

typedef void survey_visitor(void *context, const char *real_path, enum survey_finding);

/* Enumerates the protected paths that exist now, and all that lies around them, for a sandbox whose
 * rules can only allow. It starts at "/" and enters only the mixed folders, each after visiting it.
 * Links are left out. The findings hold until an entry of a mixed folder changes. */
void workspace_survey(const struct boundary *, survey_visitor *, void *context);
/* The same from the boundary's `root`, which that does not reach within a protected folder. */
void workspace_survey_root(const struct boundary *, survey_visitor *, void *context);
