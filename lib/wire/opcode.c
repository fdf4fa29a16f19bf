#include "wire/opcode.h"

#define BYTES_IF(traits, trait, bytes) (((traits) & (trait)) ? (bytes) : 0)
#define ENTRY(traits)                                                                          \
    {                                                                                          \
        (traits), BYTES_IF(traits, OPCODE_DETH, 8) + BYTES_IF(traits, OPCODE_RETH, 16) +       \
                      BYTES_IF(traits, OPCODE_ATOMIC, 28) + BYTES_IF(traits, OPCODE_AETH, 4) + \
                      BYTES_IF(traits, OPCODE_ATOMIC_ACK, 8) +                                 \
                      BYTES_IF(traits, OPCODE_IMMEDIATE, 4) +                                  \
                      BYTES_IF(traits, OPCODE_CNP_RESERVED, 16)                                \
    }

#define RC(traits) ENTRY(OPCODE_RELIABLE | (traits))
/* SEND and WRITE exist in both RC and, 0x20 higher, UC. */
#define RC_AND_UC(code, traits) \
    [code] = RC(OPCODE_REQUEST | (traits)), [0x20 + (code)] = ENTRY(OPCODE_REQUEST | (traits))

const struct opcode opcodes[256] = {
    RC_AND_UC(0x00, OPCODE_STARTS),                                  /* SEND First */
    RC_AND_UC(0x01, 0),                                              /* SEND Middle */
    RC_AND_UC(0x02, 0),                                              /* SEND Last */
    RC_AND_UC(0x03, OPCODE_IMMEDIATE),                               /* SEND Last, immediate */
    RC_AND_UC(0x04, OPCODE_STARTS),                                  /* SEND Only */
    RC_AND_UC(0x05, OPCODE_STARTS | OPCODE_IMMEDIATE),               /* SEND Only, immediate */
    RC_AND_UC(0x06, OPCODE_STARTS | OPCODE_RETH),                    /* WRITE First */
    RC_AND_UC(0x07, 0),                                              /* WRITE Middle */
    RC_AND_UC(0x08, 0),                                              /* WRITE Last */
    RC_AND_UC(0x09, OPCODE_IMMEDIATE),                               /* WRITE Last, immediate */
    RC_AND_UC(0x0a, OPCODE_STARTS | OPCODE_RETH),                    /* WRITE Only */
    RC_AND_UC(0x0b, OPCODE_STARTS | OPCODE_RETH | OPCODE_IMMEDIATE), /* WRITE Only, immediate */

    [0x0c] = RC(OPCODE_REQUEST | OPCODE_STARTS | OPCODE_READ | OPCODE_RETH),   /* READ */
    [0x0d] = RC(OPCODE_READ | OPCODE_STARTS | OPCODE_AETH),                    /* response First */
    [0x0e] = RC(OPCODE_READ),                                                  /* response Middle */
    [0x0f] = RC(OPCODE_READ | OPCODE_ENDS_READ | OPCODE_AETH),                 /* response Last */
    [0x10] = RC(OPCODE_READ | OPCODE_STARTS | OPCODE_ENDS_READ | OPCODE_AETH), /* response Only */

    [0x11] = RC(OPCODE_AETH),                                       /* Acknowledge */
    [0x12] = RC(OPCODE_AETH | OPCODE_ATOMIC_ACK),                   /* Atomic Acknowledge */
    [0x13] = RC(OPCODE_REQUEST | OPCODE_STARTS | OPCODE_ATOMIC),    /* CmpSwap */
    [0x14] = RC(OPCODE_REQUEST | OPCODE_STARTS | OPCODE_ATOMIC),    /* FetchAdd */
    [0x16] = RC(OPCODE_REQUEST | OPCODE_IMMEDIATE),                 /* SEND Last, invalidate */
    [0x17] = RC(OPCODE_REQUEST | OPCODE_STARTS | OPCODE_IMMEDIATE), /* SEND Only, invalidate */

    /* UD SEND Only, without and with immediate */
    [0x64] = ENTRY(OPCODE_REQUEST | OPCODE_STARTS | OPCODE_DETH),
    [0x65] = ENTRY(OPCODE_REQUEST | OPCODE_STARTS | OPCODE_DETH | OPCODE_IMMEDIATE),

    [OPCODE_CNP] = ENTRY(OPCODE_CNP_RESERVED),
};
