/* One word that completion offers. */
#pragma once

#include "core/text.h"

/* The word under the cursor, and the part of it that is being completed. */
struct typed {
    const char *word, *part;
};

/* Prints the whole word as it would be, a tab and its meaning, if it goes on from the part. */
static inline void offer(struct typed typed, const char *name, const char *ending,
                         const char *meaning)
{
    if (strncmp(name, typed.part, strlen(typed.part)) == 0)
        printf("%.*s%s%s\t%s\n", (int)(typed.part - typed.word), typed.word, name, ending, meaning);
}
