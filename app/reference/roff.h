/* Prints text in the markup of man pages. */
#pragma once

#include "core/util.h"

/* A line of the manual's Markdown: `code` becomes bold, and a link names its page. */
void roff_line(const char *format, ...) PRINTF_LIKE(1);

/* A line of a command or a file, as it is. */
void roff_example(const char *line);

/* Markdown's headings, and tables of four columns: key, values, default and meaning. It is cut up.
 */
void roff_settings(char *markdown);
