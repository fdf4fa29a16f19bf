/* When a switch holds its senders: by XOFF, its refreshes and XON, or by keeping back credit. */
#pragma once

#include "switch/switch.h"

void pfc_init(struct switch_node *node);

/* After switch_take_settings: ends the pauses, sent or heard, that they no longer call for. */
void pfc_take_settings(struct switch_port *port, picos now);

/* The group has entered its headroom. */
void pfc_stop(struct switch_port *ingress, unsigned priority, picos now);

/* Resumes those of the paused `priorities` that have drained far enough. */
void pfc_review(struct switch_port *ingress, unsigned priorities, picos now);

/* For a port that holds its sender by credits. */
void pfc_count_arrival(struct switch_port *ingress, unsigned priority, int64_t charge, picos now);
void pfc_answer_query(struct port *port, unsigned priority, picos now);

int64_t pfc_xon_offset(const struct switch_settings *settings);

picos pfc_pause_time(const struct pfc_settings *settings, int64_t rate);

/* NEVER if pauses are left to expire. */
picos pfc_refresh_time(const struct pfc_settings *settings, int64_t rate);
