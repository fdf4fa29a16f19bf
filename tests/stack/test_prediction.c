#include "../unit/rig.h"
#include "core/random.h"
#include "nic/cc/pace.h"
#include "prediction/fit.h"

TEST(the_fit_finds_the_weights_that_its_samples_were_drawn_with)
{
    static const double truth[FORECAST_FEATURES] = {-1, 2, 0, -1.5, 0.5, 1};
    struct random random = random_stream(1, RANDOM_FOR_FAULT, 0);
    struct list samples = {0};
    struct forecaster model;
    for (int i = 0; i < 40000; i++) {
        struct port_sample *sample = list_extend(&samples, sizeof(*sample));
        require(sample);
        for (int k = 0; k < FORECAST_FEATURES; k++)
            sample->features[k] = k == FEATURE_BIAS ? 1 : 2 * random_fraction(&random) - 1;
        sample->overflows =
            random_chance(&random, 1 / (1 + exp(-forecast_score(sample->features, truth))));
    }
    require(fit_model(&samples, &model));
    for (int k = FEATURE_FILL; k < FORECAST_FEATURES; k++)
        assert_near(model.weights[k], truth[k], 0.1);
    free(samples.items);
}

TEST(the_threshold_has_the_best_f1_and_is_judged_by_counting)
{
    struct port_sample all[8];
    struct forecaster threshold;
    for (int i = 0; i < 8; i++)
        all[i] = (struct port_sample){{1, i / 10.0}, .overflows = "01000111"[i] == '1'};
    struct list samples = {.items = all, .count = 8};
    require(fit_threshold(&samples, &threshold));
    assert_near(threshold.weights[FEATURE_BIAS], -0.45, 1e-9);
    struct forecast_marks marks = fit_judge(&threshold, &samples);
    assert_near(marks.precision, 1, 0);
    assert_near(marks.recall, 0.75, 0);
}

/* Two senders fill 12.5 MB in a millisecond. */
#define FILLING(cc)                                                                            \
    "{'topology': {'kind': 'star', 'hosts': 3, 'rate': '100G', 'delay': '1us'}, 'switch': "    \
    "{'buffer': {'queue_limit': "                                                              \
    "'12.5MB', 'size': '1GB'}, 'pfc': {'enabled': false}, 'ecn': {'enabled': false}}, 'nic': " \
    "{'cc': '" cc                                                                              \
    "', 'recovery': 'selective'}, 'stop': '3ms', 'workload': [{'kind': 'incast', 'to': 'h0', " \
    "'bytes': '1GB'}]}"

TEST(just_the_samples_of_the_last_200_us_before_the_first_drop_are_labelled)
{
    struct rig *rig = rig_build(1, FILLING("none"));
    struct list samples = {0};
    require(samples_gather(&rig->fabric, &samples));
    /* The ports that carry ACKs share the pool, and would give samples too. */
    for (uint32_t host = 1; host < 3; host++)
        SLIST_INIT(
            &rig->fabric.senders[2 * rig->fabric.scenario->hosts[host].cable + 1]->link.watchers);
    picos first_drop = rig_figure(rig_run(rig), "totals.first_drop_ns") * NANOSECOND;
    const struct port_sample *all = samples.items;
    assert_near(samples.count, 100, 2);
    for (const struct port_sample *sample = all; sample < all + samples.count; sample++) {
        double before = (double)(first_drop - sample->time);
        assert_near(sample->features[FEATURE_FILL], (double)sample->time / (double)first_drop,
                    0.005);
        assert_true(fabs(before - FORECAST_HORIZON) < MICROSECOND ||
                    sample->overflows == (before < FORECAST_HORIZON));
    }
    assert_near(all[50].features[FEATURE_RISE], 0.2, 0.01);
    free(samples.items);
    rig_free(rig);
}

TEST(a_warning_cuts_the_rate_by_30_per_cent)
{
    struct rig *rig = rig_build(1, FILLING("predictor"));
    struct pace *pace = &rig->fabric.flows->stripes->source.congestion.pace;
    pace_acknowledged(pace, &(struct rocelab_ack){.note = &(uint64_t){1}}, 0);
    assert_near(pace->rate, 70e9, 1);
    rig_free(rig);
}

TEST(the_built_in_model_heads_off_that_overflow)
{
    struct rig *rig = RIG_RUN(FILLING("predictor"));
    assert_int_equal(rig_figure(rig, "totals.drops"), 0);
    assert_true(rig_figure(rig, "ports.s0->h0.queue_max_bytes") > 2000000);
    rig_free(rig);
}

RUN_TESTS(cmocka_unit_test(the_fit_finds_the_weights_that_its_samples_were_drawn_with),
          cmocka_unit_test(the_threshold_has_the_best_f1_and_is_judged_by_counting),
          cmocka_unit_test(just_the_samples_of_the_last_200_us_before_the_first_drop_are_labelled),
          cmocka_unit_test(a_warning_cuts_the_rate_by_30_per_cent),
          cmocka_unit_test(the_built_in_model_heads_off_that_overflow))
