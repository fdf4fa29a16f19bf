/* One finding is an item of the list under a verdict. */
#pragma once

#include "report/page.h"

static inline void finding_begin(FILE *out, const char *tone, const char *lead)
{
    markup(out, "<li class=\"%s\"><b>%s</b> ", tone, lead);
}

static inline void finding_end(FILE *out)
{
    markup(out, "</li>\n");
}

/* Those that stand beside their sections' code. Each says nothing unless it applies. */
void interventions_tell(FILE *out, const json_t *result);
void microbursts_tell(FILE *out, const json_t *result);
void watermark_chart_tell(FILE *out, const json_t *result);
