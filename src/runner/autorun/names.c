#include "runner/autorun/names.h"

#include <string.h>

#include "core/attributes.h"

enum { FOLDED_MAX_BYTES = 1024 };

/* Each list is of words, with at most one `*` in each. */

/* Every tool invents a dot file, so all of them count except those that can only be data. */
static const char INERT_DOT_FILES[] =
    ".gitignore .gitkeep .keep .dockerignore .npmignore .editorconfig .ds_store";

static const char NAMES[] =
    /* git: no folder is a repository without HEAD, and core.hooksPath may name any folder */
    "head commondir *.git *.gitconfig gitconfig lefthook* "
    "pre-commit pre-merge-commit prepare-commit-msg commit-msg post-commit pre-rebase "
    "post-checkout post-merge pre-push post-rewrite post-index-change reference-transaction "
    "applypatch-msg pre-applypatch post-applypatch pre-auto-gc pre-receive post-receive "
    /* Python */
    "sitecustomize* usercustomize* *.pth *.pyc __pycache__ site-packages dist-packages "
    "*.dist-info *.egg-info *.egg-link pyvenv.cfg conda-meta conftest.py setup.py setup.cfg "
    "pyproject.toml tox.ini pytest.ini mypy.ini pylintrc noxfile.py pip.conf pip.ini uv.toml "
    "uv.lock poetry.toml poetry.lock pipfile pipfile.lock "
    /* JavaScript */
    "node_modules package.json package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml "
    "pnpm-workspace.yaml bunfig.toml bun.lock deno.json deno.jsonc binding.gyp gulpfile.* "
    "gruntfile.* *.config.js *.config.cjs *.config.mjs *.config.ts *.config.cts *.config.mts "
    /* Other package managers and build tools */
    "makefile gnumakefile justfile taskfile.yml taskfile.yaml cmakelists.txt meson.build "
    "cargo.toml build.rs rust-toolchain rust-toolchain.toml go.mod go.work gemfile rakefile "
    "*.gemspec composer.json pom.xml *.gradle *.gradle.kts gradle.properties gradle-wrapper.* "
    "nuget.config directory.build.* *.csproj vagrantfile ansible.cfg "
    "dockerfile containerfile compose.yml compose.yaml compose.override.* docker-compose.* "
    /* Shells and editors */
    "mise.toml mise.local.toml flake.nix shell.nix *profile.ps1 *.code-workspace "
    "*.sublime-project";

/* Windows looks for programs and libraries in the working folder, and Explorer reads the rest. */
static const char WINDOWS_NAMES[] =
    "*.exe *.com *.bat *.cmd *.dll *.lnk *.url *.scf *.library-ms desktop.ini autorun.inf";

/* What Unicode's case folding turns into ASCII, as APFS, ext4 and Samba apply it. */
static const struct {
  const char *from, *to;
} FOLDINGS[] = {
    {"\xc3\x9f", "ss"},     {"\xe1\xba\x9e", "ss"},  {"\xc4\xb1", "i"},
    {"\xc5\xbf", "s"},      {"\xe2\x84\xaa", "k"},   {"\xef\xac\x80", "ff"},
    {"\xef\xac\x81", "fi"}, {"\xef\xac\x82", "fl"},  {"\xef\xac\x83", "ffi"},
    {"\xef\xac\x85", "st"}, {"\xef\xac\x84", "ffl"}, {"\xef\xac\x86", "st"},
};

/* HFS+ leaves U+200C to U+200F, U+202A to U+202E, U+206A to U+206F and U+FEFF out of a name. */
static bool starts_invisible(const char *text) {
  if (strncmp(text, "\xef\xbb\xbf", 3) == 0) return true;
  bool is_low = strncmp(text, "\xe2\x80", 2) == 0;
  if (!is_low && strncmp(text, "\xe2\x81", 2) != 0) return false;
  unsigned char last = (unsigned char)text[2];
  return (last >= 0xaa && last <= 0xaf) || (is_low && last >= 0x8c && last <= 0x8f);
}

/* Folds one character, or else one byte, into no more bytes than it had. Returns what follows. */
static const char *fold_next(const char *text, char *folded, size_t *length) {
  if (starts_invisible(text)) return text + 3;
  for (size_t i = 0; *text & 0x80 && i < COUNT_OF(FOLDINGS); i++) {
    if (strncmp(text, FOLDINGS[i].from, strlen(FOLDINGS[i].from)) != 0) continue;
    for (const char *to = FOLDINGS[i].to; *to; to++) folded[(*length)++] = *to;
    return text + strlen(FOLDINGS[i].from);
  }
  folded[(*length)++] = (char)(*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text);
  return text + 1;
}

/* The first component's plainest spelling. Any system can mount a disk of Windows, which drops
 * final dots and spaces and takes "a::$DATA" for "a". No disk has a name that does not fit. */
static void fold(const char *name, char folded[FOLDED_MAX_BYTES]) {
  size_t length = 0;
  while (*name && *name != '/' && strncmp(name, "::", 2) != 0 && length + 4 < FOLDED_MAX_BYTES)
    name = fold_next(name, folded, &length);
  while (length > 0 && (folded[length - 1] == '.' || folded[length - 1] == ' ')) length--;
  folded[length] = '\0';
}

static bool word_matches(const char *word, size_t size, const char *name) {
  size_t length = strlen(name);
  const char *star = memchr(word, '*', size);
  if (!star) return length == size && memcmp(name, word, size) == 0;
  size_t head = (size_t)(star - word), tail = size - head - 1;
  return length >= head + tail && memcmp(name, word, head) == 0 &&
         memcmp(name + length - tail, star + 1, tail) == 0;
}

static bool is_listed(const char *name, const char *words) {
  while (*words) {
    size_t size = strcspn(words, " ");
    if (word_matches(words, size, name)) return true;
    words += size + (words[size] == ' ');
  }
  return false;
}

bool autorun_path_is_named(const char *path, bool is_windows) {
  char name[FOLDED_MAX_BYTES];
  while (*path) {
    fold(path, name);
    if (*name == '.' ? !is_listed(name, INERT_DOT_FILES) : is_listed(name, NAMES)) return true;
    if (is_windows && is_listed(name, WINDOWS_NAMES)) return true;
    path += strcspn(path, "/");
    path += *path == '/';
  }
  return false;
}

bool autorun_name_is(const char *name, const char *plain) {
  char folded[FOLDED_MAX_BYTES];
  fold(name, folded);
  return strcmp(folded, plain) == 0;
}
