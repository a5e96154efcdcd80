/* One round of a recorder:
 *
 *   load ─► look at the activities ─► compare ─► end activities ─► keep contents ─► let commands
 * start
 *
 * A change goes to every command that runs. A job gets it only if no command runs and no later job,
 * so that a server does not swallow the work of later turns. */
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/baseline/fill.h"
#include "runner/baseline/internal.h"
#include "runner/os/system.h"
#include "workspace/path.h"
#include "workspace/walk.h"
#include "workspace/workspace.h"

enum {
  HANDOVER_MS = 1000, /* for a runner whose link has ended to let go of the folder */
  HANDOVER_PAUSE_MS = 10,
  MAX_ADOPTED = 256,             /* as many calls and jobs as can run */
  DYING_MS = 1000,               /* for a command to die after its runner */
  KEEP_IDLE_MS = 10 * 60 * 1000, /* so that two busy workspaces do not evict each other in turn */
};

/* An activity as it was when the round began. */
struct part {
  struct activity *activity;
  char *job;
  bool is_running, is_ending, is_unfinished;
  bool is_saved_as_job;
};

struct round {
  struct recorder *recorder;
  struct baseline *baseline;
  struct mutex *mutex;
  struct part *parts;
  size_t count;
  cJSON *excluded; /* the real paths of running tools */
  bool is_last;
  bool has_news; /* for the notes */
};

#define each_part(each, round)                                                                     \
  for (struct part * (each) = (round)->parts; (each) < (round)->parts + (round)->count; (each)++)

static bool is_recorded(const struct part *part) {
  return part->is_running && part->activity->record;
}

/* The runner that began it is gone, so a command is over, and large files were held by nobody. */
static void adopt(struct recorder *recorder, const cJSON *saved, uint64_t seen_ms,
                  struct list *to) {
  struct baselines *baselines = recorder->baselines;
  struct activity *activity = activity_import(recorder, saved);
  if (!activity) return;
  uint64_t ended_ms = seen_ms + DYING_MS;
  activity->has_started = activity->is_unfinished = true;
  activity->wants_end =
      !activity->job || !baselines->jobs.is_running(baselines->session, activity->conversation,
                                                    activity->job, &ended_ms);
  if (activity->wants_end) activity->until_ms = ended_ms;
  if (activity->job && activity->expires_ms < activity->until_ms)
    activity->until_ms = activity->expires_ms;
  list_append(to, &activity->in_recorder);
}

/* Returns whether activities were adopted. */
static bool load(struct recorder *recorder, bool is_recording, bool is_recovering) {
  struct baseline *baseline = &recorder->baseline;
  struct baselines *baselines = recorder->baselines;
  if (!baseline->boundary.root && !workspace_enter(baselines->session->workspace, recorder->key,
                                                   &baseline->boundary, &(struct error){0}))
    return false;
  baseline->scanner.max_nodes = baselines_limit_memory(recorder);
  cJSON *notes;
  bool is_free;
  uint64_t due_ms = clock_now_ms() + (is_recovering ? HANDOVER_MS : 0);
  while (!(is_free = baseline_acquire(baseline, is_recording, &notes)) && clock_now_ms() < due_ms)
    thread_sleep(HANDOVER_PAUSE_MS);

  struct list adopted;
  list_init(&adopted);
  const cJSON *saved;
  size_t count = 0;
  cJSON_ArrayForEach (saved, json_member(notes, "activities"))
    if (count++ < MAX_ADOPTED) adopt(recorder, saved, json_uint(notes, "seenAt", 0), &adopted);
  bool has_notes = notes;
  cJSON_Delete(notes);

  mutex_lock(baselines->mutex);
  struct list *first = recorder->activities.next;
  for (struct list *node; (node = list_shift(&adopted));) list_append(first, node);
  if (!is_recording) recorder->needs_recovery = !is_free;
  recorder->have_activities_changed |= has_notes;
  mutex_unlock(baselines->mutex);
  return has_notes;
}

