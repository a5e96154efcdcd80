#include "runner/process/os/win32/command_line.h"

#include <string.h>

void command_line_add(struct buffer *line, const char *argument) {
  if (line->length > 0) buffer_append_string(line, " ");
  if (*argument && !strpbrk(argument, " \t\n\"'&|<>^(),;=*?[]{}")) {
    buffer_append_string(line, argument);
    return;
  }
  buffer_append_string(line, "\"");
  while (*argument) {
    /* Backslashes escape only before a quote, and that includes the closing one. */
    size_t backslashes = strspn(argument, "\\");
    char next = argument[backslashes];
    if (next == '"' || !next) buffer_append(line, argument, backslashes);
    if (next == '"') buffer_append_string(line, "\\");
    size_t length = backslashes + (next ? 1 : 0);
    buffer_append(line, argument, length);
    argument += length;
  }
  buffer_append_string(line, "\"");
}
