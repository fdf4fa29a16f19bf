/* The capture that the control socket starts and ends. */
#pragma once

#include "lab/question.h"

json_t *live_capture_start(const struct question *question);
json_t *live_capture_end(const struct question *question);

/* Both do nothing if none runs. */
void live_capture_flush(struct lab *lab);
void live_capture_end_with_run(struct lab *lab);
