#include "backends/kubernetes/token_file.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

enum { MAX_FILE_BYTES = 16 * 1024, READ_TIMEOUT_MS = 10 * 1000 };

struct reading {
  struct op op;
  uv_work_t work;
  char *path;
  char **token;
  bool begun, done;
  int result; /* a length, or libuv's error */
  char text[MAX_FILE_BYTES + 1];
};

/* On the thread pool. A pipe in the file's place must not hold the thread. */
static void read_file(uv_work_t *work) {
  struct reading *self = work->data;
  uv_fs_t request;
  int file = uv_fs_open(NULL, &request, self->path, UV_FS_O_RDONLY | UV_FS_O_NONBLOCK, 0, NULL);
  uv_fs_req_cleanup(&request);
  self->result = file;
  if (file < 0) return;
  uv_buf_t space = uv_buf_init(self->text, MAX_FILE_BYTES);
  self->result = uv_fs_read(NULL, &request, file, &space, 1, 0, NULL);
  uv_fs_req_cleanup(&request);
  uv_fs_close(NULL, &request, file, NULL);
  uv_fs_req_cleanup(&request);
}

static void on_read(uv_work_t *work, int status) {
  (void)status; /* it is cancelled only once the op has finished */
  struct reading *self = work->data;
  self->done = true;
  op_release(&self->op);
}

static enum step take_token(struct reading *self) {
  static const char SPACE[] = " \t\r\n";
  const char *token = self->text + strspn(self->text, SPACE);
  size_t length = 0;
  while (token[length] > ' ' && token[length] <= '~') length++;
  const char *end = token + length + strspn(token + length, SPACE);
  if (length == 0 || end != self->text + self->result || self->result == MAX_FILE_BYTES) {
    return op_fail(&self->op, FAIL_AUTH, "kubernetes.token-file", "read the token file %s: %s",
                   self->path,
                   self->result < 0 ? uv_strerror(self->result) : "it does not hold one token");
  }
  *self->token = string_copy_n(token, length);
  return STEP_DONE;
}

static enum step reading_step(struct op *op) {
  struct reading *self = container_of(op, struct reading, op);
  if (self->begun) return self->done ? take_token(self) : STEP_WAIT;
  self->begun = true;
  self->work.data = self;
  op_hold(op);
  op_set_deadline(op, READ_TIMEOUT_MS, FAIL_AUTH, "kubernetes.token-file", "read the token file");
  uv_queue_work(op->driver->loop, &self->work, read_file, on_read);
  return STEP_WAIT;
}

static void reading_abort(struct op *op) {
  struct reading *self = container_of(op, struct reading, op);
  if (self->begun && !self->done) uv_cancel((uv_req_t *)&self->work);
}

static void reading_release(struct op *op) {
  free(container_of(op, struct reading, op)->path);
}

struct op *token_file_read(struct driver *driver, const char *path, char **token) {
  static const struct op_type type = {.name = "kubernetes.read-token",
                                      .step = reading_step,
                                      .abort = reading_abort,
                                      .release = reading_release};
  struct reading *self = OP_NEW(driver, &type, struct reading);
  self->path = string_copy(path);
  self->token = token;
  return &self->op;
}
