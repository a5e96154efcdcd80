#pragma once

#include <stdbool.h>

#include "core/attributes.h"

/* JS sees the name as `error.code`. */
#define ERROR_CODES(X)                                                                             \
  X(INVALID)                                                                                       \
  X(NOT_FOUND)                                                                                     \
  X(DENIED)                                                                                        \
  X(NEEDS_APPROVAL)                                                                                \
  X(AUTH)                                                                                          \
  X(HOST_KEY)                                                                                      \
  X(UNREACHABLE)                                                                                   \
  X(UNSUPPORTED)                                                                                   \
  X(LIMIT)                                                                                         \
  X(TIMEOUT)                                                                                       \
  X(CANCELLED)                                                                                     \
  X(OUTCOME_UNKNOWN)                                                                               \
  X(IO)                                                                                            \
  X(BACKEND)

/* The prefix stays clear of Windows' ERROR_ and OpenSSL's ERR_ macros. */
#define FAIL_ENUM(name) FAIL_##name,
enum error_code { FAIL_NONE, ERROR_CODES(FAIL_ENUM) };

/* Embedded by value, so reporting a failure cannot itself fail or leak. Zeroes mean no error. */
struct error {
  enum error_code code;
  char reason[48];   /* "ssh.wrong-password": the locales tell an operator what to check */
  char message[768]; /* "verb object: cause", in English; never holds a secret */
};

/* These keep the first error, so that cleanup cannot hide the cause, and always return false. */
bool error_set(struct error *, enum error_code, const char *format, ...) PRINTF_LIKE(3, 4);
bool error_set_reason(struct error *, enum error_code, const char *reason, const char *format, ...)
    PRINTF_LIKE(4, 5);
bool error_copy(struct error *, const struct error *source);

const char *error_code_name(enum error_code);
/* An unknown name gives FAIL_BACKEND. */
enum error_code error_code_from_name(const char *name);
