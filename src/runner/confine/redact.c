#include "runner/confine/redact.h"

#include <pcre2.h>
#include <stdlib.h>
#include <string.h>

#include "core/buffer.h"
#include "core/memory.h"

#define SPACES " \t\r"
#define IN_ANY_SECTION "^[^|]*\\|"
#define KEY_END "(?![\\w.-])"

/* How a value goes on in the next line. */
enum continuation { BY_BACKSLASH, BY_INDENT, BY_BRACKETS };

/* `kept` is matched against "section|entry", and for Maven against an element's path. */
static const struct format {
  enum continuation continuation;
  const char *kept;
} formats[] = {
    [FORMAT_GIT] =
        {BY_BACKSLASH,
         "^(?:(?:user|author|committer)\\|(?:name|email|signingkey|useconfigonly)" KEY_END
         "|(?:core|init|pull|push|fetch|merge|rebase|diff|"
         "branch|commit|tag|gpg|filter|safe|i18n|log|status|color|apply|am|add|grep|"
         "blame|stash|rerere|checkout|clone|clean|submodule|protocol|transfer|pack|gc|"
         "index|feature|advice|url|lfs|include|includeif)(?:[ .\t][^|]*)?\\||"
         "alias\\|[\\w-]+\\s*=(?!.*(?:!|-c\\s))|credential\\|helper\\s*=\\s*[\\w-]*$|"
         "https?\\b[^|]*\\|(?:proxy\\s*=.*[:.]|"
         "(?:sslverify|sslcainfo|version|postbuffer|lowspeed\\w+)" KEY_END "))"},
    [FORMAT_PIP] = {BY_INDENT, IN_ANY_SECTION
                    "(?:(?:extra[-_])?index(?:[-_]url)?|trusted[-_]host|find[-_]links|proxy|"
                    "cert|timeout|retries|user|pre|constraint|target|prefix|format|"
                    "(?:no|only|prefer|require|disable|break|root|progress)[-_][\\w-]+)" KEY_END},
    [FORMAT_NPM] =
        {BY_BACKSLASH, IN_ANY_SECTION
         "\"?(?:(?:@[\\w.-]+:)?registry|[\\w-]+[-_](?:mirror|site|host|cdnurl)|disturl|"
         "(?:https?-|no)?proxy|strict-ssl|cafile|prefix|tag|before|audit|fund|loglevel|"
         "offline|omit|save|package-lock|legacy-peer-deps|engine-strict|node-linker|"
         "update-notifier|shamefully-hoist|lastUpdateCheck|"
         "(?:save|init|ignore|fetch|prefer|install|strict|auto|min|lockfile)-[\\w-]+)" KEY_END},
    [FORMAT_CARGO] = {BY_BRACKETS,
                      "^(?!.*(?:token|credential|secret))\\|?\\[?(?:source|registry|registries|net|"
                      "http|build|target|profile|alias|term|cargo-new|resolver|patch|unstable)\\b"},
    [FORMAT_GO] = {BY_BACKSLASH, "^\\|(?:GO(?:PROXY|SUMDB|PRIVATE|NOPROXY|NOSUMDB|INSECURE|FLAGS|"
                                 "111MODULE|TOOLCHAIN|OS|ARCH)|CGO_\\w+)="},
    [FORMAT_CONDA] = {BY_INDENT, "^\\|(?:\\w*channel\\w*|ssl_verify|auto_activate\\w*|changeps1|"
                                 "solver|envs_dirs|pkgs_dirs)\\s*:"},
    [FORMAT_UV] = {BY_BRACKETS,
                   IN_ANY_SECTION "(?:name|url|default|explicit|(?:extra-)?index-(?:url|strategy)|"
                                  "[\\w-]+-mirror|allow-insecure-host|native-tls|offline)" KEY_END},
    [FORMAT_MAVEN] = {.kept =
                          "^(?!.*/(?:repository|pluginRepository|mirror)/name$)/settings(?:/(?:"
                          "offline|(?:mirrors|pluginGroups|activeProfiles).*|"
                          "proxies(?:/proxy(?:/(?:id|active|protocol|host|port|nonProxyHosts))?)?|"
                          "profiles(?:/profile(?:/(?:id|(?:activation|\\w*repositories).*|"
                          "properties(?:/(?:maven\\.(?:compiler|test)\\.\\w+|skipTests|"
                          "project\\.[\\w.]+Encoding))?))?)?))?$"},
};

