#pragma once

#include "backends/backend.h"
#include "backends/ssh/session.h"

/* Offers the key, then the password, each at most once. FAIL_AUTH means that trying again with the
 * same settings would fail too. */
struct op *ssh_login(struct provider *, struct ssh_session *);
