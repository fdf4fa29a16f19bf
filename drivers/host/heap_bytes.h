/* Frames' bytes on the heap, for virtual time. */
#pragma once

#include "core/frame.h"

extern struct byte_store heap_bytes;
