/* Each reads the import's files, and fills in its scenario and its notes. */
#pragma once

#include "import/import.h"

int aicb_import(struct import *import);
int hpcc_import(struct import *import);
int htsim_import(struct import *import);
int sonic_import(struct import *import);
