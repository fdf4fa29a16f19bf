/* What an inspection has gathered. Private to this folder. */
#pragma once

#include "inspection/handshakes.h"
#include "inspection/inspection.h"
#include "inspection/pause_senders.h"

struct inspection {
    uint64_t frames, kinds[DECODED_ROCE + 1];
    uint64_t copies, cut_frames, cut_extensions, unfollowed, marked, dropped;
    uint64_t opcodes[UINT8_MAX + 1], naks[NAK_KINDS]; /* without copies */
    uint64_t checked_icrc, bad_icrc;
    uint32_t unknown_link_type;
    int64_t origin_ns;
    picos start, end;
    picos last_time;
    struct {
        uint64_t frames, first_frame;
        picos first_step;
    } backward;    /* frames that are stamped earlier than the one before */
    json_t *drops; /* by reason */

    struct talkers talkers;
    struct pause_senders pauses;
    struct handshakes handshakes;
    struct recent_packets recent;
    uint8_t scratch[DECODE_ROOM];
};

/* All of the document but its findings. */
json_t *inspection_figures(const struct inspection *inspection);
