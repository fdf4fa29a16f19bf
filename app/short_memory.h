/* What happens when memory runs short. */
#pragma once

#include <jansson.h>

/* Fails a result if an allocation has failed since the last call, as it may then lack parts. */
void short_memory_judge(json_t *result);
