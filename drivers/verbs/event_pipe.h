/* Events that a program reads from a descriptor. Nothing that it does with that can block us. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Returns our end, or -1. */
int event_pipe_open(int *programs_end);

/* One more reading end, which does not block and shares no flags with the others; or -1. */
int event_pipe_reader(int pipe);

/* False if the program has left no room for it. */
bool event_pipe_post(int pipe, const void *event, size_t bytes);

/* Takes back the unread events that begin with `*subject`, or with NULL all. Returns how many. */
uint32_t event_pipe_withdraw(int pipe, size_t event_bytes, const uint64_t *subject);

/* What both ends have in common, and no other pipe has; zero for what is not a pipe. */
ino_t event_pipe_identity(int either_end);
