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

static uint64_t bytes_of(struct claim claim) {
  return claim.bytes + claim.entries * ENTRY_BYTES;
}

static bool fits(uint64_t wanted, struct capacity capacity, uint64_t max_floor, bool is_repaid) {
  if (capacity.total == 0) return true;
  uint64_t floor = capacity.total / FLOOR_DIVISOR;
  if (floor > max_floor) floor = max_floor;
  if (is_repaid) floor /= 2;
  return capacity.available >= floor && wanted <= capacity.available - floor;
}

/* The sums are read before the disk is, so a claim that ends meanwhile is in one or the other. */
static int judge(handle on_disk, uint64_t bytes, uint64_t entries, bool is_repaid) {
  struct disk_space space = file_disk_space(on_disk);
  bool has_room = fits(bytes, space.bytes, MAX_FLOOR_BYTES, is_repaid) &&
                  fits(entries, space.entries, MAX_FLOOR_ENTRIES, is_repaid);
  return has_room ? 0 : PROBLEM_AT_FLOOR;
}

int floor_claim(handle on_disk, struct claim claim) {
  uint64_t bytes = atomic_fetch_add(&claimed_bytes, bytes_of(claim)) + bytes_of(claim);
  uint64_t entries = atomic_fetch_add(&claimed_entries, claim.entries) + claim.entries;
  int problem = judge(on_disk, bytes, entries, claim.is_repaid);
  if (problem) floor_release(claim);
  return problem;
}

void floor_release(struct claim claim) {
  atomic_fetch_sub(&claimed_bytes, bytes_of(claim));
  atomic_fetch_sub(&claimed_entries, claim.entries);
}

int floor_check(handle on_disk, struct claim claim) {
  return judge(on_disk, bytes_of(claim), claim.entries, claim.is_repaid);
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
