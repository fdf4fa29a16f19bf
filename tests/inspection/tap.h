/* Captures written packet by packet, whose figures follow from what was put in. */
#pragma once

#include "check.h"
#include "inspection/inspection.h"
#include "telemetry/cells.h"
#include "wire/opcode.h"
#include "wire/wire.h"

enum {
    PAYLOAD = 1024,
    ROOM = 2048,
    SENDERS_QP = 100, /* more than its receiver's */
};

/* The next frame comes 1 us after the last, with these. */
extern struct tap {
    struct inspection *inspection;
    json_t *document;
    struct capture_interface interface;
    int64_t now_ns;
    uint32_t qp, dma_length;
    uint16_t id, port;
    uint8_t ecn;
    bool ipv6;
    struct recorded_loss loss;
} tap;

/* Beginning a capture ends the one before. */
void begin(void);
void end(void);

/* Writes a packet into ROOM bytes, and returns its length. */
uint32_t build(uint8_t *bytes, uint8_t opcode, uint32_t psn, uint8_t syndrome);

/* These add frames to the capture. */
void record(const uint8_t *bytes, uint32_t length);
void packet(uint8_t opcode, uint32_t psn, uint8_t syndrome);
void sends(uint32_t first, uint32_t last);
void answer(uint32_t psn, uint8_t syndrome);

/* A priority of -1 makes it 802.3x. */
void pause_at(int64_t time_us, int priority, uint16_t quanta);

void move_to(uint32_t number, const char *link);
void lose_next(void);

/* The findings must have just these codes, in this order. */
void finish(const char *codes);

int64_t figure(const char *const *path);

#define TOTAL(...) figure(PATH(__VA_ARGS__))
#define FIRST(...) figure(PATH("queue_pairs", "0", __VA_ARGS__))
#define TEXT(...) json_string_value(look_up(tap.document, PATH(__VA_ARGS__)))