/* Programs pass over keys that they do not know, so people keep passwords in any section. */
static const char secret_key[] =
    "(?:^|[\\s{,])[\\w.-]{0,64}?(?:pass(?:w(?:or)?d|phrase)|pwd|token|secret|api.?key)\\s*[=:]";

/* An address stays without its credentials. Its server then refuses, where leaving it out would
 * fetch from another server without a word. */
static const char *const in_addresses[][2] = {
    {"(?<!ssh)://[^\\s\"]*@", "://"},
    {"[^\\s=/\"':]+:[^\\s/@]+@", ""},
    {"://[^\\s\"'?]*\\K\\?[^\\s\"']*", ""},
    {"(?:https?://|\\G(?!^))[^\\s\"']*?/\\K[^/\\s\"']*(?:[a-z\\d]{16}|[a-f\\d]{8}-[a-f\\d]{4}-)[^/"
     "\\s\"']*",
     "hidden"},
};

/* The arguments of a program that git runs may hold a password. Without the program, git would
 * quietly store or merge other contents, so one that refuses takes its place. */
static const char *const git_command[] = {
    "^(clean|smudge|process|driver|textconv|external|\\w*command|cmd|askpass|gitproxy|editor|pager|"
    "fsmonitor|program)\\s*=(?!\\s*(?:git-lfs [a-z %-]+|[\\w./~-]*(?: %\\w| --wait)*)$).*",
    "$1 = \"echo 'its $1 setting is hidden: Permission denied' >&2; false\"\n\trequired = true"};

static pcre2_code *compile(const char *pattern) {
  int problem;
  PCRE2_SIZE offset;
  pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                                   PCRE2_CASELESS | PCRE2_DOTALL, &problem, &offset, NULL);
  if (!code) abort();
  return code;
}

static bool matches(const pcre2_code *code, const char *text) {
  pcre2_match_data *data = pcre2_match_data_create(1, NULL);
  bool found = pcre2_match(code, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, 0, data, NULL) >= 0;
  pcre2_match_data_free(data);
  return found;
}

bool redact_matches(const char *pattern, const char *text) {
  pcre2_code *code = compile(pattern);
  bool found = matches(code, text);
  pcre2_code_free(code);
  return found;
}

/* Takes the text. If the search gives up, nothing is left of it. */
static char *replace(char *text, const pcre2_code *code, const char *with) {
  PCRE2_SIZE size = 2 * (strlen(text) + strlen(with)) + 1;
  char *result = memory_alloc(size);
  if (pcre2_substitute(code, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, PCRE2_SUBSTITUTE_GLOBAL,
                       NULL, NULL, (PCRE2_SPTR)with, PCRE2_ZERO_TERMINATED, (PCRE2_UCHAR *)result,
                       &size) < 0)
    *result = '\0';
  free(text);
  return result;
}

struct reader {
  enum settings_format format;
  pcre2_code *kept, *secret_key, *git_command, *in_addresses[COUNT_OF(in_addresses)];
  const char *at;
  bool is_whole;
  int open_brackets;
};

static char *without_credentials(const struct reader *reader, const char *text) {
  char *result = string_copy(text);
  for (size_t i = 0; strchr(text, ':') && i < COUNT_OF(in_addresses); i++)
    result = replace(result, reader->in_addresses[i], in_addresses[i][1]);
  return result;
}

static void add_entry(cJSON *entries, const char *section, const char *text) {
  cJSON *entry = cJSON_CreateObject();
  cJSON_AddStringToObject(entry, "section", section);
  cJSON_AddStringToObject(entry, "text", text);
  cJSON_AddItemToArray(entries, entry);
}

