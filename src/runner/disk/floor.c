#include "runner/disk/floor.h"

#include <stdatomic.h>

#include "runner/disk/os/file.h"

enum {
  MAX_FLOOR_BYTES = 1 << 30,
  MAX_FLOOR_ENTRIES = 65536,
  FLOOR_DIVISOR = 20,
  ENTRY_BYTES = 4096,
};

/* Of all disks together. A claim lasts for one small step, so the sums stay small. */
static atomic_uint_least64_t claimed_bytes, claimed_entries;

static atomic_bool has_quota;
static atomic_uint_least64_t quota_device;
static atomic_int_least64_t quota_room;

static shortage_handler *on_shortage;
static void *shortage_context;

static uint64_t bytes_of(struct claim claim) {
  return claim.bytes + claim.entries * ENTRY_BYTES;
}

static uint64_t lack(uint64_t wanted, struct capacity capacity, uint64_t max_floor,
                     bool is_repaid) {
  if (capacity.total == 0) return 0;
  uint64_t floor = capacity.total / FLOOR_DIVISOR;
  if (floor > max_floor) floor = max_floor;
  uint64_t needed = wanted + (is_repaid ? floor / 2 : floor);
  return needed > capacity.available ? needed - capacity.available : 0;
}

static struct shortfall disk_shortfall(handle on_disk, struct claim claim) {
  struct disk_space space = file_disk_space(on_disk);
  return (struct shortfall){
      .bytes = lack(bytes_of(claim), space.bytes, MAX_FLOOR_BYTES, claim.is_repaid),
      .entries = lack(claim.entries, space.entries, MAX_FLOOR_ENTRIES, claim.is_repaid)};
}

static bool fits(handle on_disk, struct claim claim) {
  struct shortfall shortfall = disk_shortfall(on_disk, claim);
  return shortfall.bytes == 0 && shortfall.entries == 0;
}

void floor_set_quota(uint64_t device, int64_t room_bytes) {
  atomic_store(&quota_device, device);
  atomic_store(&quota_room, room_bytes);
  atomic_store(&has_quota, true);
}

void floor_adjust_quota(int64_t room_bytes) {
  atomic_fetch_add(&quota_room, room_bytes);
}

static uint64_t quota_lack(handle on_disk, struct claim claim) {
  int64_t left = atomic_load(&quota_room) - (int64_t)claim.bytes;
  struct entry entry;
  bool is_short = atomic_load(&has_quota) && left < 0 && !handle_stat(on_disk, &entry) &&
                  entry.device == atomic_load(&quota_device);
  return is_short ? (uint64_t)-left : 0;
}

struct shortfall floor_shortfall(handle on_disk, struct claim claim) {
  struct shortfall shortfall = disk_shortfall(on_disk, claim);
  uint64_t beyond_quota = quota_lack(on_disk, claim);
  if (beyond_quota > shortfall.bytes) shortfall.bytes = beyond_quota;
  return shortfall;
}

bool floor_is_reached(handle on_disk) {
  struct shortfall shortfall = floor_shortfall(on_disk, (struct claim){0});
  return shortfall.bytes > 0 || shortfall.entries > 0;
}

void floor_on_shortage(shortage_handler *handler, void *context) {
  on_shortage = handler;
  shortage_context = context;
}

int floor_check(handle on_disk, struct claim claim) {
  if (fits(on_disk, claim)) return 0;
  if (on_shortage) on_shortage(shortage_context, on_disk, claim);
  return fits(on_disk, claim) ? 0 : PROBLEM_AT_FLOOR;
}

/* The sums are read before the disk is, so a claim that ends meanwhile is in one or the other. */
int floor_claim(handle on_disk, struct claim claim) {
  struct claim all = claim;
  all.bytes += atomic_fetch_add(&claimed_bytes, claim.bytes);
  all.entries += atomic_fetch_add(&claimed_entries, claim.entries);
  int problem = floor_check(on_disk, all);
  if (problem) floor_release(claim);
  return problem;
}

void floor_release(struct claim claim) {
  atomic_fetch_sub(&claimed_bytes, claim.bytes);
  atomic_fetch_sub(&claimed_entries, claim.entries);
}

int floor_write(handle file, const void *bytes, size_t length, bool is_repaid) {
  if (length == 0) return 0;
  struct claim claim = {.bytes = length, .is_repaid = is_repaid};
  int problem = floor_claim(file, claim);
  if (problem) return problem;
  problem = file_write(file, bytes, length);
  floor_release(claim);
  return problem;
}
