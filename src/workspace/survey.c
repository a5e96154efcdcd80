#include <stdlib.h>

#include "workspace/listing.h"
#include "workspace/path.h"
#include "workspace/workspace.h"

struct survey {
  const struct boundary *boundary;
  survey_visitor *visit;
  void *context;
};

static enum survey_finding judge(const struct boundary *boundary, const char *path,
                                 enum entry_type type) {
  if (boundary_zone(boundary, path) == ZONE_PROTECTED) return SURVEY_PROTECTED;
  bool mixed = type == ENTRY_FOLDER && boundary_holds_protected(boundary, path);
  return mixed ? SURVEY_MIXED : SURVEY_OPEN;
}

/* It goes no deeper than the deepest rule. */
static void survey_entry(const struct survey *survey, handle parent, const char *name,
                         const char *path, enum entry_type type) {
  enum survey_finding finding = judge(survey->boundary, path, type);
  survey->visit(survey->context, path, finding);
  handle folder;
  if (finding != SURVEY_MIXED || folder_open(parent, name, &folder)) return;

  struct listing listing;
  (void)listing_read(&listing, folder);
  for (size_t i = 0; i < listing.count; i++) {
    enum entry_type inner_type = listing_type(&listing, i, folder);
    if (inner_type == ENTRY_LINK || inner_type == ENTRY_UNKNOWN) continue;
    char *inner = path_join(path, listing.names[i]);
    survey_entry(survey, folder, listing.names[i], inner, inner_type);
    free(inner);
  }
  listing_fini(&listing);
  handle_close(&folder);
}

void workspace_survey(const struct boundary *boundary, survey_visitor *visit, void *context) {
  handle top;
  if (folder_open_anchor("/", &top)) return;
  survey_entry(&(struct survey){boundary, visit, context}, top, ".", "/", ENTRY_FOLDER);
  handle_close(&top);
}