/* Appends the rest of the line without its comment and its last spaces, and moves past it. */
static void read_line(struct reader *reader, struct buffer *text) {
  const char *start = reader->at, *end = start + strcspn(start, "\n"), *at = start;
  bool is_git = reader->format == FORMAT_GIT;
  for (char quote = 0; at < end; at++) {
    if (*at == '\\' && at + 1 < end)
      at++;
    else if (quote ? *at == quote : *at == '"' || (*at == '\'' && !is_git))
      quote = (char)(quote ? 0 : *at);
    else if (!quote && strchr("#;", *at) && (is_git || at == start || strchr(SPACES, at[-1])))
      break;
    else if (!quote)
      reader->open_brackets += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
  }
  if (at < end) reader->is_whole = false;
  while (at > start && strchr(SPACES, at[-1])) at--;
  buffer_append(text, start, (size_t)(at - start));
  reader->at = *end ? end + 1 : end;
}

static bool goes_on(const struct reader *reader, const struct buffer *text, size_t indent) {
  if (!*reader->at || text->length == 0) return false;
  switch (formats[reader->format].continuation) {
  case BY_BACKSLASH: return text->data[text->length - 1] == '\\';
  case BY_BRACKETS: return reader->open_brackets > 0;
  case BY_INDENT: return strspn(reader->at, " \t") > indent || *reader->at == '-';
  }
  return false;
}

static void read_entry(struct reader *reader, const char *section, size_t indent, cJSON *entries) {
  struct buffer text = {0};
  reader->open_brackets = 0;
  read_line(reader, &text);
  while (goes_on(reader, &text, indent)) {
    buffer_append_string(&text, "\n");
    read_line(reader, &text);
  }
  char *subject = string_format("%s|%s", section, buffer_string(&text));
  if (text.length > 0 && matches(reader->kept, subject) &&
      !matches(reader->secret_key, text.data)) {
    char *kept = without_credentials(reader, text.data);
    if (reader->format == FORMAT_GIT) kept = replace(kept, reader->git_command, git_command[1]);
    if (strcmp(kept, text.data) != 0) reader->is_whole = false;
    add_entry(entries, section, kept);
    free(kept);
  } else if (text.length > 0) {
    reader->is_whole = false;
  }
  free(subject);
  buffer_fini(&text);
}

/* What is between the outer brackets, or NULL if no section starts here. */
static char *read_section(struct reader *reader) {
  const char *start = reader->at + 1, *at = start;
  if (*reader->at != '[') return NULL;
  bool is_quoted = false;
  for (; *at && *at != '\n' && (is_quoted || *at != ']' || at[1] == ']'); at++)
    if (*at == '"') is_quoted = !is_quoted;
  if (*at != ']') return NULL;
  reader->at = at + 1;
  char *name = string_copy_n(start, (size_t)(at - start)),
       *kept = without_credentials(reader, name);
  if (strcmp(kept, name) != 0) reader->is_whole = false;
  free(name);
  return kept;
}

static void read_lines(struct reader *reader, cJSON *entries) {
  char *section = string_copy("");
  while (*reader->at) {
    size_t indent = strspn(reader->at, SPACES);
    reader->at += indent;
    char *next = read_section(reader);
    if (!next) {
      read_entry(reader, section, indent, entries);
      continue;
    }
    free(section);
    section = next;
    add_entry(entries, section, "");
  }
  free(section);
}

static const char *skip_past(const char *at, const char *end) {
  const char *found = strstr(at, end);
  return found ? found + strlen(end) : at + strlen(at);
}

