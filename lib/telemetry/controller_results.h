/* The controller's map and its log, as JSON. */
#pragma once

#include <jansson.h>

#include "fabric/controller/controller.h"

/* Of its last period. */
json_t *controller_map(const struct fabric *fabric);

json_t *controller_action_entry(const struct fabric *fabric, const struct logged_action *action);

/* Null if the fabric has no controller. */
json_t *controller_results(const struct fabric *fabric, json_t *warnings);

void controller_print_map(FILE *out, const json_t *map);
void controller_print(FILE *out, const json_t *result);
