/* Tells a signal for `record` alone from one for the whole job, which the program has had too. Many
 * programs take a second SIGTERM as an order to skip their checkpoint. */
#ifndef GP_COLLECTOR_WITNESS_H
#define GP_COLLECTOR_WITNESS_H

#include <stdbool.h>

void gp_start_witness(void);
void gp_stop_witness(void);

/* Since the last call. Waits a moment, for a sender that signals one process after the other. */
bool gp_witness_was_signalled(void);

#endif
