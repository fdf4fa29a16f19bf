#include "inspection/pace.h"

#include "core/util.h"
#include "telemetry/fields.h"
#include "wire/wire.h"

void pace_add(struct sender_pace *pace, const struct decoded *packet)
{
    const struct headers *headers = &packet->headers;
    picos gap = packet->time - pace->last_time;
    if (packet->link_rate) {
        double length = wire_bytes(wire_icrc_offset(headers) + ICRC_BYTES);
        double rate = (double)packet->link_rate;
        pace->packet_time = (picos)(8 * length * (double)SECOND / rate);
        pace->most_bps = MAX(pace->most_bps, rate * headers->payload_length / length);
    } else if (gap > 0 && packet->vantage == pace->last_vantage &&
               headers->payload_length == pace->last_payload &&
               psn_distance(headers->roce.psn, pace->last_psn) == 1) {
        pace->packet_time = pace->packet_time ? MIN(pace->packet_time, gap) : gap;
    }
    pace->end = pace->last_vantage ? MAX(pace->end, packet->time) : packet->time;
    pace->last_time = packet->time;
    pace->last_psn = headers->roce.psn;
    pace->last_vantage = packet->vantage;
    pace->last_payload = headers->payload_length;
}

double pace_goodput(const struct sender_pace *pace, uint64_t bytes, picos start, picos end)
{
    picos sending = pace->end - start;
    sending += MIN(pace->packet_time, TIME_END - sending);
    double goodput = rate_of_bytes((double)bytes, MAX(end - start, sending));
    /* Datagrams that were already on their way at the start were sent before it. */
    return pace->most_bps && goodput > pace->most_bps ? pace->most_bps : goodput;
}
