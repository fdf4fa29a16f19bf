/* Chooses frames by an expression of tcpdump's. A zeroed filter takes all. */
#pragma once

#include <stdbool.h>

#include "core/problem.h"

struct frame_filter {
    struct bpf_program *program;
};

int frame_filter_compile(struct frame_filter *filter, const char *expression,
                         struct problem *problem);
bool frame_filter_takes(const struct frame_filter *filter, const uint8_t *bytes, uint32_t length);
void frame_filter_release(struct frame_filter *filter);
