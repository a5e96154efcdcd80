#include "runner/process/os/tree.h"

#include <stdlib.h>

#include "core/memory.h"
#include "runner/disk/disk.h"
#include "runner/os/thread.h"
#include "runner/process/os/win32/console.h"
#include "runner/process/os/win32/ipc.h"
#include "runner/process/os/win32/process.h"
#include "workspace/os/win32/wide.h"

enum {
  DRAIN_BYTES = 1024 * 1024, /* a process that still writes must not hold us here */
  PIPE_END_WAIT_MS = 100,
  CONSOLE_END_WAIT_MS = 2000,
  UNWATCHED_PAUSE_MS = 10,
  LISTED_MEMBERS = 64,
};

struct tree {
  const struct launch *launch;
  struct tree_state state;
  HANDLE job;
  HANDLE watched; /* the shell, and after it each other member in turn */
  struct pipe input, output[OUTPUT_STREAMS];
  void *console;
  struct buffer typed; /* on its way to the console */
  bool was_killed;
};

static HANDLE stop;

/* A command shares our console, so a Ctrl-C that it sends to its own processes comes here too. */
static BOOL WINAPI ignore_keys(DWORD event) {
  return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
}

void tree_setup(void) {
  stop = process_stop_event(GetCurrentProcess());
  if (!stop) exit(EXIT_FAILURE);
  SetConsoleCtrlHandler(ignore_keys, TRUE);
}

/* No process can leave it, and all die when it is closed, so they never outlive their supervisor.
 * NULL, with the last error, on failure. */