/* Comments and attributes are left out. */
static void read_elements(struct reader *reader, cJSON *entries) {
  struct buffer path = {0}, kept = {0};
  reader->is_whole = false;
  for (const char *at = reader->at; *at;) {
    bool is_data = strncmp(at, "<![CDATA[", strlen("<![CDATA[")) == 0;
    bool is_text = is_data || *at != '<', is_tag = !is_text && !strchr("!?", at[1]);
    const char *next = is_data                       ? skip_past(at, "]]>")
                       : is_text                     ? at + strcspn(at, "<")
                       : strncmp(at, "<!--", 4) == 0 ? skip_past(at, "-->")
                                                     : skip_past(at, ">");
    bool opens = is_tag && at[1] != '/', closes = is_tag && (!opens || next[-2] == '/');
    if (opens) buffer_printf(&path, "/%.*s", (int)strcspn(at + 1, "/>\n" SPACES), at + 1);
    const char *name = strrchr(buffer_string(&path), '/');
    if (name && matches(reader->kept, path.data)) {
      char *text = string_copy_n(at, is_text ? (size_t)(next - at) : 0);
      char *clean = without_credentials(reader, text);
      if (opens) buffer_printf(&kept, "<%s>", name + 1);
      buffer_append_string(&kept, clean);
      if (closes) buffer_printf(&kept, "<%s>", name);
      free(clean);
      free(text);
    }
    if (closes && name) buffer_truncate(&path, (size_t)(name - path.data));
    at = next;
  }
  if (kept.length > 0) add_entry(entries, "", kept.data);
  buffer_fini(&path);
  buffer_fini(&kept);
}

bool redact_read(enum settings_format format, const char *text, cJSON *entries) {
  static const char bom[] = "\xef\xbb\xbf";
  if (strncmp(text, bom, strlen(bom)) == 0) text += strlen(bom);
  struct reader reader = {.format = format,
                          .kept = compile(formats[format].kept),
                          .secret_key = compile(secret_key),
                          .git_command = compile(git_command[0]),
                          .at = text,
                          .is_whole = true};
  for (size_t i = 0; i < COUNT_OF(in_addresses); i++)
    reader.in_addresses[i] = compile(in_addresses[i][0]);
  (format == FORMAT_MAVEN ? read_elements : read_lines)(&reader, entries);
  for (size_t i = 0; i < COUNT_OF(in_addresses); i++) pcre2_code_free(reader.in_addresses[i]);
  pcre2_code_free(reader.git_command);
  pcre2_code_free(reader.secret_key);
  pcre2_code_free(reader.kept);
  return reader.is_whole;
}

/* pip reads several files, and refuses a section or a key that comes twice in one. */
static void write_merged(const cJSON *entries, struct buffer *file) {
  cJSON *sections = cJSON_CreateObject();
  const cJSON *entry, *section;
  cJSON_ArrayForEach (entry, entries) {
    const char *name = json_string(entry, "section", ""), *text = json_string(entry, "text", "");
    cJSON *keys = cJSON_GetObjectItemCaseSensitive(sections, name);
    if (!keys) keys = cJSON_AddObjectToObject(sections, name);
    char *key = string_copy_n(text, strcspn(text, "=:" SPACES));
    cJSON_DeleteItemFromObject(keys, key);
    if (*key) cJSON_AddStringToObject(keys, key, text);
    free(key);
  }
  cJSON_ArrayForEach (section, sections) {
    buffer_printf(file, "[%s]\n", section->string);
    cJSON_ArrayForEach (entry, section) buffer_printf(file, "%s\n", entry->valuestring);
  }
  cJSON_Delete(sections);
}

/* An entry without text marks where a section began, which is written once it has something. */
static void write_in_order(const cJSON *entries, struct buffer *file) {
  const char *unwritten = NULL;
  const cJSON *entry;
  cJSON_ArrayForEach (entry, entries) {
    const char *text = json_string(entry, "text", "");
    if (!*text) {
      unwritten = json_string(entry, "section", "");
      continue;
    }
    if (unwritten) buffer_printf(file, "[%s]\n", unwritten);
    buffer_printf(file, "%s\n", text);
    unwritten = NULL;
  }
}

char *redact_write(enum settings_format format, const cJSON *entries) {
  struct buffer file = {0};
  (format == FORMAT_PIP ? write_merged : write_in_order)(entries, &file);
  if (format == FORMAT_MAVEN && file.length == 0) buffer_append_string(&file, "<settings/>\n");
  return buffer_take(&file);
}
