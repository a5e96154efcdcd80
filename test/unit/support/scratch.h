/* What the unit tests of the file side share: cmocka, a scratch folder and seeded randomness. */
#pragma once

#include <fcntl.h>
#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "core/memory.h"

static inline size_t random_below(uint64_t *state, size_t limit) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return (size_t)(*state >> 33) % limit;
}

#define RANDOM_ITEM(state, array) ((array)[random_below(state, COUNT_OF(array))])

/* Checks a new string, and frees it. */
static inline void assert_new_string(char *actual, const char *expected) {
  assert_non_null(actual);
  assert_string_equal(actual, expected);
  free(actual);
}

/* Makes an empty folder in `parent`, and gives its real path. */
static inline char *scratch_new(const char *parent) {
  char *pattern = string_format("%s/chatluna-unit-XXXXXX", parent);
  assert_non_null(mkdtemp(pattern));
  char *path = realpath(pattern, NULL);
  free(pattern);
  return path;
}

static inline int scratch_remove_entry(const char *path, const struct stat *status, int type,
                                       struct FTW *position) {
  (void)status, (void)type, (void)position;
  return remove(path);
}

static inline void scratch_free(char *path) {
  assert_int_equal(nftw(path, scratch_remove_entry, 16, FTW_DEPTH | FTW_PHYS), 0);
  free(path);
}

static inline void put_file(const char *path, const char *text, mode_t mode) {
  int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode);
  assert_int_equal(write(file, text, strlen(text)), strlen(text));
  assert_int_equal(fchmod(file, mode), 0);
  close(file);
}