static HANDLE job_object_new(void) {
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

/* Returns whether any process is left. If so, `*member` is one that runs, to be closed by the
 * caller, or NULL if none can be opened just now. */
static bool pick_member(HANDLE job, HANDLE *member) {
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

static const char *script_path(const struct launch *launch) {
  return json_string(launch->script_file, "path", NULL);
}

static bool write_script(const struct launch *launch, struct error *error) {
  if (!script_path(launch)) return true;
  struct buffer text = {0};
  buffer_append_string(&text, json_string(launch->script_file, "text", ""));
  wide_char *path = wide_from_path(script_path(launch));
  HANDLE file =
      CreateFileW(path, GENERIC_WRITE, 0, NULL, CREATE_NEW, FILE_ATTRIBUTE_TEMPORARY, NULL);
  DWORD length;
  bool written = (file != INVALID_HANDLE_VALUE &&
                  WriteFile(file, text.data, (DWORD)text.length, &length, NULL)) ||
                 process_fail(error, "write the script", script_path(launch));
  if (file != INVALID_HANDLE_VALUE) CloseHandle(file);
  free(path);
  buffer_fini(&text);
  return written;
}

/* Even with no input, stdin is a pipe: programs take NUL for a terminal. */
static bool connect_pipes(struct tree *tree, HANDLE ends[STANDARD_HANDLES], struct error *error) {
  bool connected = pipe_open(&tree->input, PIPE_TO_CHILD, &ends[0]) &&
                   pipe_open(&tree->output[OUTPUT_STDOUT], PIPE_FROM_CHILD, &ends[1]) &&
                   (tree->launch->merge_output ||
                    pipe_open(&tree->output[OUTPUT_STDERR], PIPE_FROM_CHILD, &ends[2]));
  return connected || process_fail(error, "connect", "the command's pipes");
}

/* The console gets the pipes, and the shell gets the console. */
static bool connect_console(struct tree *tree, HANDLE ends[STANDARD_HANDLES], struct error *error) {
  tree->console = console_open(tree->launch->terminal, ends[0], ends[1], error);
  for (size_t i = 0; i < STANDARD_HANDLES; i++) process_close(&ends[i]);
  /* We may have inherited deafness to Ctrl-C, and would pass it on. */
  SetConsoleCtrlHandler(NULL, FALSE);
  return tree->console != NULL;
}

/* It is in the job before its first instruction, so no child of it is born outside. */
static bool start_shell(struct tree *tree, HANDLE ends[STANDARD_HANDLES], struct error *error) {
  const struct launch *launch = tree->launch;
  struct process_plan plan = {.arguments = launch->arguments,
                              .env = launch->env,
                              .cwd = launch->cwd,
                              .standard = {ends[0], ends[1], ends[2] ? ends[2] : ends[1]},
                              .console = tree->console,
                              .flags = CREATE_SUSPENDED};
  PROCESS_INFORMATION shell = {0};
  bool runs = (tree->job = job_object_new()) && process_start(&plan, &shell) &&
              AssignProcessToJobObject(tree->job, shell.hProcess) &&
              ResumeThread(shell.hThread) != (DWORD)-1;
  if (!runs && GetLastError() == ERROR_DIRECTORY)
    error_set(error, FAIL_INVALID, "enter %s: it is gone, or is over 258 characters", launch->cwd);
  if (!runs) process_fail(error, "start", launch->arguments->child->valuestring);
  if (!runs && shell.hProcess) TerminateProcess(shell.hProcess, EXIT_FAILURE);
  process_close(&shell.hThread);
  tree->watched = shell.hProcess;
  return runs;
}

static void write_next_input(struct tree *tree) {
  const struct buffer *piece = tree->launch->next_input(tree->launch->context);
  if (piece->length == 0 || !pipe_begin_write(&tree->input, piece)) pipe_close(&tree->input);
}

struct tree *tree_start(const struct launch *launch, struct error *error) {
  struct tree *tree = memory_alloc(sizeof *tree);
  tree->launch = launch;
  /* Each time, since the last command may have run chcp. */
  SetConsoleCP(CP_UTF8);
  SetConsoleOutputCP(CP_UTF8);

  HANDLE ends[STANDARD_HANDLES] = {NULL};
  bool runs = write_script(launch, error) && connect_pipes(tree, ends, error) &&
              (!launch->terminal.columns || connect_console(tree, ends, error)) &&
              start_shell(tree, ends, error);
  for (size_t i = 0; i < STANDARD_HANDLES; i++) process_close(&ends[i]);
  if (!runs) {
    tree_free(tree);
    return NULL;
  }
  if (!tree->console) write_next_input(tree);
  return tree;
}

const struct tree_state *tree_state(const struct tree *tree) {
  return &tree->state;
}

/* Returns whether there may be more, and adds what came to `*total`. */
static bool read_output(struct tree *tree, enum output_stream stream, DWORD timeout_ms,
                        size_t *total) {
  struct pipe *pipe = &tree->output[stream];
  if (!pipe->end) return false;
  size_t length;
  enum ipc_event event = pipe_read(pipe, timeout_ms, &length);
  if (event == IPC_CLOSED) pipe_close(pipe);
  if (event != IPC_DATA) return false;
  tree->launch->on_output(tree->launch->context, stream, pipe->bytes, length);
  *total += length + 1; /* an empty write must not count for nothing */
  return true;
}

static bool is_set(HANDLE event) {
  return WaitForSingleObject(event, 0) == WAIT_OBJECT_0;
}

/* The tree is not empty while any one member runs, so watching one at a time misses nothing. */
static void note_endings(struct tree *tree) {
  struct tree_state *state = &tree->state;
  if (tree->watched) {
    if (!is_set(tree->watched)) return;
    DWORD code = EXIT_FAILURE;
    GetExitCodeProcess(tree->watched, &code);
    process_close(&tree->watched);
    state->latest = tree->was_killed ? EXIT_KILLED : (struct exit_status){.code = (int)code};
    if (!state->shell_ended) state->shell = state->latest;
    state->shell_ended = true;
  }
  state->empty = !pick_member(tree->job, &tree->watched);
}

void tree_wait(struct tree *tree, struct ipc *runner, struct waited *others, size_t other_count,
               uint64_t timeout_ms) {
  HANDLE events[MAXIMUM_WAIT_OBJECTS] = {stop};
  DWORD count = 1;
  /* A runner says nothing during a command, so this can only be its end. */
  HANDLE runner_gone = runner ? pipe_readable(&runner->pipe) : NULL;
  if (runner_gone) events[count++] = runner_gone;
  if (tree->watched) events[count++] = tree->watched;
  if (tree->input.is_writing) events[count++] = tree->input.writing.hEvent;
  for (enum output_stream stream = 0; stream < OUTPUT_STREAMS; stream++)
    if (tree->output[stream].end) events[count++] = pipe_readable(&tree->output[stream]);
  for (size_t i = 0; i < other_count; i++) events[count++] = (HANDLE)others[i].handle;
  size_t longest_ms = tree->watched ? INFINITE : UNWATCHED_PAUSE_MS;
  WaitForMultipleObjects(count, events, FALSE, (DWORD)size_min(timeout_ms, longest_ms));

  for (enum output_stream stream = 0; stream < OUTPUT_STREAMS; stream++)
    read_output(tree, stream, 0, &(size_t){0});
  if (tree->input.is_writing && is_set(tree->input.writing.hEvent)) {
    if (!pipe_finish_write(&tree->input))
      pipe_close(&tree->input);
    else if (!tree->console)
      write_next_input(tree);
  }
  for (size_t i = 0; i < other_count; i++) others[i].is_ready = is_set((HANDLE)others[i].handle);
  note_endings(tree);
  if (is_set(stop) || (runner_gone && is_set(runner_gone))) tree->state.told_to_stop = true;
}

/* With no process left, each pipe is about to reach its end. A console's does when it is closed,
 * and only then is its last screen sure to be written. */
void tree_drain(struct tree *tree) {
  DWORD timeout_ms = tree->state.empty ? PIPE_END_WAIT_MS : 0;
  if (tree->state.empty && tree->console && thread_start(console_close, tree->console)) {
    tree->console = NULL;
    timeout_ms = CONSOLE_END_WAIT_MS;
  }
  for (enum output_stream stream = 0; stream < OUTPUT_STREAMS; stream++)
    for (size_t total = 0; total < DRAIN_BYTES && read_output(tree, stream, timeout_ms, &total);)
      continue;
}

size_t tree_type(struct tree *tree, const char *bytes, size_t length) {
  if (!tree->input.end || tree->input.is_writing) return 0;
  buffer_truncate(&tree->typed, 0);
  buffer_append(&tree->typed, bytes, length);
  return pipe_begin_write(&tree->input, &tree->typed) ? length : 0;
}

bool tree_resize(struct tree *tree, struct terminal_size size, struct error *error) {
  return console_resize(tree->console, size, error);
}

void tree_kill(struct tree *tree) {
  uint64_t deadline = clock_now_ms() + PROCESS_KILL_WAIT_MS;
  tree->was_killed = true;
  while (!tree->state.empty && clock_now_ms() < deadline) {
    TerminateJobObject(tree->job, EXIT_FAILURE);
    if (tree->watched)
      WaitForSingleObject(tree->watched, UNWATCHED_PAUSE_MS);
    else
      thread_sleep(UNWATCHED_PAUSE_MS);
    note_endings(tree);
  }
}

void tree_free(struct tree *tree) {
  pipe_close(&tree->input);
  for (enum output_stream stream = 0; stream < OUTPUT_STREAMS; stream++)
    pipe_close(&tree->output[stream]);
  if (tree->console) console_close(tree->console);
  buffer_fini(&tree->typed);
  process_close(&tree->watched);
  process_close(&tree->job);
  if (script_path(tree->launch)) disk_remove(script_path(tree->launch));
  free(tree);
}