/* A command that came too late for the baseline to be loaded waits for the next round. */
static void take_parts(struct round *round, bool only_tools) {
  struct recorder *recorder = round->recorder;
  mutex_lock(round->mutex);
  round->has_news = recorder->have_activities_changed;
  size_t capacity = 1;
  list_for_each (node, &recorder->activities) capacity++;
  round->parts = memory_alloc(capacity * sizeof *round->parts);
  list_for_each (node, &recorder->activities) {
    struct activity *activity = activity_of(node);
    if (only_tools && activity->record) continue;
    round->parts[round->count++] = (struct part){activity,
                                                 string_copy(activity->job),
                                                 activity->has_started,
                                                 activity->wants_end,
                                                 activity->is_unfinished,
                                                 false};
  }
  mutex_unlock(round->mutex);
}

static void end_finished_jobs(struct round *round) {
  const struct baselines *baselines = round->recorder->baselines;
  each_part(part, round) {
    if (!part->job || part->is_ending) continue;
    bool runs = baselines->jobs.is_running(baselines->session, part->activity->conversation,
                                           part->job, &(uint64_t){0});
    if (runs && clock_wall_ms() < part->activity->expires_ms) continue;
    mutex_lock(round->mutex);
    part->is_ending = part->activity->wants_end = true;
    mutex_unlock(round->mutex);
    part->is_unfinished |= runs;
  }
}

static void add_real_paths(const struct round *round, const struct activity *tool, cJSON *paths) {
  const struct boundary *boundary = &round->baseline->boundary;
  if (tool->reach == REACH_WORKSPACE) json_append_string(paths, boundary->root);
  const cJSON *escaped;
  cJSON_ArrayForEach (escaped, tool->paths) {
    struct place place;
    place_find_escaped(&place, escaped->valuestring,
                       tool->reach == REACH_CONTENTS ? FOLLOW_LAST_LINK : KEEP_LAST_LINK, boundary);
    const char *below = path_below(place.path, boundary->root);
    if (below && *below) json_append_string(paths, place.path);
    place_fini(&place);
  }
}

static bool is_same_set(const struct activity *a, const struct activity *b) {
  return strcmp(a->conversation, b->conversation) == 0 &&
         strcmp(json_string(a->record, "id", ""), json_string(b->record, "id", "")) == 0;
}

/* Within a turn, a command that is ending speaks for those that go on. */
static bool gets_changes(const struct round *round, const struct part *part) {
  if (!is_recorded(part)) return false;
  each_part(other, round) {
    if (other == part || !is_recorded(other)) continue;
    bool goes_first = other->is_ending != part->is_ending ? other->is_ending : other < part;
    if (part->job ? !other->job || other > part
                  : !other->job && goes_first && is_same_set(other->activity, part->activity))
      return false;
  }
  return true;
}

static bool overlaps(const struct round *round, const struct part *part) {
  each_part(other, round) {
    if (is_recorded(other) && !is_same_set(other->activity, part->activity)) return true;
  }
  return false;
}

static struct recording *begin_step(const struct round *round, const struct part *part) {
  const struct baseline *baseline = round->baseline;
  struct recording *step = recording_begin(baseline->store, part->activity->conversation,
                                           baseline->boundary.root, part->activity->record);
  if (step && (part->is_unfinished || baseline->scanner.is_truncated))
    recording_flag(step, STEP_UNFINISHED);
  if (step && baseline->holds.link_count > 0) recording_flag(step, STEP_LINKED);
  return step;
}

static void end_step(const struct round *round, const struct part *part, struct recording *step,
                     bool found_changes) {
  if (found_changes && overlaps(round, part)) recording_flag(step, STEP_OVERLAPPED);
  cJSON *reply = cJSON_CreateObject();
  recording_end(step, reply);
  mutex_lock(round->mutex);
  activity_add_changes(part->activity, json_member(reply, "changes"));
  mutex_unlock(round->mutex);
  cJSON_Delete(reply);
}

