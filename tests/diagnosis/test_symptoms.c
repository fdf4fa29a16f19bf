#include "comparing.h"
#include "groups.h"
#include "packets.h"
#include "telemetry/remedies.h"
#include "telemetry/summary.h"

#define DATA(marks) ((struct packet){OPCODE_WRITE_MIDDLE, (marks), .payload = 1024, .qp = 17})

/* The rig opens no port, so h1 can be attached in any way. */
static struct rig *pair(const char *attach, const char *settings)
{
    return rig_build(1,
                     "{'topology': {'kind': 'star', 'hosts': 2, 'rate': '1G'}, %s 'hosts':"
                     " {'h0': {'attach': 'pcap:'}, 'h1': {'attach': '%s'}}}",
                     settings, attach);
}

/* Three frames that belong in the lossless class and are not, among others. */
static struct rig *mixed_marks(const char *settings)
{
    const struct packet packets[] = {DATA(TOS_LOSSLESS),
                                     DATA(0),
                                     {OPCODE_CNP, 0xc2, .qp = 17},
                                     {OPCODE_UD_SEND_ONLY, .qp = 1},
                                     {OPCODE_ACKNOWLEDGE, .qp = 17},
                                     DATA(10 << 2)};
    struct rig *rig = pair("pcap:", settings);
    for (size_t i = 0; i < COUNT_OF(packets); i++)
        packet_send(rig, 1, 0, packets[i]);
    return rig_run(rig);
}

static int64_t lossy_sent_with(const char *settings)
{
    struct rig *rig = mixed_marks(settings);
    int64_t count = rig_figure(rig, "edges.h1.lossy_roce_sent");
    assert_int_equal(rig_warns(rig, "lossy_roce_sent"), count > 0);
    rig_free(rig);
    return count;
}

TEST(lossy_roce_is_counted_by_direction_and_only_where_it_matters)
{
    struct rig *rig = mixed_marks("");
    assert_int_equal(rig_figure(rig, "edges.h1.lossy_roce_sent"), 3);
    assert_int_equal(rig_figure(rig, "edges.h1.lossy_roce_received"), 0);
    assert_int_equal(rig_figure(rig, "edges.h0.lossy_roce_sent"), 0);
    assert_int_equal(rig_figure(rig, "edges.h0.lossy_roce_received"), 3);
    assert_warning(rig, "lossy_roce_sent", "with DSCP 10,");
    assert_warning(rig, "lossy_roce_sent", "NCCL_IB_TC=106");
    assert_warning(rig, "lossy_roce_received", "--tclass=106");
    rig_free(rig);

    assert_int_equal(lossy_sent_with("'switch': {'pfc': {'enabled': false}},"), 0);
    assert_int_equal(lossy_sent_with("'switch': {'pfc': {'priorities': [0, 3]}},"), 1);
    assert_int_equal(lossy_sent_with("'edge': {'dscp': 26},"), 0);
    assert_int_equal(lossy_sent_with("'edge': {'dscp': 8},"), 4);

    rig = rig_run(pair("pcap:", ""));
    assert_int_equal(json_array_size(rig->warnings), 0);
    rig_free(rig);
}

static void assert_remedy(const char *settings,
                          json_t *(*remedies)(const struct scenario *, uint32_t), const char *text)
{
    struct rig *rig = pair("pcap:", settings);
    assert_holds(remedies_in_words(remedies(&rig->scenario, 0)).text, text);
    rig_free(rig);
}

TEST(remedies_follow_the_scenario)
{
    const char *fifth = "'switch': {'pfc': {'priorities': [5]}},";
    assert_remedy(fifth, remedies_for_marking, "NCCL_IB_TC=170`"); /* 42 * 4 + 2 */
    assert_remedy(fifth, remedies_for_pauses, "--trust dscp --pfc 0,0,0,0,0,1,0,0`");
    const char *sonic = "'switch': {'classes': {'dscp': {'3': 3}}}, 'nic': {'dscp': 3},";
    assert_remedy(sonic, remedies_for_marking, "-t 14`");
    assert_remedy(sonic, remedies_for_pauses, "--dscp2prio set,3,3`");
    const char *tagged = "'switch': {'classes': {'trust': 'pcp'}},";
    assert_remedy(tagged, remedies_for_marking, "NCCL_IB_SL=3`");
    assert_remedy(tagged, remedies_for_pauses, "--trust pcp");
}

