/* Reads a recording one host at a time, so that memory is that of a host, and so that several
 * processes can share the hosts. The reader of the whole is left with the catalog, and no rows. */
#ifndef GP_READER_HOSTS_H
#define GP_READER_HOSTS_H

#include "reader/parcel.h"
#include "reader/selection.h"

/* Processes of one program that read a recording together. The first leads; only it and one other
 * ever exchange a message. Messages arrive in order, and both calls may wait for the other side. */
struct gp_team {
    unsigned size;
    unsigned member; /* this one */
    void (*send)(unsigned to, const struct gp_bytes *message);
    void (*receive)(unsigned from, struct gp_bytes *message); /* replaces what it held */
};

#define GP_ALONE (&(const struct gp_team){.size = 1})

struct gp_host_task {
    void *context;
    /* Reads `part`, and saves the results. `parcel` is NULL if that is the whole. */
    void (*read)(void *context, struct gp_reader *part, struct gp_parcel *parcel);
    /* Loads them, in the order of the hosts; or NULL. */
    void (*merge)(void *context, struct gp_parcel *parcel);
    bool tells_names_apart; /* so a host that runs out of ids for them needs a remark */
};

/* Like gp_reader_open, but it only finds the runs and their hosts. */
struct gp_reader *gp_reader_survey(const char *path);

/* For the leader, in place of gp_reader_select and gp_reader_read on what it surveyed. */
void gp_read_by_host(struct gp_reader *whole, const struct gp_selection *selection,
                     const struct gp_host_task *task, const struct gp_team *team);

/* For the others: waits for the leader's survey. NULL if an empty message comes instead. */
struct gp_reader *gp_await_survey(const struct gp_team *team);

/* They then do their share with this, which leaves their `whole` as it was. */
void gp_help_read(struct gp_reader *whole, const struct gp_selection *selection,
                  const struct gp_host_task *task, const struct gp_team *team);

#endif
