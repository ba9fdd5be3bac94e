/* gp_map: open addressing. A table that fills up is copied, and stays for readers still in it. */
#include <stdatomic.h>

#include "agent/backend.h"