static void attribute(void *context, struct comparison *comparison) {
  const struct round *round = context;
  const struct part *last = NULL;
  bool found = false;
  each_part(part, round) if (gets_changes(round, part)) last = part;
  each_part(part, round) {
    struct recording *step = gets_changes(round, part) ? begin_step(round, part) : NULL;
    if (!step) continue;
    struct attribution attribution = {round->excluded, part->activity->until_ms, part == last};
    found |= compare_record(comparison, step, &attribution);
    end_step(round, part, step, found);
  }
  each_part(part, round) {
    bool is_passed_over = is_recorded(part) && !gets_changes(round, part);
    struct recording *step = is_passed_over ? begin_step(round, part) : NULL;
    if (step) end_step(round, part, step, found);
  }
}

/* A file tool should not wait for a whole scan, so only its paths are looked at. Returns whether
 * anything was. */
static bool compare(struct round *round, bool needs_all) {
  cJSON *paths = cJSON_CreateArray();
  bool is_recording = false;
  each_part(part, round) {
    bool is_turning = !part->is_running || part->is_ending;
    is_recording |= is_recorded(part);
    enum tool_reach reach = part->activity->reach;
    bool is_narrow = reach == REACH_ENTRIES || reach == REACH_CONTENTS;
    if (is_narrow && is_turning) add_real_paths(round, part->activity, paths);
    if (!part->activity->record && part->is_running)
      add_real_paths(round, part->activity, round->excluded);
    needs_all |= is_turning && !is_narrow && !(reach == REACH_SETS && part->is_running);
  }
  needs_all |= round->is_last && is_recording;
  bool looks = needs_all || paths->child;
  if (needs_all) baseline_update(round->baseline, NULL, attribute, round);
  for (const cJSON *path = needs_all ? NULL : paths->child; path; path = path->next)
    baseline_update(round->baseline, path_below(path->valuestring, round->baseline->boundary.root),
                    attribute, round);
  cJSON_Delete(paths);
  return looks;
}

static void save(struct round *round) {
  cJSON *activities = cJSON_CreateArray();
  mutex_lock(round->mutex);
  each_part(part, round) {
    if (part->activity && part->activity->record && part->activity->has_started && !part->is_ending)
      cJSON_AddItemToArray(activities, activity_export(part->activity));
    part->is_saved_as_job = part->activity && part->activity->job;
  }
  bool have_activities_changed = round->recorder->have_activities_changed;
  round->recorder->have_activities_changed = false;
  mutex_unlock(round->mutex);
  baseline_save(round->baseline, activities, have_activities_changed || round->is_last);
  cJSON_Delete(activities);

  mutex_lock(round->mutex);
  each_part(part, round) {
    if (part->is_saved_as_job) part->activity->is_saved_as_job = true;
  }
  condition_broadcast(round->recorder->progress);
  mutex_unlock(round->mutex);
}

/* Returns whether a command or job goes on. */
static bool start_activities(struct round *round, struct fill_options *options) {
  bool goes_on = false;
  options->may_compact = true;
  mutex_lock(round->mutex);
  each_part(part, round) {
    struct activity *activity = part->activity;
    if (activity->record)
      round->recorder->have_activities_changed |= !part->is_running || part->is_ending;
    if (!activity->wants_end) activity->has_started = true;
    if (!activity->record || !activity->has_started || part->is_ending) continue;
    goes_on = true;
    options->may_unmount |= activity->may_unmount;
    options->may_compact &= !part->is_running && !activity->is_unfinished;
  }
  condition_broadcast(round->recorder->progress);
  mutex_unlock(round->mutex);
  return goes_on;
}

static void report_ended_jobs(const struct round *round) {
  const struct baselines *baselines = round->recorder->baselines;
  each_part(part, round) {
    struct activity *activity = part->activity;
    if (!part->job || !part->is_ending) continue;
    mutex_lock(round->mutex);
    cJSON *changes = activity->is_owned ? NULL : activity_summary(activity);
    mutex_unlock(round->mutex);
    if (changes)
      baselines->jobs.save_changes(baselines->session, activity->conversation, part->job, changes);
    cJSON_Delete(changes);
  }
}

