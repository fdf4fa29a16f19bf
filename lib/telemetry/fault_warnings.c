#include "telemetry/fault_warnings.h"

#include "core/text.h"
#include "core/warning.h"

/* All of a fault's directions together. */
struct account {
    const struct fault_spec *spec;
    const char *site;
    struct aim_tally tally;
    int64_t seen, unmarkable;
    uint64_t fired;
    bool slows;
    uint32_t forgotten;
    const struct queue_pair_log *log; /* of the direction with most queue pairs */
};

static struct account account_of(const struct fabric *fabric, size_t index)
{
    struct account sum = {.spec = &fabric->scenario->faults[index]};
    sum.site = fault_site(sum.spec);
    for (uint32_t way = 0; way < sum.spec->direction_count; way++) {
        const struct fault *fault = &fabric->faults[index][way];
        const struct link *link = &fabric->senders[sum.spec->directions[way]]->link;
        sum.seen += fault->seen;
        sum.unmarkable += fault->unmarkable;
        sum.fired += fault->fired + fault->moved_routes;
        sum.slows |= fault->slows;
        for (int i = 0; i < SELECTORS; i++)
            if (fault->tally.offered[i] &&
                (!sum.tally.offered[i] || fault->tally.highest[i] > sum.tally.highest[i]))
                sum.tally.highest[i] = fault->tally.highest[i];
        for (int i = 0; i <= SELECTORS; i++)
            sum.tally.offered[i] += fault->tally.offered[i];
        if (!fault->is_aimed)
            continue;
        sum.forgotten += link->queue_pairs->forgotten;
        if (!sum.log || link->queue_pairs->appeared > sum.log->appeared)
            sum.log = link->queue_pairs;
    }
    return sum;
}

static struct phrase numbers_seen(const struct queue_pair_log *log)
{
    struct phrase text = {"name one by its order instead, with `nth_qp`"};
    for (uint32_t i = 0; i < MIN(log->appeared, SAMPLED_QUEUE_PAIRS); i++)
        APPEND(text.text, "%s %u",
               i ? "," : ", or as the receiver numbers it:", log->first_numbers[i]);
    return text;
}

static struct phrase advice_on(const struct account *account, enum selector selector)
{
    static const char *const nouns[] = {
        [SELECT_NTH_QUEUE_PAIR] = "order", [SELECT_PSN] = "relative PSN", [SELECT_ROUND] = "round"};
    int64_t highest = account->tally.highest[selector];
    struct phrase text;
    if (selector == SELECT_QUEUE_PAIR)
        return numbers_seen(account->log);
    if (selector == SELECT_OPCODE)
        return (struct phrase){"check its direction, since answers go the other way"};
    if (highest < (selector == SELECT_PSN ? 0 : 1))
        snprintf(text.text, sizeof(text.text), "packets of their kind have no %s", nouns[selector]);
    else
        snprintf(text.text, sizeof(text.text), "their highest %s was %ld", nouns[selector],
                 highest);
    return text;
}

static void warn_of_aim(const struct account *account, const char *where, json_t *warnings)
{
    static const char *const keys[SELECTORS] = {"qp", "nth_qp", "opcode", "psn", "round"};
    int last = -1;
    int reached = 0;
    for (int selector = 0; selector < SELECTORS; selector++) {
        if (account->tally.offered[selector]) {
            last = selector;
            reached++;
        }
    }
    if (last < 0)
        warn_about(warnings, "fault_never_fired", where,
                   "no RoCE v2 crossed %s; check its direction", account->site);
    else
        warn_about(warnings, "fault_never_fired", where,
                   "`%s` matched none of the %ld RoCE frames on %s%s; %s", keys[last],
                   account->tally.offered[last], account->site,
                   reached > 1 ? " that the selectors before it left" : "",
                   advice_on(account, last).text);
}

static void warn_of_idleness(const struct account *account, const char *where, json_t *warnings)
{
    if (account->log && !account->seen)
        warn_of_aim(account, where, warnings);
    else if (account->unmarkable)
        warn_about(warnings, "fault_never_fired", where,
                   "the %ld frames that it chose to mark on %s were not ECN-capable; have the "
                   "sender set ECT (perftest: --tclass=106)",
                   account->unmarkable, account->site);
    else if (account->spec->settings.rate && !account->slows)
        warn_about(warnings, "fault_never_fired", where,
                   "%s is no faster than its `rate` of %s; lower that", account->site,
                   unit_format(UNIT_RATE, (double)account->spec->settings.rate).text);
    else if (!fault_has_effect(&account->spec->settings))
        warn_about(warnings, "fault_never_fired", where,
                   "it has no effect; give it one, such as \"loss\": 1");
    else
        warn_about(warnings, "fault_never_fired", where,
                   "it did nothing to the %ld frames it %s on %s; check its direction, times and "
                   "numbers",
                   account->seen, account->log ? "selected" : "saw", account->site);
}

void warn_of_faults(const struct fabric *fabric, json_t *warnings)
{
    for (size_t i = 0; i < fabric->scenario->fault_count; i++) {
        struct account account = account_of(fabric, i);
        const struct aim *aim = &account.spec->settings.aim;
        struct place where = place_of_item("faults", i);
        if (!account.fired)
            warn_of_idleness(&account, where.text, warnings);
        if (account.forgotten && (aim_has(aim, SELECT_NTH_QUEUE_PAIR) || aim_has(aim, SELECT_PSN) ||
                                  aim_has(aim, SELECT_ROUND)))
            warn_about(warnings, "queue_pairs_forgotten", where.text,
                       "%u queue pairs on %s were forgotten to make room, and any that came back "
                       "counted as new; aim it at a link with fewer",
                       account.forgotten, account.site);
    }
}