TEST(roce_v1_is_counted_tagged_or_not_and_still_crosses)
{
    uint8_t plain[80] = {2, 0x52, 0, 0, 0, 0, 2, 0x52, 0, 0, 0, 1, 0x89, 0x15};
    const uint8_t tagged[80] = {2, 0x52, 0, 0,    0, 0, 2, 0x52, 0,
                                0, 0,    1, 0x81, 0, 0, 5, 0x89, 0x15};
    struct rig *rig = pair("pcap:", "");
    rig_send(rig, 1, 0, plain, sizeof(plain));
    rig_send(rig, 1, 0, tagged, sizeof(tagged));
    plain[13] = 0x14;
    rig_send(rig, 1, 0, plain, sizeof(plain));
    assert_int_equal(rig_figure(rig_run(rig), "edges.h1.roce_v1_frames"), 2);
    assert_int_equal(rig->hosts[0].count, 3);
    assert_warning(rig, "roce_v1_frames", "NCCL_IB_GID_INDEX");
    rig_free(rig);
}

TEST(frames_over_the_mtu_are_counted_by_direction)
{
    struct rig *rig = pair("pcap:", "'switch': {'max_frame': 1000},");
    packet_send(rig, 1, 0, DATA(TOS_LOSSLESS));
    edge_undelivered(rig->hosts[0].edge, DROP_OVERSIZE, 2000, 0);
    assert_int_equal(rig_figure(rig_run(rig), "edges.h1.oversize_sent"), 1);
    assert_int_equal(rig_figure(rig, "edges.h1.oversize_received"), 0);
    assert_int_equal(rig_figure(rig, "edges.h0.oversize_received"), 1);
    assert_warning(rig, "oversize", "mtu 4200");
    rig_free(rig);
}

/* Every other one of 600 frames is damaged. */
static void assert_icrcs(const char *attach, const char *settings, int checked, int bad)
{
    uint8_t bytes[FRAME_MAX_BYTES];
    struct rig *rig = pair(attach, settings);
    uint32_t length = packet_build(bytes, 1, DATA(TOS_LOSSLESS));
    for (int i = 0; i < 600; i++) {
        rig_send(rig, 1, 10 * MICROSECOND * i, bytes, length);
        bytes[19] ^= 1; /* the IP ID */
    }
    assert_int_equal(rig_figure(rig_run(rig), "edges.h1.icrc_checked"), checked);
    assert_int_equal(rig_figure(rig, "edges.h1.bad_icrc"), bad);
    assert_int_equal(rig_warns(rig, "bad_icrc"), bad > 0);
    assert_int_equal(rig->hosts[0].count, 600);
    rig_free(rig);
}

TEST(icrcs_are_checked_as_the_port_and_the_setting_say)
{
    assert_icrcs("af_packet:x", "", 600, 300);
    assert_icrcs("memif:x", "", 3, 1); /* frames 0, 251 and 502 */
    assert_icrcs("memif:x", "'edge': {'check_icrc': 'all'},", 600, 300);
    assert_icrcs("af_packet:x", "'edge': {'check_icrc': 'sample'},", 3, 1);
    assert_icrcs("af_packet:x", "'edge': {'check_icrc': 'none'},", 0, 0);
}

enum {
    PAUSES = 20,
    FRAME_WIRE_BYTES = 1024 + 82,
};

static void pause_host(struct rig *rig, uint16_t quanta, picos now)
{
    struct frame frame = {.headers = {.layers = LAYER_PAUSE, .pause = pause_for(1 << 3, quanta)}};
    symptoms_see_delivery(&rig->hosts[1].edge->symptoms, &frame, now);
}

