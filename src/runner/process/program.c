#include "runner/process/program.h"

#include <stdlib.h>

#include "core/memory.h"
#include "runner/disk/disk.h"
#include "runner/disk/os/file.h"
#include "runner/os/thread.h"
#include "workspace/path.h"
#include "workspace/problem.h"
#include "workspace/state.h"
#include "workspace/walk.h"

struct program {
  char *path; /* real */
  handle file;
  struct entry entry;
  struct mutex *restoring;
};

struct program *program_open(const char *path) {
  struct program *program = memory_alloc(sizeof *program);
  program->path = real_path_of(path, FOLLOW_LAST_LINK);
  program->file = disk_open(program->path);
  if (program->file != NO_HANDLE && handle_stat(program->file, &program->entry))
    handle_close(&program->file);
  program->restoring = mutex_new();
  return program;
}

void program_close(struct program *program) {
  handle_close(&program->file);
  mutex_free(program->restoring);
  free(program->path);
  free(program);
}

static int copy(const struct program *program, const struct place *place, handle to) {
  size_t size = (size_t)program->entry.size, length = 0;
  char *bytes = memory_alloc(size);
  int problem = file_read(program->file, 0, bytes, size, &length);
  if (!problem) problem = file_write(to, bytes, length);
  free(bytes);
  /* Windows has no mode to give, and no model to copy from. Elsewhere the start reports a failure.
   */
  if (!problem)
    (void)file_copy_metadata(to, place->folder, place->name, &program->entry, &(bool){0});
  return problem;
}

static int write_back(const struct program *program) {
  struct place place;
  place_find(&place, program->path, KEEP_LAST_LINK, NULL);
  char *draft = file_temporary_name();
  handle file;
  int problem = file_create(place.folder, draft, true, &file);
  if (!problem) {
    problem = copy(program, &place, file);
    handle_close(&file);
    if (!problem)
      problem = file_rename(place.folder, draft, place.folder, place.name, RENAME_REPLACING);
    if (problem) (void)file_remove(place.folder, draft);
  }
  free(draft);
  place_fini(&place);
  return problem;
}

/* Several runners may share the file and each put it back, so its identity says nothing. */
static bool is_in_place(const struct program *program) {
  return state_is_still_own(program->path, &program->entry);
}

bool program_restore(struct program *program, struct error *error) {
  /* One that may only be executed cannot be held. */
  if (program->file == NO_HANDLE || is_in_place(program)) return true;
  char *folder = path_parent(program->path);
  mutex_lock(program->restoring);
  int problem = state_restore_runner_folder(folder);
  if (!problem && !is_in_place(program)) problem = write_back(program);
  mutex_unlock(program->restoring);
  free(folder);
  return !problem || problem_say(&(struct subject){"put back the runner", program->path, error},
                                 FAIL_IO, "runner.removed", problem_text(problem));
}
