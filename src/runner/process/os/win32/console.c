#include "runner/process/os/win32/console.h"

typedef HRESULT WINAPI create_function(COORD size, HANDLE input, HANDLE output, DWORD flags,
                                       void **console);
typedef HRESULT WINAPI resize_function(void *console, COORD size);
typedef void WINAPI close_function(void *console);

static void *find_function(const char *name) {
  return (void *)GetProcAddress(GetModuleHandleW(L"kernel32.dll"), name);
}

static COORD coordinates(struct terminal_size size) {
  return (COORD){(SHORT)size.columns, (SHORT)size.rows};
}

/* Windows gives a program in a new console handles of its own. Wine copies ours, which serves if
 * they stand for whichever console their holder has. Our stdout and stderr do already. */
static void restore_stdin(void) {
  HANDLE input =
      CreateFileW(L"\\\\?\\GLOBALROOT\\Device\\ConDrv\\Input", GENERIC_READ | GENERIC_WRITE,
                  FILE_SHARE_READ | FILE_SHARE_WRITE, NULL, OPEN_EXISTING, 0, NULL);
  if (input != INVALID_HANDLE_VALUE) SetStdHandle(STD_INPUT_HANDLE, input);
}

void *console_open(struct terminal_size size, HANDLE input, HANDLE output, struct error *error) {
  create_function *create = find_function("CreatePseudoConsole");
  if (!create) {
    error_set_reason(error, FAIL_UNSUPPORTED, "terminal.old-windows",
                     "open a terminal: that needs Windows 10 1809 or Server 2019, or later");
    return NULL;
  }
  if (!GetStdHandle(STD_INPUT_HANDLE)) restore_stdin();
  void *console;
  HRESULT result = create(coordinates(size), input, output, 0, &console);
  if (SUCCEEDED(result)) return console;
  error_set_reason(error, FAIL_UNSUPPORTED, "terminal.unavailable",
                   "open a terminal: Windows error 0x%08lx", result);
  return NULL;
}

bool console_resize(void *console, struct terminal_size size, struct error *error) {
  resize_function *resize = find_function("ResizePseudoConsole");
  HRESULT result = resize(console, coordinates(size));
  return SUCCEEDED(result) || error_set(error, result == E_NOTIMPL ? FAIL_UNSUPPORTED : FAIL_IO,
                                        "resize the terminal: Windows error 0x%08lx", result);
}

void console_close(void *console) {
  close_function *release = find_function("ClosePseudoConsole");
  release(console);
}
