/* fallocate() takes gigabytes faster than a sandbox's disk can be measured. */
#pragma once

/* From now on it fails for this thread and its children as on a disk that lacks it, which programs
 * allow for. Punching holes still works. Does nothing where the kernel cannot do that. */
void preallocation_forbid(void);
