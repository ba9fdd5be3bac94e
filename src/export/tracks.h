/* The tracks of a timeline. Each is numbered, named and described to the writer at first use. */
#ifndef GP_EXPORT_TRACKS_H
#define GP_EXPORT_TRACKS_H

#include "export/timeline.h"

struct gp_tracks;

struct gp_tracks *gp_tracks_open(const struct gp_timeline_writer *writer);

/* After reading, when the names of threads are final. */
void gp_tracks_close(struct gp_tracks *tracks);

/* For the spans of a thread that nest. */
struct gp_track gp_thread_track(struct gp_tracks *tracks, const struct gp_thread *thread);

/* That of its thread, which may have made no event. After the spans of its process. */
struct gp_track gp_sampled_track(struct gp_tracks *tracks, const struct gp_host_sample_row *row);

/* A new one at each call. */
struct gp_track gp_counter_track(struct gp_tracks *tracks, const struct gp_device *device,
                                 const char *name, const char *unit);

/* Each of these finds a lane with room for `slice`, whose times are set, and takes that room. */
struct gp_track gp_overlap_lane(struct gp_tracks *tracks, const struct gp_thread *thread,
                                const struct gp_slice *slice);
struct gp_track gp_stream_lane(struct gp_tracks *tracks, const struct gp_stream *stream,
                               const struct gp_slice *slice);
struct gp_track gp_untimed_lane(struct gp_tracks *tracks, const struct gp_stream *stream,
                                const struct gp_slice *slice);
struct gp_track gp_hole_lane(struct gp_tracks *tracks, const struct gp_device *device,
                             const struct gp_slice *slice);
struct gp_track gp_loss_lane(struct gp_tracks *tracks, const struct gp_process *process,
                             const struct gp_slice *slice);
struct gp_track gp_window_lane(struct gp_tracks *tracks, const struct gp_process *process,
                               const struct gp_slice *slice);
/* In the group for its category. */
struct gp_track gp_remark_lane(struct gp_tracks *tracks, const struct gp_slice *slice);

#endif
