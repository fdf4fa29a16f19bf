/* The requests about the places where programs run. */
#pragma once

#include "lab/question.h"

/* The `hosts` of `status`. */
json_t *site_requests_hosts(const struct lab *lab);

json_t *site_requests_listens(const struct question *question);

/* Gives a lifeline, the network namespace, and the user namespace if there is one. */
json_t *site_requests_enter(const struct question *question);
