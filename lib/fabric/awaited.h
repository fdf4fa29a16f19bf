/* How the flows fare that a run waits for: those not skipped, and not in the background. */
#pragma once

#include "fabric/fabric.h"

bool awaited_includes(const struct fabric *fabric, const struct flow_spec *spec);

bool awaited_raw_flows_are_sent(const struct fabric *fabric);

/* Each has completed or failed. If not, and no event is left, the run has stalled. */
bool awaited_flows_have_ended(struct fabric *fabric);

/* No flow has moved for the latter half of the run, and one of them would go on trying for ever. */
bool awaited_flows_are_hopeless(struct fabric *fabric, picos now);
