/* The document, for people to read. */
#include "core/text.h"
#include "inspection/findings.h"
#include "inspection/inspection.h"

enum {
    LINE_WIDTH = 100,
    INDENT = 2,
};

struct column {
    const char *title, *key;
    enum unit unit;
};

static void print_totals(FILE *out, const json_t *document)
{
    static const struct column always[] = {
        {"duration", "time_ns", UNIT_TIME},
        {"frames", "frames"},
        {"RoCEv2 frames", "roce_frames"},
        {"delivered", "delivered_bytes", UNIT_BYTES},
        {"retransmitted", "retransmitted_bytes", UNIT_BYTES},
        {"NAKs", "naks"},
        {"timeouts", "timeouts"},
        {"CE marks", "ce_packets"},
        {"CNPs", "cnps"},
        {"pause frames", "pause_frames"},
        {"bad ICRC", "bad_icrc"},
    };
    static const struct column if_any[] = {{"ICRC not checked", "truncated_frames"},
                                           {"dropped", "dropped_frames"},
                                           {"copies, left out", "copies"}};
    json_t *table = json_array();
    for (size_t i = 0; i < COUNT_OF(always); i++)
        add_value(table_add_row(table, always[i].title), json_object_get(document, always[i].key),
                  always[i].unit);
    for (size_t i = 0; i < COUNT_OF(if_any); i++)
        if (number_at(document, if_any[i].key))
            add_value(table_add_row(table, if_any[i].title),
                      json_object_get(document, if_any[i].key), UNIT_COUNT);
    table_print(out, table);
}

static bool outranks(const json_t *entry, const json_t *other, const char *const *keys)
{
    while (keys[1] && number_at(entry, *keys) == number_at(other, *keys))
        keys++;
    return number_at(entry, *keys) > number_at(other, *keys);
}

/* All of a list, or if it is long those highest by `keys`. `chosen` has room for one more. */
static size_t choose(const json_t *list, const char *const *keys, const json_t **chosen)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i);
        size_t at = count;
        for (; at && json_array_size(list) > ROWS_SHOWN && outranks(entry, chosen[at - 1], keys);
             at--)
            chosen[at] = chosen[at - 1];
        chosen[at] = entry;
        count += count < ROWS_SHOWN;
    }
    return count;
}

/* `columns` ends with a null title, and its first is for `name`. */
static void print_entries(FILE *out, const json_t *list, const char *const *ranking,
                          struct phrase (*name)(const json_t *entry), const struct column *columns)
{
    const json_t *chosen[ROWS_SHOWN + 1];
    size_t count = choose(list, ranking, chosen);
    json_t *table = json_array();
    json_t *head = table_add_row(table, columns->title);
    for (const struct column *column = columns + 1; column->title; column++)
        table_add_cell(head, column->title);
    for (size_t i = 0; i < count; i++) {
        json_t *row = table_add_row(table, name(chosen[i]).text);
        for (const struct column *column = columns + 1; column->title; column++)
            add_value(row, json_object_get(chosen[i], column->key), column->unit);
    }
    print_list(out, table, json_array_size(list));
}

static void print_wrapped(FILE *out, const char *lead, const char *text)
{
    int used = fprintf(out, "%*s%s", INDENT, "", lead);
    while (*text) {
        char word[LINE_WIDTH] = "";
        size_t length = MIN(strcspn(text, " "), sizeof(word) - 1);
        memcpy(word, text, length);
        if (used > INDENT && used + 1 + (int)length > LINE_WIDTH)
            used = fprintf(out, "\n%*s", INDENT, "") - 1;
        else if (used > INDENT)
            used += fprintf(out, " ");
        print_plain(out, word);
        used += (int)length;
        text += length + strspn(text + length, " ");
    }
    fputc('\n', out);
}

