#include "review/mechanism_checks.h"

#include "core/warning.h"
#include "fabric/jobs.h"
#include "review/switch_design.h"

struct review {
    const struct fabric *fabric;
    json_t *warnings;
    bool trims, orders_voqs;
    const struct flow *flow;
    const struct host_spec *from, *to;
};

/* True if it has warned. */
typedef bool flow_check(const struct review *review);

static const struct rocelab_cc *cc_at(const struct host_spec *host)
{
    return cc_of(&host->nic, (enum cc_kind)host->nic.cc);
}

static const char *cc_name_at(const struct host_spec *host)
{
    return host->nic.cc == CC_PLUGIN ? host->nic.plugin.path : cc_names[host->nic.cc];
}

static bool check_feedback(const struct review *review)
{
    const struct rocelab_cc *cc = cc_at(review->from);
    if (!cc || !(cc->wants & ~ROCELAB_WANTS_CNPS) || cc == cc_at(review->to))
        return false;
    warn_about(review->warnings, "receiver_sends_no_feedback", "nic.cc",
               "%s has %s, which needs its receiver's help, and %s has %s; give both the same",
               review->from->name, cc_name_at(review->from), review->to->name,
               cc_name_at(review->to));
    return true;
}

static bool check_marks(const struct review *review)
{
    const struct rocelab_cc *cc = cc_at(review->from);
    if (cc != &dctcp || review->fabric->scenario->fault_count || design_has_marking(review->fabric))
        return false;
    warn_about(review->warnings, "dctcp_without_marks", "nic.cc",
               "no switch marks frames, so it reacts only to loss; turn ECN on");
    return true;
}

static bool check_reads(const struct review *review)
{
    if (review->flow->spec->item->flow.op != WORK_READ ||
        !(cc_needs_acks(cc_at(review->from)) || review->from->nic.credits.enabled))
        return false;
    warn_about(review->warnings, "reads_are_not_controlled", "workload",
               "nothing acknowledges or grants a READ's responses, so only DCQCN slows those from "
               "%s; use `write`",
               review->from->name);
    return true;
}

static bool check_credits(const struct review *review)
{
    if (review->from->nic.credits.enabled == review->to->nic.credits.enabled)
        return false;
    warn_about(review->warnings, "credits_need_both_ends", "nic.credits",
               "they differ between %s and %s, so their flows have none; give both the same",
               review->from->name, review->to->name);
    return true;
}

static bool check_trimming(const struct review *review)
{
    const struct qp *source = &review->flow->stripes->source;
    const struct switch_settings *access =
        scenario_access_settings(review->fabric->scenario, review->flow->spec->from);
    bool is_lossless = lossless_priorities(access) & 1U << source->priority;
    bool is_read = review->flow->spec->item->flow.op == WORK_READ;
    if (!review->trims ||
        (!is_lossless && !is_read && source->settings.recovery == RECOVERY_SELECTIVE))
        return false;
    warn_about(review->warnings, "nothing_to_trim", "switch.trim",
               "packets from %s to %s are never trimmed; %s", review->from->name, review->to->name,
               is_lossless ? "turn PFC off"
               : is_read   ? "use `write`"
                           : "set nic.recovery to selective");
    return true;
}

static bool check_deadlines(const struct review *review)
{
    if (!review->orders_voqs)
        return false;
    warn_about(review->warnings, "deadlines_ignored", "switch.scheduler.order",
               "virtual output queues serve in order of arrival; turn switch.voq off");
    return true;
}

static bool check_idle_plugin(const struct review *review)
{
    const struct nic_settings *nic = &review->from->nic;
    if (!nic->plugin.cc || nic->cc == CC_PLUGIN)
        return false;
    warn_about(review->warnings, "plugin_unused", "nic.cc",
               "%s has a plug-in, but runs %s; set this to plugin", review->from->name,
               cc_names[nic->cc]);
    return true;
}

static bool check_idle_link_credits(const struct review *review)
{
    const struct switch_settings *access =
        scenario_access_settings(review->fabric->scenario, review->flow->spec->from);
    if (access->pfc.enabled || access->pfc.mode != CONTROL_BY_CREDITS)
        return false;
    warn_about(review->warnings, "link_credits_unused", "switch.pfc.mode",
               "credits are for lossless priorities, and there are none; turn switch.pfc on");
    return true;
}

static void check_aggregation(const struct fabric *fabric, uint32_t index, json_t *warnings)
{
    const struct workload_item *item = &fabric->scenario->items[index];
    const struct job *job = jobs_find(fabric, item);
    if (!job || item->job.collective.algorithm != ALGORITHM_IN_NETWORK)
        return;
    struct place place = place_of_item("workload", index);
    if (!job->groups.count)
        warn_about(warnings, "nothing_to_aggregate", place.text,
                   "switches do only a whole all-reduce, and it has none; give it gradients that "
                   "are not `sharded` or split over sites, or choose another algorithm");
    else if (item->flow.deadline || item->flow.queue_pairs > 1 || item->marking.ipv6)
        warn_about(warnings, "not_for_aggregation", place.text,
                   "`deadline`, `queue_pairs` and `ipv6` do nothing to an all-reduce in the "
                   "switches; leave them out, or choose another algorithm");
}

void mechanism_checks_warn(const struct fabric *fabric, json_t *warnings)
{
    static flow_check *const checks[] = {
        check_feedback, check_marks,     check_reads,       check_credits,
        check_trimming, check_deadlines, check_idle_plugin, check_idle_link_credits};
    const struct scenario *scenario = fabric->scenario;
    struct review review = {fabric, warnings, .trims = design_has_trimming(fabric)};
    for (uint32_t i = 0; i < scenario->switch_count; i++) {
        const struct switch_settings *settings = &scenario->switches[i].settings;
        review.orders_voqs |=
            settings->voq.enabled && settings->scheduler.order == ORDER_BY_DEADLINE;
    }
    for (uint32_t i = 0; i < scenario->item_count; i++)
        check_aggregation(fabric, i, warnings);
    for (size_t check = 0; check < COUNT_OF(checks); check++) {
        bool has_warned = false;
        for (uint32_t i = 0; i < scenario->flow_count && !has_warned; i++) {
            review.flow = &fabric->flows[i];
            review.from = &scenario->hosts[review.flow->spec->from];
            review.to = &scenario->hosts[review.flow->spec->to];
            has_warned = !review.flow->transfer && checks[check](&review);
        }
    }
}
