/*
 * A file that is being written, and takes the place of the old one only once it is whole. Until
 * then it has no name, so a process that is killed leaves nothing. Failures leave their cause in
 * errno.
 *
 * What cannot be replaced is written directly: a pipe, a device, an open descriptor such as
 * /dev/stdout, a file with several names or that is mounted, one whose owner we could not keep, and
 * one in a folder that we may not change.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

enum draft_habit {
    DRAFT_GROWS = 1,       /* under its own name, for those who watch, if that destroys nothing */
    DRAFT_NEVER_WAITS = 2, /* for a FIFO's reader */
};

struct draft {
    FILE *stream;  /* NULL unless it is open */
    bool is_plain; /* not a pipe, a socket or a device */

    enum {
        DRAFT_DIRECT,
        DRAFT_NAMELESS,
        DRAFT_HIDDEN
    } way;
    bool must_empty, must_remove;
    char target[PATH_MAX]; /* where the path's links lead */
};

/* Where a file of that name lies, or would. False if it is an open descriptor's, or too long. */
bool draft_find_target(const char *path, char target[PATH_MAX]);

/* Nothing is lost by this. Close it even after a failure. */
bool draft_open(struct draft *draft, const char *path, unsigned habits);

/* Takes standard output for itself. What is printed from then on goes to standard error. */
bool draft_open_standard_output(struct draft *draft);

/* Before the first byte. A file that is written directly loses what it held. */
void draft_begin(struct draft *draft);

/* After the last. False unless all of them have been written. */
bool draft_finish(struct draft *draft);

/* Once it is finished. */
bool draft_publish(struct draft *draft);

/* One that was not published is thrown away. A zeroed one may be closed too. */
void draft_close(struct draft *draft);
