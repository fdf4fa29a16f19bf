/*
 * What to run on a host, worked out from the scenario. Each is a JSON list of {for, run}, in which
 * $IF stands for the host's interface and $DEV for its RDMA device.
 */
#pragma once

#include "edge/symptoms.h"
#include "scenario/scenario.h"

/* The traffic class that leads to a lossless priority, if any does, and has ECT. */
int remedy_tos(const struct scenario *scenario, uint32_t host);

json_t *remedies_for_marking(const struct scenario *scenario, uint32_t host);
json_t *remedies_for_pauses(const struct scenario *scenario, uint32_t host);
json_t *remedies_for_roce_v1(void);
json_t *remedies_for_path_mtu(int64_t path_mtu);

/* As part of a sentence. Frees the list. */
struct phrase remedies_in_words(json_t *remedies);

/* Such as "DSCP 26, PCP 3". */
struct label marking_in_words(struct frame_marking marking);

/* A port says so in a warning as the run begins. Its host is then not to blame for sending on. */
bool pauses_may_stay_in_port(const json_t *warnings, const char *host);