static void print_traffic_of(FILE *out, const json_t *entry)
{
    json_t *messages = json_object_get(entry, "messages");
    char text[512] = "";
    APPEND(text, "%s: %s", phrase_queue_pair(entry).text, text_at(entry, "service"));
    for (void *at = json_object_iter(messages); at; at = json_object_iter_next(messages, at))
        APPEND(text, ", %s",
               COUNTED(json_number_value(json_object_iter_value(at)), json_object_iter_key(at)));
    if (number_at(entry, "immediates"))
        APPEND(text, " (%.0f with immediate)", number_at(entry, "immediates"));
    if (number_at(entry, "read_responses"))
        APPEND(text, ", %s", COUNTED(number_at(entry, "read_responses"), "READ response"));
    if (number_at(entry, "path_mtu"))
        APPEND(text, ", path MTU %.0f", number_at(entry, "path_mtu"));
    if (json_is_integer(json_object_get(entry, "vlan")))
        APPEND(text, ", VLAN %.0f priority %.0f", number_at(entry, "vlan"),
               number_at(entry, "pcp"));
    APPEND(text, ", DSCP %.0f, %s", number_at(entry, "dscp"),
           json_is_true(json_object_get(entry, "ect")) ? "ECT" : "no ECT");
    if (number_at(entry, "psn_wraps"))
        APPEND(text, ", PSNs wrap round to 0");
    fprintf(out, "%s\n", text);
}

static void print_queue_pairs(FILE *out, const json_t *queue_pairs)
{
    static const struct column columns[] = {{"queue pair"},
                                            {"packets", "packets"},
                                            {"delivered", "delivered_bytes", UNIT_BYTES},
                                            {"goodput", "goodput_bps", UNIT_RATE},
                                            {"gaps", "gaps"},
                                            {"NAKs", "naks"},
                                            {"resent", "retransmitted_packets"},
                                            {"timeouts", "timeouts"},
                                            {"CE", "ce_packets"},
                                            {"CNPs", "cnps"},
                                            {NULL}};
    const char *const *ranking = PATH("timeouts", "naks", "retransmitted_packets", "packets");
    const json_t *chosen[ROWS_SHOWN + 1];
    size_t count = choose(queue_pairs, ranking, chosen);
    if (spread_of(queue_pairs, PATH("packets")).worst)
        fputc('\n', out);
    for (size_t i = 0; i < count; i++)
        if (text_at(chosen[i], "service"))
            print_traffic_of(out, chosen[i]);
    print_entries(out, queue_pairs, ranking, phrase_queue_pair, columns);
}

void inspection_print(FILE *out, const json_t *document)
{
    static const struct column pause_columns[] = {{"pauses from"},
                                                  {"priority", "priority"},
                                                  {"XOFF", "pause_frames"},
                                                  {"XON", "resume_frames"},
                                                  {"paused", "paused_ns", UNIT_TIME},
                                                  {"longest", "longest_ns", UNIT_TIME},
                                                  {"timed at", "rate_bps", UNIT_RATE},
                                                  {NULL}};
    static const struct column connection_columns[] = {{"connection"},
                                                       {"outcome", "outcome"},
                                                       {"requests", "requests"},
                                                       {"path MTU", "path_mtu"},
                                                       {"timeout", "timeout_ns", UNIT_TIME},
                                                       {NULL}};
    const json_t *findings = json_object_get(document, "findings");
    print_totals(out, document);
    print_queue_pairs(out, json_object_get(document, "queue_pairs"));
    print_entries(out, json_object_get(document, "pauses"), PATH("paused_ns"), phrase_pauser,
                  pause_columns);
    print_entries(out, json_object_get(document, "connections"), PATH("reason", "requests"),
                  phrase_connection, connection_columns);
    if (!json_array_size(findings))
        fputs("\nThe capture shows nothing wrong.\n", out);
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        fprintf(out, "\n%s: ", text_at(finding, "code"));
        print_plain(out, text_at(finding, "where"));
        fputc('\n', out);
        print_wrapped(out, "", text_at(finding, "message"));
        print_wrapped(out, "Remedy:", text_at(finding, "remedy"));
    }
}
