#include "inspection/findings.h"

#include <string.h>

#include "core/text.h"
#include "core/warning.h"

void add_finding(json_t *findings, const char *code, const char *where, const char *remedy,
                 const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    warn_about(findings, code, where, "%s", message);
    json_object_set_new(json_array_get(findings, json_array_size(findings) - 1), "remedy",
                        json_text(remedy));
}

struct spread spread_of(const json_t *list, const char *const *path)
{
    struct spread spread = {0};
    double most = 0;
    for (size_t i = 0; i < json_array_size(list); i++) {
        double value = json_number_value(look_up(json_array_get(list, i), path));
        spread.total += value;
        spread.entries += value > 0;
        spread.worst = value > most ? json_array_get(list, i) : spread.worst;
        most = MAX(most, value);
    }
    return spread;
}

struct phrase phrase_count(double count, const char *noun)
{
    return phrase_of("%.0f %s%s", count, noun, plural(count));
}

struct phrase phrase_queue_pair(const json_t *entry)
{
    const char *from = text_at(entry, "from");
    const char *to = text_at(entry, "to");
    if (json_is_integer(json_object_get(entry, "qp")))
        return phrase_of("%s -> %s QP 0x%x", from, to, (unsigned)number_at(entry, "qp"));
    return phrase_of("%s QP 0x%x -> %s", from, (unsigned)number_at(entry, "source_qp"), to);
}

struct phrase phrase_pauser(const json_t *entry)
{
    struct phrase phrase = phrase_of("%s", text_at(entry, "from"));
    if (text_at(entry, "interface"))
        APPEND(phrase.text, " on %s", text_at(entry, "interface"));
    return phrase;
}

struct phrase phrase_others(struct spread spread, const char *noun)
{
    struct phrase phrase = {""};
    if (spread.entries > 1)
        APPEND(phrase.text, " The capture has %s, on %zu queue pairs.", COUNTED(spread.total, noun),
               spread.entries);
    return phrase;
}

struct phrase phrase_connection(const json_t *entry)
{
    struct phrase phrase = phrase_of("%s -> %s", text_at(entry, "from"), text_at(entry, "to"));
    if (json_is_integer(json_object_get(entry, "port")))
        APPEND(phrase.text, " port %.0f", number_at(entry, "port"));
    return phrase;
}

const json_t *resends_of(const json_t *entry, const char *cause)
{
    return look_up(entry, PATH("resends", cause));
}

bool has_seen(const json_t *resends, const char *clue)
{
    return strcmp(text_at(resends, "seen"), clue) == 0;
}

struct phrase phrase_cost(const json_t *entry, const json_t *resends)
{
    const char *recovery = text_at(entry, "recovery");
    struct phrase phrase =
        phrase_of("resent %s (%.3g %% of those that it sent)",
                  COUNTED(number_at(resends, "packets"), "packet"),
                  100 * number_at(resends, "packets") / number_at(entry, "packets"));
    if (recovery)
        APPEND(phrase.text, "%s",
               strcmp(recovery, "selective") == 0
                   ? ", only those that were missing (selective recovery)"
                   : ", all from the missing one on (go-back-N)");
    return phrase;
}
