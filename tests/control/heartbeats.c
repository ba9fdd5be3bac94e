/* heartbeats FOLDER COUNT: writes the status of a run with a ring so often, as in so many seconds.
 * Prints the age, in those, of each clock note that is left. */
#include <stdio.h>

#include "collector/run_folder.h"
#include "support/file.h"

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    size_t count = strtoul(argv[2], NULL, 10);
    uint64_t *times = gp_allocate(count * sizeof *times);
    struct gp_run_folder folder;
    gp_create_run_folder(
        &folder, &(struct gp_run_request){
                     .recording = argv[1], .sources = ",", .command = argv, .ring.size = 1 << 20});
    for (size_t age = count; age--;) {
        gp_write_run_status(&folder, (struct gp_run_status){0});
        times[age] = folder.shared->status.seen.ns;
    }
    struct gp_clock_note note;
    for (uint64_t offset = sizeof(struct gp_run);
         gp_read_at(folder.file, &note, sizeof note, offset); offset += sizeof note)
        for (size_t age = 0; note.checksum == GP_CHECKSUM(&note) && age < count; age++)
            if (times[age] == note.clocks.ns)
                printf("%zu\n", age);
    gp_close_run_folder(&folder);
    free(folder.path);
    free(folder.recording);
    free(times);
    return 0;
}
