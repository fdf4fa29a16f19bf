/* What a shell may offer for a command line, from the tables that parse it. */
#pragma once

/*
 * `words` follow "rocelab" and end with NULL; the last is the one to complete, and may be empty.
 * Prints "WORD<tab>MEANING" lines, or leaves it to the shell with ":files", ":folders" or
 * ":programs".
 */
void completion_print(char **words);
