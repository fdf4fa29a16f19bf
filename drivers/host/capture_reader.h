/* Reads the records of a pcap or pcapng file, or of a pipe, one at a time. */
#pragma once

#include "core/problem.h"
#include "inspection/record.h"

struct capture_reader;

/* "-" is standard input. NULL if it cannot be opened, or is no capture. */
struct capture_reader *capture_reader_open(const char *path, struct problem *problem);

/* 1 for a record, 0 at the end, and -1 where the file is damaged or cut short. */
int capture_reader_next(struct capture_reader *reader, struct capture_record *record,
                        struct problem *problem);

void capture_reader_close(struct capture_reader *reader);
