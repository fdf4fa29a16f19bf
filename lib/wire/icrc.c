/* The invariant CRC: Ethernet's CRC-32, with every field a switch may change read as ones. */
#include <endian.h>
#include <isa-l/crc.h>
#include <string.h>

#include "core/util.h"
#include "wire/wire.h"

enum {
    ABSENT_LRH_BYTES = 8,
    IPV4_MAX_HEADER_BYTES = 60,
};

uint32_t wire_icrc_offset(const struct headers *headers)
{
    return headers->payload_offset + headers->payload_length + roce_pad_bytes(&headers->roce);
}

/* ISA-L 2.30 leaves their upper halves in use, which slows every SSE instruction from then on. */
static void tidy_vector_registers(void)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx"))
        __asm__ volatile("vzeroupper");
#endif
}

/* In the byte order in which it is stored: least significant first. */
static uint32_t compute(const struct headers *headers, const uint8_t *bytes)
{
    uint8_t masked[ABSENT_LRH_BYTES + IPV4_MAX_HEADER_BYTES + UDP_HEADER_BYTES + BTH_BYTES];
    uint32_t bth_end = headers->bth_offset + BTH_BYTES;
    uint32_t header_bytes = bth_end - headers->ip_offset;
    uint8_t *ip = masked + ABSENT_LRH_BYTES;
    uint8_t *bth = ip + header_bytes - BTH_BYTES;

    memset(masked, 0xff, ABSENT_LRH_BYTES);
    memcpy(ip, bytes + headers->ip_offset, header_bytes);
    if (headers->layers & LAYER_IPV6) {
        ip[0] |= 0x0f;
        ip[1] = ip[2] = ip[3] = ip[7] = 0xff; /* traffic class, flow label, hop limit */
    } else {
        ip[1] = ip[8] = ip[10] = ip[11] = 0xff; /* TOS, TTL, checksum */
    }
    bth[-2] = bth[-1] = 0xff; /* UDP checksum */
    bth[4] = 0xff;            /* FECN, BECN */

    uint32_t crc = crc32_gzip_refl(0, masked, ABSENT_LRH_BYTES + header_bytes);
    crc = crc32_gzip_refl(crc, bytes + bth_end, wire_icrc_offset(headers) - bth_end);
    tidy_vector_registers();
    return htole32(crc);
}

void wire_store_icrc(const struct headers *headers, uint8_t *bytes)
{
    uint32_t crc = compute(headers, bytes);
    memcpy(bytes + wire_icrc_offset(headers), &crc, ICRC_BYTES);
}

OUT_OF_LINE bool wire_icrc_is_valid(const struct headers *headers, const uint8_t *bytes)
{
    uint32_t crc = compute(headers, bytes);
    return memcmp(bytes + wire_icrc_offset(headers), &crc, ICRC_BYTES) == 0;
}
