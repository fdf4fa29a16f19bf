/* Reads a config's lines of KEY VALUE. settings.c says what becomes of them. */
#include <string.h>

#include "import/draft.h"
#include "import/hpcc/hpcc.h"

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define ONE_KEY "put each key on a line of its own, and check a map's count"

enum {
    MOST_KEYS = 10000
};

static const struct field flag = {"a flag", UNIT_COUNT, 0, 1};
static const struct field count = {"a whole number", UNIT_COUNT, 0, 4e9};
static const struct field share = {"a share", UNIT_SHARE, 0, 1};
static const struct field rate = {"a rate such as 50Mb/s", UNIT_RATE, LOWEST_RATE, 1e13};
static const struct field microseconds = {"microseconds", UNIT_FACTOR, 0, 1e7, MICROSECOND};
static const struct field seconds = {"seconds", UNIT_FACTOR, 0, 1e18, SECOND};
static const struct field payload = {"a size in bytes", UNIT_COUNT, 256, 15000};
static const struct field kilobytes = {"a threshold in KB", UNIT_COUNT, 0, 1e8, 1000};
static const struct field packets = {"a threshold in packets", UNIT_COUNT, 0, 1e7, 1030};
static const struct field mebibytes = {"a size in MiB", UNIT_FACTOR, 0.001, 90000, 1 << 20};

/* A key that is not here is named as not carried over. */
static const struct {
    const char *key;
    const struct field *field;
} keys[] = {
    {"ALPHA_RESUME_INTERVAL", &microseconds},
    {"BUFFER_SIZE", &mebibytes},
    {"CC_MODE", &count},
    {"CLAMP_TARGET_RATE", &flag},
    {"ENABLE_QCN", &flag},
    {"ERROR_RATE_PER_LINK", &share},
    {"EWMA_GAIN", &share},
    {"FAST_RECOVERY_TIMES", &count},
    {"GLOBAL_T", &flag},
    {"HAS_WIN", &flag},
    {"KMAX_MAP", &kilobytes},
    {"KMIN_MAP", &kilobytes},
    {"L2_ACK_INTERVAL", &count},
    {"L2_BACK_TO_ZERO", &flag},
    {"L2_CHUNK_SIZE", &count},
    {"LINK_DOWN", &count},
    {"MIN_RATE", &rate},
    {"MI_THRESH", &count},
    {"PACKET_PAYLOAD_SIZE", &payload},
    {"PMAX_MAP", &share},
    {"RATE_AI", &rate},
    {"RATE_DECREASE_INTERVAL", &microseconds},
    {"RATE_HAI", &rate},
    {"RP_TIMER", &microseconds},
    {"SIMULATOR_STOP_TIME", &seconds},
    {"U_TARGET", &share},
    {"VAR_WIN", &flag},
    /* ConWeave's */
    {"ENABLE_IRN", &flag},
    {"ENABLE_PFC", &flag},
    {"LB_MODE", &count},
    {"RANDOM_SEED", &count},
    /* ns3-rdma's */
    {"BYTE_COUNTER", &count},
    {"CLAMP_TARGET_RATE_AFTER_TIMER", &flag},
    {"CNP_INTERVAL", &microseconds},
    {"DCTCP_GAIN", &share},
    {"KMAX", &packets},
    {"KMIN", &packets},
    {"PACKET_LEVEL_ECMP", &flag},
    {"PMAX", &share},
};

/* What rocelab does anyway, and so is not worth a note. */
static const char *const given[][2] = {
    {"ACK_HIGH_PRIO", "0"}, {"FAST_REACT", "1"},      {"MULTI_RATE", "0"},
    {"RATE_BOUND", "1"},    {"SAMPLE_FEEDBACK", "0"}, {"USE_DYNAMIC_PFC_THRESHOLD", "1"},
};

static bool is_given(const struct lines *lines)
{
    const char *key = lines_word(lines, 0);
    for (size_t i = 0; i < COUNT_OF(given); i++)
        if (strcmp(key, given[i][0]) == 0)
            return strcmp(lines_word(lines, 1), given[i][1]) == 0;
    return false;
}

