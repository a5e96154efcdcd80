/* The two ends of a copy between targets. */
#pragma once

#include "runner/request.h"

method method_tree_measure, method_tree_read;
method method_copy_plan, method_tree_write;
