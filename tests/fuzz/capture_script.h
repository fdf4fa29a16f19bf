/* Writes a well-formed capture from a script, in which a few bytes make a packet. */
#pragma once

#include "fuzz.h"

/* Returns how many records the pcapng file has. */
uint64_t capture_script_write(struct fuzz_input *script, FILE *file);
