/* Expected values are those of the captures' README, and the captured bytes themselves. */
#include <glob.h>
#include <unistd.h>

#include "recording.h"
#include "rig.h"
#include "wire/opcode.h"
#include "wire/wire.h"

typedef void frame_check(uint8_t *bytes, uint32_t length, const struct headers *headers);

static size_t check_roce_frames(const char *pattern, frame_check *check)
{
    glob_t files;
    size_t checked = 0;
    require(glob(pattern, 0, NULL, &files) == 0);
    for (size_t file = 0; file < files.gl_pathc; file++) {
        struct recording recording = recording_read(files.gl_pathv[file]);
        for (size_t i = 0; i < recording.count; i++) {
            struct headers headers;
            assert_true(
                wire_parse(recording.frames[i].bytes, recording.frames[i].length, &headers));
            if (!(headers.layers & LAYER_ROCE))
                continue;
            check(recording.frames[i].bytes, recording.frames[i].length, &headers);
            checked++;
        }
        recording_free(&recording);
    }
    globfree(&files);
    return checked;
}

static void check_all(frame_check *check)
{
    assert_int_equal(check_roce_frames(SOFT_ROCE("*"), check), 457);
}

/* `number` counts from 1, as Wireshark does. */
static struct headers headers_of(const char *path, size_t number)
{
    struct headers headers;
    struct recording recording = recording_read(path);
    require(number <= recording.count);
    assert_true(wire_parse(recording.frames[number - 1].bytes, recording.frames[number - 1].length,
                           &headers));
    recording_free(&recording);
    return headers;
}

static void rebuilds(uint8_t *bytes, uint32_t length, const struct headers *headers)
{
    uint8_t built[FRAME_MAX_BYTES];
    struct headers laid_out = *headers;
    laid_out.ip_offset = laid_out.bth_offset = 0;
    assert_int_equal(wire_lay_out(&laid_out), length);
    wire_build(&laid_out, bytes + headers->payload_offset, built, length);
    assert_memory_equal(built, bytes, length);
}

TEST(soft_roce_frames_rebuild_byte_for_byte)
{
    check_all(rebuilds);
}

TEST(hardware_frames_and_a_cnp_rebuild_byte_for_byte)
{
    const char *path = "../shared/data/public/frames/captured-frames.pcap";
    if (access(path, R_OK) != 0) {
        print_message("skipped: other people's captures are not in the repository (%s)\n", path);
        skip();
    }
    assert_int_equal(check_roce_frames(path, rebuilds), 10);
    assert_int_equal(headers_of(path, 1).roce.opcode, OPCODE_CNP);
}

static void survives_marking(uint8_t *bytes, uint32_t length, const struct headers *headers)
{
    struct headers marked;
    wire_mark_ce(headers, bytes);
    assert_true(wire_parse(bytes, length, &marked));
    assert_int_equal(marked.tos, headers->tos | 3);
    assert_true(wire_icrc_is_valid(&marked, bytes));
    if (marked.layers & LAYER_IPV4)
        assert_true(ipv4_checksum_holds(bytes + marked.ip_offset));
}

TEST(marking_keeps_both_checksums_valid)
{
    check_all(survives_marking);
}

TEST(marking_mends_every_ipv4_checksum)
{
    for (uint32_t id = 0; id <= UINT16_MAX; id++) {
        uint8_t bytes[64];
        struct headers headers = {.layers = LAYER_IPV4 | LAYER_ROCE, .tos = 106, .ip.id = id};
        wire_lay_out(&headers);
        wire_build(&headers, NULL, bytes, sizeof(bytes));
        wire_mark_ce(&headers, bytes);
        assert_true(ipv4_checksum_holds(bytes + 14));
    }
}

static void icrc_notices(uint8_t *bytes, uint32_t length, const struct headers *headers)
{
    /* The IP length, the AckReq bit, and the last byte before the ICRC. */
    size_t covered[] = {headers->ip_offset + 5U, headers->bth_offset + 8U, length - 5};
    assert_true(wire_icrc_is_valid(headers, bytes));
    for (size_t i = 0; i < COUNT_OF(covered); i++) {
        bytes[covered[i]] ^= 0x80;
        assert_false(wire_icrc_is_valid(headers, bytes));
        bytes[covered[i]] ^= 0x80;
    }
}

