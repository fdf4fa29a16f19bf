/* Starts the modelled hosts' NICs, and gives them the workload. */
#pragma once

#include "fabric/fabric.h"

/* Once the fabric has its links, faults and routes. False when memory is short. */
bool traffic_start(struct fabric *fabric);

/* Starts an item that came after others. Its own times count from `now`. */
void traffic_begin_item(struct fabric *fabric, const struct workload_item *item, picos now);

/* At any stage of traffic_start. */
void traffic_release(struct fabric *fabric);

/* After the switches' settings have changed: NICs pause by the same rules. */
void traffic_review_pauses(struct fabric *fabric);
