/* The requests that change a running fabric. Each is logged, for the result. */
#pragma once

#include "lab/question.h"

json_t *changes_set(const struct question *question);
json_t *changes_add_fault(const struct question *question);
json_t *changes_clear_faults(const struct question *question);
