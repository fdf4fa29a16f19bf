/* Turns Ctrl-C and its kin into a request that the run can act on in its own time. */
#pragma once

#include <stdbool.h>

void signals_catch(void);
bool signals_ask_to_stop(void);