static bool is_about_files(const char *key)
{
    return strstr(key, "_FILE") || strstr(key, "MON_") || strstr(key, "TRACE");
}

/* A count, and so many pairs of a rate and a value. */
static int read_map(const struct lines *lines, const struct field *field, json_t *map)
{
    int64_t pairs;
    if (lines_whole(lines, 1, WHOLE_FIELD("the count of rates", 1, 1000), &pairs))
        return -1;
    for (size_t at = 2; at < 2 + 2 * (size_t)pairs; at += 2) {
        int64_t bits;
        double value;
        if (lines_whole(lines, at, &rate, &bits) || lines_real(lines, at + 1, field, &value))
            return -1;
        json_array_append_new(map, json_pack("[If]", (json_int_t)bits, value));
    }
    return lines_check_end(lines, 2 + 2 * (size_t)pairs, ONE_KEY);
}

static int read_link_down(const struct lines *lines, json_t *list)
{
    for (size_t at = 1; at <= 3; at++) {
        int64_t value;
        if (lines_whole(lines, at, &count, &value))
            return -1;
        json_array_append_new(list, json_integer(value));
    }
    return lines_check_end(lines, 4, ONE_KEY);
}

static const struct field *field_of(const char *key)
{
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strcasecmp(key, keys[i].key) == 0)
            return keys[i].field;
    return NULL;
}

/* Any word in small letters would also let a line of prose pass for a key. */
bool hpcc_is_key(const char *word)
{
    if (!word[strspn(word, CAPITALS)])
        return true;
    return !word[strspn(word, CAPITALS "abcdefghijklmnopqrstuvwxyz")] &&
           (strchr(word, '_') || field_of(word));
}

static void leave_out(const struct hpcc *hpcc, const char *key, json_t *left_out)
{
    struct spelling spelling = {key};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        spelling_try(&spelling, keys[i].key);
    draft_note_slip(hpcc->import, hpcc->config_file.name, &spelling);
    json_object_set_new(left_out, key, json_null());
}

static int read_line(struct hpcc *hpcc, json_t *left_out)
{
    const struct lines *lines = &hpcc->config_file;
    char *key = lines->words[0];
    if (!hpcc_is_key(key))
        return LINES_FAIL(lines,
                          "expected a key such as CC_MODE and a space, but found "
                          "\"%.40s\"; begin a comment with #",
                          key);
    lines_to_capitals(key);
    const struct field *field = field_of(key);
    if (!field) {
        if (!is_given(lines) && !is_about_files(key))
            leave_out(hpcc, key, left_out);
        return 0;
    }
    if (hpcc_has(hpcc, key))
        draft_note_repeat(hpcc->import, lines->name, key);
    bool is_link_down = strcmp(key, "LINK_DOWN") == 0;
    if (is_link_down || strstr(key, "_MAP")) {
        json_t *list = json_array();
        json_object_set_new(hpcc->config, key, list);
        return is_link_down ? read_link_down(lines, list) : read_map(lines, field, list);
    }
    double value;
    if (lines_real(lines, 1, field, &value))
        return -1;
    json_object_set_new(hpcc->config, key, json_real(value));
    return lines_check_end(lines, 2, ONE_KEY);
}

int hpcc_read_config(struct hpcc *hpcc)
{
    if (!hpcc->config_file.name)
        return 0;
    json_t *left_out = json_object();
    int status;
    hpcc->config = json_object();
    size_t done = 0;
    do
        status = ++done > MOST_KEYS
                     ? LINES_FAIL(&hpcc->config_file,
                                  "a config has at most %d keys; give each once", MOST_KEYS)
                     : read_line(hpcc, left_out);
    while (status == 0 && lines_next(&hpcc->config_file));
    draft_note_keys(hpcc->import, "Not carried over from the config, besides its files and traces",
                    left_out);
    return status;
}