static void end_activities(struct round *round) {
  mutex_lock(round->mutex);
  each_part(part, round) {
    if (!part->is_ending) continue;
    list_remove(&part->activity->in_recorder);
    part->activity->has_ended = true;
    if (!part->activity->is_owned) activity_free(part->activity);
    part->activity = NULL;
  }
  round->recorder->has_recovered = true;
  condition_broadcast(round->recorder->progress);
  mutex_unlock(round->mutex);
}

static bool has_request(void *recorder) {
  return atomic_load(&((struct recorder *)recorder)->has_request);
}

static bool remove_unused_baseline(void *recorder) {
  struct baselines *baselines = ((struct recorder *)recorder)->baselines;
  return baselines_remove_idle(baselines, clock_wall_ms() - KEEP_IDLE_MS, 1) > 0;
}

static void finish_filling(struct round *round, bool is_complete) {
  mutex_lock(round->mutex);
  round->recorder->is_filling = !is_complete;
  each_part(part, round) {
    if (part->activity && is_complete) part->activity->is_ready = true;
  }
  condition_broadcast(round->recorder->progress);
  mutex_unlock(round->mutex);
}

static void run(struct round *round, bool needs_all, bool is_filling) {
  struct baseline *baseline = round->baseline;
  struct fill_options options = {
      .should_yield = has_request, .make_room = remove_unused_baseline, .context = round->recorder};
  end_finished_jobs(round);
  baseline_mind_floor(baseline);
  bool has_looked = compare(round, needs_all), has_ending = false;
  options.is_recording = start_activities(round, &options);
  if (!options.is_recording) {
    baseline_release_holds(baseline, false, LOSS_NO_BASELINE);
    packs_remove_sparse(&baseline->packs, baseline->scanner.root);
  }
  report_ended_jobs(round);

  /* What a command has written is copied only when another is about to run. */
  bool fills = !round->is_last && (is_filling || (has_looked && options.is_recording));
  each_part(part, round) has_ending |= part->is_ending;
  if (has_ending || (!fills && (has_looked || round->has_news))) save(round);
  end_activities(round);
  if (fills) {
    bool is_complete = baseline_fill(baseline, &options);
    save(round);
    finish_filling(round, is_complete);
  }
  if (options.is_recording)
    baseline_touch_notes(baseline);
  else
    baseline_unlock(baseline);
}

/* With no baseline, activities only come and go. */
static void run_without_baseline(struct round *round) {
  mutex_lock(round->mutex);
  round->recorder->needs_recovery = false;
  each_part(part, round) {
    part->activity->is_unfinished = true;
    if (!part->activity->record) part->activity->has_started = true;
  }
  mutex_unlock(round->mutex);
  end_finished_jobs(round);
  report_ended_jobs(round);
  end_activities(round);
  finish_filling(round, true);
}

void recorder_run_round(struct recorder *recorder) {
  struct round round = {.recorder = recorder,
                        .baseline = &recorder->baseline,
                        .mutex = recorder->baselines->mutex,
                        .excluded = cJSON_CreateArray()};
  mutex_lock(round.mutex);
  recorder->has_request = false;
  round.is_last = recorder->baselines->is_stopping;
  bool is_recording = recorder_is_recording(recorder, true);
  bool is_filling = recorder->is_filling && (is_recording || !recorder->must_shed);
  bool is_wanted = recorder_is_recording(recorder, false) ||
                   (!round.is_last && (recorder->needs_recovery || is_filling));
  bool is_recovering = !recorder->has_recovered, must_shed = recorder->must_shed;
  recorder->must_shed = recorder->is_filling = false;
  mutex_unlock(round.mutex);

  bool has_adopted = is_wanted && load(recorder, is_recording, is_recovering);
  if (must_shed && is_wanted) baseline_shed(round.baseline);
  if (must_shed && !is_wanted) baseline_remove(round.baseline);
  take_parts(&round, !is_wanted);
  if (is_wanted && round.baseline->scanner.root)
    run(&round, has_adopted, is_filling);
  else
    run_without_baseline(&round);
  each_part(part, &round) free(part->job);
  free(round.parts);
  cJSON_Delete(round.excluded);
}
