/* The real op driver on a stand-in for libuv, whose clock moves only when it is told to. */
#pragma once

#include "core/async/op.h"

/* There is one at a time. */
struct driver *loop_open(void);
/* Steps ops until none is woken. */
void loop_settle(void);
/* Lets time pass, and runs the timers that fall due. */
void loop_advance(uint64_t duration_ms);
/* Starts the op, and lets time pass until it has completed. Returns its error. */
struct error loop_await(struct op *);
/* Requires that every op has ended and every handle is closed. */
void loop_close(void);
