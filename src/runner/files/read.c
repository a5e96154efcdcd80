#include "runner/disk/os/file.h"
#include "runner/files/access.h"
#include "runner/files/methods.h"
#include "wire/frame.h"

static bool refuse_size(const struct access *access) {
  return problem_say(&access->subject, FAIL_LIMIT, "",
                     "is too large to read at once; read a part, or a stream");
}

/* Reads to the end rather than to the size, which files of the kernel give as 0. */
static bool send_range(const struct access *access, handle file) {
  struct request *request = access->request;
  uint64_t offset = json_uint(request->params, "offset", 0);
  uint64_t left = json_uint(request->params, "length", UINT64_MAX);
  uint64_t room = json_uint(request->params, "maxBytes", UINT64_MAX);
  uint64_t size = access->place.entry.size;
  if (left > room && size > offset && size - offset > room) return refuse_size(access);
  char chunk[WIRE_MAX_CHUNK];
  for (size_t length = sizeof chunk; left > 0 && length == sizeof chunk;) {
    size_t wanted = left < sizeof chunk ? (size_t)left : sizeof chunk;
    if (!access_succeeded(access, file_read(file, offset, chunk, wanted, &length))) return false;
    if (length > room) return refuse_size(access);
    if (!request_write(request, chunk, length)) return false;
    room -= length;
    offset += length;
    left -= length;
  }
  return true;
}

static bool read_place(struct access *access) {
  handle file = NO_HANDLE;
  bool sent =
      access_expect_file(access) &&
      access_succeeded(access, file_open(access->place.folder, access->place.name, &file)) &&
      send_range(access, file);
  handle_close(&file);
  return sent;
}

bool method_read(struct request *request) {
  return access_run(request, "read", PURPOSE_READ, read_place);
}