/* Each pause lasts 2 ms of 4. A frame comes 10 µs into it, and in the first `late` at 1 ms too. */
static struct rig *paused(const char *attach, int late)
{
    struct rig *rig = pair(attach, "");
    struct symptoms *symptoms = &rig->hosts[1].edge->symptoms;
    const struct frame lossless = {.length = 1082, .headers = {LAYER_IPV4, TOS_LOSSLESS}};
    const struct frame other = {.length = 1082, .headers = {LAYER_IPV4}};
    symptoms_see_arrival(symptoms, &lossless, 0);
    for (int i = 0; i < PAUSES; i++) {
        picos start = 4 * MILLISECOND * i;
        pause_host(rig, PAUSE_MAX_QUANTA, start);
        symptoms_see_arrival(symptoms, &lossless, start + 10 * MICROSECOND);
        symptoms_see_arrival(symptoms, i < late ? &lossless : &other, start + MILLISECOND);
        pause_host(rig, 0, start + 2 * MILLISECOND);
        symptoms_see_arrival(symptoms, &lossless, start + 3 * MILLISECOND);
    }
    assert_int_equal(rig_figure(rig_run(rig), "edges.h1.bytes_after_xoff"),
                     (PAUSES + late) * FRAME_WIRE_BYTES);
    assert_int_equal(rig_figure(rig, "edges.h1.xoffs_ignored"), late);
    assert_int_equal(rig_figure(rig, "edges.h1.xoffs_judged"), PAUSES);
    return rig;
}

TEST(only_a_real_host_that_often_sends_long_after_xoff_draws_the_hint)
{
    struct rig *innocent[] = {paused("af_packet:x", 0), paused("af_packet:x", 6),
                              paused("pcap:", PAUSES)};
    for (size_t i = 0; i < COUNT_OF(innocent); i++) {
        assert_false(rig_warns(innocent[i], "bytes_after_xoff"));
        rig_free(innocent[i]);
    }
    struct rig *rig = paused("af_packet:x", 7);
    assert_warning(rig, "bytes_after_xoff", "mlnx_qos -i $IF --trust dscp --pfc 0,0,0,1,0,0,0,0");
    rig_free(rig);
}

TEST(a_host_that_sends_through_the_switchs_own_pauses_is_found_out)
{
    struct rig *rig = pair("af_packet:x", "'switch': {'buffer': {'size': '400KB'}},");
    port_shape(rig->fabric.senders[1], 10000000);
    for (int i = 0; i < 400; i++)
        packet_send(rig, 1, 200 * MICROSECOND * i, DATA(TOS_LOSSLESS));
    assert_warning(rig_run(rig), "bytes_after_xoff", "its edge waited in its place");
    rig_free(rig);
}

TEST(tables_show_what_is_not_zero_in_some_variant)
{
    struct rig *clean = mixed_marks("'switch': {'pfc': {'enabled': false}},");
    struct rig *lossy = pair("pcap:", "");
    packet_send(lossy, 1, 0, DATA(0));
    lossy->hosts[1].edge->counters[EDGE_REPAIR_OUT_OF_MEMORY] = 7;
    assert_warning(rig_run(lossy), "repair_out_of_memory", "edge.repair_memory");
    json_t *comparison = comparison_of(json_pack("{sOsO}", "a", clean->result, "b", lossy->result));
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    summary_print_result(out, clean->result);
    fflush(out);
    assert_null(strstr(text, "edge"));
    comparison_print(out, comparison);
    fclose(out);
    const char *rows = strstr(text, "at h1's edge");
    char cells[4][8];
    require(rows && sscanf(rows, "at h1's edge lossy RoCE sent %7s %7s out of memory %7s %7s",
                           cells[0], cells[1], cells[2], cells[3]) == 4);
    for (size_t i = 0; i < 4; i++)
        assert_string_equal(cells[i], ((const char *[]){"0", "1", "0", "7"})[i]);
    free(text);
    json_decref(comparison);
    rig_free(clean);
    rig_free(lossy);
}

TEST_GROUP(test_symptoms,
           cmocka_unit_test(lossy_roce_is_counted_by_direction_and_only_where_it_matters),
           cmocka_unit_test(remedies_follow_the_scenario),
           cmocka_unit_test(roce_v1_is_counted_tagged_or_not_and_still_crosses),
           cmocka_unit_test(frames_over_the_mtu_are_counted_by_direction),
           cmocka_unit_test(icrcs_are_checked_as_the_port_and_the_setting_say),
           cmocka_unit_test(only_a_real_host_that_often_sends_long_after_xoff_draws_the_hint),
           cmocka_unit_test(a_host_that_sends_through_the_switchs_own_pauses_is_found_out),
           cmocka_unit_test(tables_show_what_is_not_zero_in_some_variant))
