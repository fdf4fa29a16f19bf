/* Keeps books on a run from the frames on its links, without the counters of those who sent them.
 */
#pragma once

#include "fabric/fabric.h"

struct audit;

/* Before the run, of a fabric with one shard. */
struct audit *audit_begin(struct fabric *fabric);

/* Every frame that entered a switch has left it or was dropped, and so has its payload. */
bool audit_switches_balance(const struct audit *audit);

/* The payload that hosts sent, resends included. */
int64_t audit_payload_sent(const struct audit *audit);

/* The payload that reached a host whole, where a packet that came several times counts once. */
int64_t audit_distinct_payload(const struct audit *audit, uint32_t host);

void audit_free(struct audit *audit);
