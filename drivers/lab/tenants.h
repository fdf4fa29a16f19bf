/* The processes in the namespaces that we made, however they got there. */
#pragma once

#include "lab/sites.h"

/* Returns how many there are. Signal 0 only counts them. */
unsigned tenants_signal(const struct sites *sites, int number);

/* Has the cleaner end those of one namespace, which they would keep alive. Returns its chore. */
int tenants_entrust(const struct namespace *namespace);
