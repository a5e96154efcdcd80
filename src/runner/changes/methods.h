#pragma once

#include "runner/request.h"

method method_changes_list, method_changes_show, method_changes_read, method_changes_undo,
    method_changes_release;
