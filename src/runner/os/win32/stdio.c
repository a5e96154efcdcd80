#include "runner/os/stdio.h"

#include <windows.h>

static HANDLE input, output;

/* Nothing prints to stdout, and a child inherits only the handles that are listed for it. */
bool stdio_claim(void) {
  SetErrorMode(SEM_FAILCRITICALERRORS); /* or an empty card reader would open a dialog */
  input = GetStdHandle(STD_INPUT_HANDLE);
  output = GetStdHandle(STD_OUTPUT_HANDLE);
  return input && output;
}

size_t stdio_read(char *bytes, size_t capacity) {
  DWORD length = 0;
  /* An empty write at the other end gives an empty read, which is not the end. */
  while (ReadFile(input, bytes, (DWORD)capacity, &length, NULL) && length == 0 &&
         GetFileType(input) == FILE_TYPE_PIPE) {
  }
  return length;
}

bool stdio_write(const char *bytes, size_t length) {
  for (DWORD written; length > 0; bytes += written, length -= written) {
    if (!WriteFile(output, bytes, (DWORD)length, &written, NULL)) return false;
  }
  return true;
}
