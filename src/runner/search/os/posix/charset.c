#include "runner/search/os/charset.h"

#include <dlfcn.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"
#include "workspace/utf8.h"

struct iconv_library {
  iconv_t (*open)(const char *to, const char *from);
  size_t (*convert)(iconv_t, char **input, size_t *left, char **output, size_t *space);
  int (*close)(iconv_t);
};

#ifdef __APPLE__
/* Every Mac has the library, but linking to it would take Apple's SDK. It stays loaded. */
static bool iconv_library_find(struct iconv_library *library) {
  void *image = dlopen("/usr/lib/libiconv.2.dylib", RTLD_LAZY);
  if (!image) return false;
  library->open = dlsym(image, "iconv_open");
  library->convert = dlsym(image, "iconv");
  library->close = dlsym(image, "iconv_close");
  return library->open && library->convert && library->close;
}
#else
static bool iconv_library_find(struct iconv_library *library) {
  *library = (struct iconv_library){iconv_open, iconv, iconv_close};
  return true;
}
#endif

struct charset {
  struct iconv_library library;
  iconv_t converter;
  unsigned code_page;
};

/* For a library that does not know the code page by its number. */
static const char *nearest_name(unsigned code_page) {
  switch (code_page) {
  case 874: return "TIS-620";
  case 932: return "SHIFT_JIS";
  case 949: return "EUC-KR";
  case 950: return "BIG5";
  case 20866: return "KOI8-R";
  case 20932: return "EUC-JP";
  case 28592: return "ISO-8859-2";
  case 28605: return "ISO-8859-15";
  case 54936: return "GB18030";
  default: return NULL;
  }
}

struct charset *charset_open(unsigned code_page) {
  char own_name[16];
  snprintf(own_name, sizeof own_name, "CP%u", code_page);
  const char *const names[] = {own_name, nearest_name(code_page)};
  struct charset *charset = memory_alloc(sizeof *charset);
  charset->code_page = code_page;
  bool has_library = iconv_library_find(&charset->library);
  for (size_t i = 0; has_library && i < COUNT_OF(names) && names[i]; i++) {
    charset->converter = charset->library.open("UTF-8", names[i]);
    if (charset->converter != (iconv_t)-1) return charset;
  }
  free(charset);
  return NULL;
}

void charset_close(struct charset *charset) {
  if (charset) (void)charset->library.close(charset->converter);
  free(charset);
}

/* What Windows, and so a read, makes of a character that the nearest standard gives otherwise. */
static uint32_t as_on_windows(unsigned code_page, uint32_t character) {
  static const uint32_t japanese[][2] = {
      {0x5C, 0xFF3C},   {0xA2, 0xFFE0},   {0xA3, 0xFFE1},   {0xAC, 0xFFE2},
      {0x2016, 0x2225}, {0x2212, 0xFF0D}, {0x301C, 0xFF5E}, {0},
  };
  static const uint32_t thai[][2] = {
      {0x80, 0x20AC}, {0x85, 0x2026}, {0x91, 0x2018}, {0x92, 0x2019}, {0x93, 0x201C},
      {0x94, 0x201D}, {0x95, 0x2022}, {0x96, 0x2013}, {0x97, 0x2014}, {0},
  };
  if (code_page != 874 && code_page != 932 && code_page != 20932) return character;
  for (const uint32_t(*pair)[2] = code_page == 874 ? thai : japanese; (*pair)[0]; pair++) {
    if ((*pair)[0] == character) return (*pair)[1];
  }
  return character;
}

bool charset_convert(struct charset *charset, const char *bytes, size_t length,
                     struct buffer *text) {
  char converted[4 * UTF8_MAX_BYTES], *input = (char *)bytes, *output = converted;
  size_t space = sizeof converted;
  size_t result = charset->library.convert(charset->converter, &input, &length, &output, &space);
  /* Some libraries hold a letter back, in case an accent follows. */
  (void)charset->library.convert(charset->converter, NULL, NULL, &output, &space);
  size_t size = (size_t)(output - converted);
  bool is_valid = result != (size_t)-1 && size > 0 && utf8_valid_length(converted, size) == size;
  for (size_t at = 0; is_valid && at < size;) {
    uint32_t character;
    at += utf8_decode(converted + at, size - at, &character);
    utf8_append(text, as_on_windows(charset->code_page, character));
  }
  return is_valid;
}