TEST(the_icrc_covers_what_a_switch_may_not_change)
{
    check_all(icrc_notices);
}

static void refused_when_cut(uint8_t *bytes, uint32_t length, const struct headers *headers)
{
    struct headers parsed;
    for (uint32_t kept = 1; kept < length; kept += kept < headers->payload_offset ? 1 : 97) {
        uint8_t *cut = malloc(kept);
        require(cut);
        assert_false(wire_parse(memcpy(cut, bytes, kept), kept, &parsed));
        free(cut);
    }
}

TEST(a_frame_cut_anywhere_is_truncated)
{
    check_all(refused_when_cut);
}

static void parses_within_bounds(uint8_t *bytes, uint32_t length, const struct headers *headers)
{
    static struct random random;
    for (int round = 0; round < 200; round++) {
        struct headers parsed;
        uint8_t *victim = &bytes[random_below(&random, headers->payload_offset)];
        uint8_t original = *victim;
        *victim = (uint8_t)random_next(&random);
        if (wire_parse(bytes, length, &parsed) && (parsed.layers & LAYER_ROCE)) {
            assert_true(wire_icrc_offset(&parsed) + ICRC_BYTES <= length);
            wire_icrc_is_valid(&parsed, bytes);
        }
        *victim = original;
    }
}

TEST(garbled_headers_never_point_outside_the_frame)
{
    check_all(parses_within_bounds);
}

TEST(extension_headers_read_as_documented)
{
    struct headers last = headers_of(SOFT_ROCE("rc_write_imm"), 3);
    assert_int_equal(headers_of(SOFT_ROCE("rc_write_imm"), 1).roce.dma_length, 2501);
    assert_int_equal(last.roce.immediate, 0x12345678);
    assert_int_equal(last.payload_length, 2501 - 2 * 1024);
    assert_int_equal(roce_pad_bytes(&last.roce), 3);
    assert_int_equal(headers_of(SOFT_ROCE("go_back_n"), 21).roce.syndrome, 0x60);
    assert_int_equal(headers_of(SOFT_ROCE("rnr_nak"), 2).roce.syndrome, 0x20 + 26);
    assert_int_equal(headers_of(SOFT_ROCE("rc_psn_wrap"), 1).roce.psn, 0xfffffd);
    assert_int_equal(headers_of(SOFT_ROCE("tos106"), 1).tos, 106);

    struct headers request = headers_of(SOFT_ROCE("vlan100_cm_rping"), 1);
    assert_int_equal(request.vlan, 3 << 13 | 100);
    assert_int_equal(request.roce.key, 0x80010000);
    assert_int_equal(request.roce.source_queue_pair, 1);
    assert_int_equal(request.payload_length, 256);
}

TEST(pause_frames_have_the_standard_layout)
{
    uint8_t expected[ETHERNET_MIN_BYTES];
    uint8_t built[ETHERNET_MIN_BYTES];
    struct headers headers;
    make_pfc(expected, 5, 0x1234);
    assert_true(wire_parse(expected, sizeof(expected), &headers));
    assert_int_equal(headers.pause.priorities, 1 << 5);
    assert_int_equal(headers.pause.quanta[5], 0x1234);
    wire_build(&headers, NULL, built, sizeof(built));
    assert_memory_equal(built, expected, sizeof(built));

    /* 802.3x: opcode 1 and a single timer. */
    memcpy(expected + 14, (uint8_t[]){0, 1, 0, 77}, 4);
    assert_true(wire_parse(expected, sizeof(expected), &headers));
    assert_int_equal(headers.pause.priorities, 0xff);
    assert_int_equal(headers.pause.quanta[7], 77);
}

RUN_TESTS(cmocka_unit_test(soft_roce_frames_rebuild_byte_for_byte),
          cmocka_unit_test(hardware_frames_and_a_cnp_rebuild_byte_for_byte),
          cmocka_unit_test(marking_keeps_both_checksums_valid),
          cmocka_unit_test(marking_mends_every_ipv4_checksum),
          cmocka_unit_test(the_icrc_covers_what_a_switch_may_not_change),
          cmocka_unit_test(a_frame_cut_anywhere_is_truncated),
          cmocka_unit_test(garbled_headers_never_point_outside_the_frame),
          cmocka_unit_test(extension_headers_read_as_documented),
          cmocka_unit_test(pause_frames_have_the_standard_layout))
