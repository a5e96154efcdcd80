/* The runner's part in a sandbox's soft disk limit. The bot measures and enforces it, since a
 * sandbox can replace all of this. js/service/disk/quota.js has the rules. */
#pragma once

#include "runner/request.h"

/* For `hello`, before any process starts. Limits each file to `maxFileBytes`, and adds the free
 * space of a sandbox's disk to its facts. */
bool quota_begin(const struct session *, cJSON *facts, struct error *);
/* Takes the room that a request's `quota` leaves for the undo store, unless that is old news. It
 * has `usedBytes`, `allowedBytes`, and a `serial` that grows with each measurement. */
void quota_note(const struct request *);

/* quota -> hostDisk: `freeBytes` and `totalBytes`, once the undo store has shrunk to that room. */
method method_quota_apply;
