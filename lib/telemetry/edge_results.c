#include "telemetry/edge_results.h"

#include "core/warning.h"
#include "telemetry/fields.h"
#include "telemetry/remedies.h"

/* The hosts that show one thing. */
struct sufferers {
    const struct edge *worst;
    const struct host_spec *host;
    uint64_t most;
    struct label others; /* such as " (2 other hosts too)" */
};

typedef uint64_t measure(const struct fabric *fabric, const struct edge *edge, int which);

static uint64_t of_symptom(const struct fabric *fabric, const struct edge *edge, int symptom)
{
    /* A capture cannot obey, and has no NIC to set right. */
    if (symptom == SYMPTOM_BYTES_AFTER_XOFF &&
        !(attachment_is_external(fabric->scenario->hosts[edge->host].attach.kind) &&
          symptoms_show_ignored_pauses(&edge->symptoms)))
        return 0;
    return symptoms_count(&edge->symptoms, symptom);
}

static uint64_t of_counter(const struct fabric *fabric, const struct edge *edge, int counter)
{
    (void)fabric;
    return edge->counters[counter];
}

static bool find(struct sufferers *found, const struct fabric *fabric, measure *amount, int which)
{
    uint32_t count = 0;
    *found = (struct sufferers){0};
    for (uint32_t i = 0; i < fabric->scenario->host_count; i++) {
        const struct edge *edge = fabric->hosts[i].edge;
        uint64_t here = edge ? amount(fabric, edge, which) : 0;
        count += here > 0;
        if (here > found->most)
            *found = (struct sufferers){edge, &fabric->scenario->hosts[i], here};
    }
    if (count > 1)
        snprintf(found->others.text, sizeof(found->others.text), " (%u other %s too)", count - 1,
                 count > 2 ? "hosts" : "host");
    return found->worst;
}

static void hint_at(const struct scenario *scenario, enum symptom symptom,
                    const struct sufferers *found, json_t *warnings)
{
    const struct symptoms *symptoms = &found->worst->symptoms;
    const char *code = symptom_descriptions[symptom].name;
    const char *where = found->host->name;
    const char *others = found->others.text;
    uint32_t host = (uint32_t)(found->host - scenario->hosts);
    switch (symptom) {
    case SYMPTOM_ROCE_V1:
        warn_about(warnings, code, where,
                   "it sent %lu frames of RoCE v1%s, which has no DSCP or ECN and crosses as plain "
                   "Ethernet; choose v2: %s",
                   found->most, others, remedies_in_words(remedies_for_roce_v1()).text);
        break;
    case SYMPTOM_LOSSY_SENT:
        if (found->host->edge.dscp != AUTOMATIC && symptoms->classes->trust == TRUST_DSCP)
            warn_about(warnings, code, where,
                       "its edge put %lu RoCE frames in a lossy priority%s; change edge.dscp, %ld",
                       found->most, others, found->host->edge.dscp);
        else
            warn_about(warnings, code, where,
                       "it sent %lu RoCE frames in a lossy priority%s, with %s, so PFC does not "
                       "protect them; use %s, or set edge.dscp",
                       found->most, others, marking_in_words(symptoms->lossy_sent).text,
                       remedies_in_words(remedies_for_marking(scenario, host)).text);
        break;
    case SYMPTOM_LOSSY_RECEIVED:
        warn_about(warnings, code, where,
                   "%lu RoCE frames reached it in a lossy priority%s, with %s; their senders need "
                   "%s",
                   found->most, others, marking_in_words(symptoms->lossy_received).text,
                   remedies_in_words(remedies_for_marking(scenario, host)).text);
        break;
    case SYMPTOM_BYTES_AFTER_XOFF:
        if (pauses_may_stay_in_port(warnings, where))
            break;
        warn_about(
            warnings, code, where,
            "it was not stopped by XOFF%s: it sent %s while paused, through %lu of %lu XOFFs, "
            "and %s; if it is a real NIC, run %s, and check with `rocelab preflight`, "
            "which tells this apart from a worker that was late with its pauses",
            others, BYTES_TEXT(found->most), symptoms->counts[SYMPTOM_XOFFS_IGNORED],
            symptoms->counts[SYMPTOM_XOFFS_JUDGED],
            found->host->edge.obey_pauses ? "its edge waited in its place"
                                          : "only the headroom could take that",
            remedies_in_words(remedies_for_pauses(scenario, host)).text);
        break;
    case SYMPTOM_BAD_ICRC:
        warn_about(warnings, code, where,
                   "%lu of the %lu frames checked came from it with a wrong ICRC%s, and their "
                   "receiver will discard them; remove whatever rewrites addresses, ports or the "
                   "IP ID on the way here, such as NAT, or segmentation and receive offloads",
                   found->most, symptoms->counts[SYMPTOM_ICRC_CHECKED], others);
        break;
    default: /* frames over the MTU have the hint of their drop reason */
        break;
    }
}

static void warn_of_edges(const struct fabric *fabric, json_t *warnings)
{
    struct sufferers found;
    for (int symptom = 0; symptom < SYMPTOMS; symptom++)
        if (find(&found, fabric, of_symptom, symptom))
            hint_at(fabric->scenario, symptom, &found, warnings);
    for (int counter = 0; counter < EDGE_COUNTERS; counter++) {
        const struct edge_counter_description *about = &edge_counter_descriptions[counter];
        if (about->remedy && find(&found, fabric, of_counter, counter))
            warn_about(warnings, about->name, found.host->name, "%lu %s%s; %s", found.most,
                       about->meaning, found.others.text, about->remedy);
    }
}

json_t *edge_results(const struct fabric *fabric, json_t *warnings)
{
    json_t *edges = json_array();
    for (uint32_t i = 0; i < fabric->scenario->host_count; i++) {
        const struct edge *edge = fabric->hosts[i].edge;
        if (!edge)
            continue;
        json_t *entry = json_pack("{ss}", "name", fabric->scenario->hosts[i].name);
        for (int symptom = 0; symptom < SYMPTOMS; symptom++)
            set_count(entry, symptom_descriptions[symptom].name,
                      symptoms_count(&edge->symptoms, symptom));
        for (int counter = 0; counter < EDGE_COUNTERS; counter++)
            set_count(entry, edge_counter_descriptions[counter].name, edge->counters[counter]);
        json_array_append_new(edges, entry);
    }
    warn_of_edges(fabric, warnings);
    return edges;
}
