/* The encodings that a machine's `legacyEncoding` can name. A search uses the target's own tables.
 * Linux's lack the vendors' additions to Shift JIS, EUC-JP and Big5, and EUC-JP's three-byte
 * characters, so it misses some text that a read shows. */
#pragma once

#include "core/buffer.h"
#include "runner/search/watchdog.h"

/* Windows' number for an encoding, or 0 for an unknown name. */
unsigned legacy_code_page(const char *name);

/* Fill in the first member and zero the rest. For one thread. */
struct legacy {
  unsigned code_page;
  bool has_looked_for_charset;
  struct charset *charset;
};

/* Appends UTF-8, with U+FFFD for what is invalid, and returns how much it took. That is all, but
 * for a character that is cut off while `has_more`, and for what an interruption leaves. */
size_t legacy_decode(struct legacy *, const char *bytes, size_t length, bool has_more,
                     struct watchdog, struct buffer *text);
void legacy_fini(struct legacy *);
