/* What the control socket can be asked. doc/commands.md and watching.md list it. */
#pragma once

#include "lab/control.h"

/* For the control socket of a struct lab. */
control_handler requests_answer;
