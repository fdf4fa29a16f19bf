/* The files that a run writes. None of them may be one that it reads, or another of them. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

#include "core/arena.h"
#include "core/problem.h"

struct outputs {
    unsigned variant; /* from 1 under `compare`, which turns out.pcap into out-1.pcap; else 0 */
    struct known_file *files;
    struct arena arena;
};

/* Marks a file as one that must not be overwritten. */
void outputs_protect(struct outputs *outputs, const char *path);

/* Fails if the run reads or writes that file. */
int outputs_check_unused(const struct outputs *outputs, const char *path, struct problem *problem);

/* Opens a file for writing, but leaves what it holds until outputs_begin. */
FILE *outputs_open(struct outputs *outputs, const char *path, struct problem *problem);

/* The same in a folder, which is made if need be. */
FILE *outputs_open_in(struct outputs *outputs, const char *folder, const char *name,
                      struct problem *problem);

/* Not a pipe, a socket or a device. */
bool outputs_is_plain(FILE *file);

/* Empties the opened files, once nothing else can keep the run from starting. */
void outputs_begin(struct outputs *outputs);

/* False, with a warning, if the file could not be written in full. */
bool outputs_close(FILE *file, const char *path, json_t *warnings);

/* After every file is closed. Those created for a run that never began are removed. */
void outputs_release(struct outputs *outputs);
