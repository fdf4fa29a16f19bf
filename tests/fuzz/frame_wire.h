/* What lib/wire must keep to for any bytes. */
#pragma once

#include "forgery.h"

/* Whether two parsed frames say the same, leaving out what their layers give no meaning. */
bool headers_agree(const struct headers *one, const struct headers *other);

/* `before` is the frame that came before it, of which it may be a sequel. */
void check_wire(const struct forgery *frame, const struct forgery *before);

/* Draws a trailer, and puts it behind a frame. */
void check_trailer(const struct forgery *frame, struct fuzz_input *input);
