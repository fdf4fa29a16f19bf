#include "dpdk/telemetry.h"

#include <errno.h>
#include <rte_telemetry.h>
#include <string.h>

#include "core/text.h"
#include "telemetry/reading_text.h"

#define COMMAND_PREFIX "/rocelab/"

/* DPDK gives a command no context, and its threads last as long as the process. */
static struct board *current_board;
static pthread_mutex_t board_lock = PTHREAD_MUTEX_INITIALIZER;

/* Its labels, as in "s0->h0:3". */
static struct phrase key_of(const struct reading *reading, enum subject subject, size_t row)
{
    struct phrase key = {""};
    for (size_t i = 0; i < label_count(subject); i++)
        APPEND(key.text, "%s%s", i ? ":" : "",
               reading_label(reading, subject, reading_row(reading, subject, row), i).text);
    return key;
}

static int describe(const struct reading *reading, enum subject subject, const char *wanted,
                    struct rte_tel_data *answer)
{
    size_t count = reading->rows[subject].count;
    if (!wanted && subject != SUBJECT_TOTALS) {
        rte_tel_data_start_array(answer, RTE_TEL_STRING_VAL);
        for (size_t row = 0; row < MIN(count, RTE_TEL_MAX_ARRAY_ENTRIES); row++)
            rte_tel_data_add_array_string(answer, key_of(reading, subject, row).text);
        return 0;
    }
    size_t row = 0;
    while (wanted && row < count && strcmp(wanted, key_of(reading, subject, row).text) != 0)
        row++;
    if (row == count)
        return -EINVAL;
    const uint64_t *values = reading_row(reading, subject, row)->values;
    rte_tel_data_start_dict(answer);
    for (size_t i = 0; i < subjects[subject].metric_count; i++)
        if (values[i] != NO_VALUE)
            rte_tel_data_add_dict_u64(answer, metric_of(subject, i).name, values[i]);
    return 0;
}

static int answer_command(const char *command, const char *wanted, struct rte_tel_data *answer)
{
    int subject = 0;
    while (subject < SUBJECTS - 1 &&
           strcmp(command + strlen(COMMAND_PREFIX), subjects[subject].name) != 0)
        subject++;
    pthread_mutex_lock(&board_lock);
    struct reading *reading = current_board ? board_ask(current_board) : NULL;
    int status = reading ? describe(reading, subject, wanted, answer) : -EAGAIN;
    reading_free(reading);
    pthread_mutex_unlock(&board_lock);
    return status;
}

static void register_commands(void)
{
    for (int subject = 0; subject < SUBJECTS; subject++) {
        char command[48];
        snprintf(command, sizeof(command), COMMAND_PREFIX "%s", subjects[subject].name);
        rte_telemetry_register_cmd(
            command, answer_command,
            subject == SUBJECT_TOTALS
                ? "Returns the metrics of the whole fabric. No parameters"
                : "Lists them; with one as its parameter, returns its metrics");
    }
}

void telemetry_use_board(struct board *board)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_commands);
    pthread_mutex_lock(&board_lock);
    current_board = board;
    pthread_mutex_unlock(&board_lock);
}
