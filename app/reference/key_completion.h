/* Completes KEY=VALUE from the scenario's schema, one step of the dotted path at a time. */
#pragma once

#include "reference/offer.h"

/* `under` goes before the key: "", or a path with its final dot. */
void complete_setting(struct typed typed, const char *under);
