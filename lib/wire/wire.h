/* Parse, build and amend frames, from Ethernet to the ICRC. Lengths exclude the FCS. */
#pragma once

#include "wire/headers.h"

/*
 * Fills `headers` as far as the frame is understood; anything unfamiliar is plain Ethernet or
 * plain IP. Returns false if the frame is shorter than its Ethernet or IP header says.
 */
bool wire_parse(const uint8_t *bytes, uint32_t length, struct headers *headers);

/* The same, without its short cut for the usual RoCE frame. */
bool wire_parse_generally(const uint8_t *bytes, uint32_t length, struct headers *headers);

/*
 * Sets the offsets and pad count of RoCE headers from their layers, opcode and payload length.
 * Returns the frame's length.
 */
uint32_t wire_lay_out(struct headers *headers);

/*
 * Writes a pause frame, or a RoCE frame with its ICRC, padded with zeros to `length`.
 * A null `payload` reads as zeros.
 */
void wire_build(const struct headers *headers, const uint8_t *payload, uint8_t *bytes,
                uint32_t length);

/* The same for a RoCE frame whose payload is in its place already, but with no ICRC. */
void wire_wrap(const struct headers *headers, uint8_t *bytes, uint32_t length);

/* Sets CE in an IP frame. The IPv4 checksum is mended; the ICRC does not cover the field. */
void wire_mark_ce(const struct headers *headers, uint8_t *bytes);

/* The same for the DSCP and ECN fields together. */
void wire_set_tos(const struct headers *headers, uint8_t *bytes, uint8_t tos);

/* These three take a RoCE frame. */
uint32_t wire_icrc_offset(const struct headers *headers);
void wire_store_icrc(const struct headers *headers, uint8_t *bytes);
bool wire_icrc_is_valid(const struct headers *headers, const uint8_t *bytes);
