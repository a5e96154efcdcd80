#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define FAIL_NAME(name) #name,
static const char *const code_names[] = {"NONE", ERROR_CODES(FAIL_NAME)};

PRINTF_LIKE(4, 0)
static void record(struct error *error, enum error_code code, const char *reason,
                   const char *format, va_list arguments) {
  if (error->code) return;
  error->code = code;
  (void)snprintf(error->reason, sizeof error->reason, "%s", reason);
  (void)vsnprintf(error->message, sizeof error->message, format, arguments);
}

bool error_set(struct error *error, enum error_code code, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  record(error, code, "", format, arguments);
  va_end(arguments);
  return false;
}

bool error_set_reason(struct error *error, enum error_code code, const char *reason,
                      const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  record(error, code, reason, format, arguments);
  va_end(arguments);
  return false;
}

bool error_copy(struct error *error, const struct error *source) {
  if (!error->code) *error = *source;
  return false;
}

const char *error_code_name(enum error_code code) {
  return code_names[code];
}

enum error_code error_code_from_name(const char *name) {
  for (size_t code = 1; code < COUNT_OF(code_names); code++) {
    if (strcmp(name, code_names[code]) == 0) return (enum error_code)code;
  }
  return FAIL_BACKEND;
}
