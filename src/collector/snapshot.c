#include "collector/snapshot.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdio.h>

#include "format/control.h"
#include "format/triggers.h"
#include "support/file.h"

#define COPY_STEP (1 << 20)
#define NEWEST_KEPT 3 /* of each automatic kind, besides the first */

struct copy {
    int source;
    int target;
    uint64_t size;
};

struct saver {
    struct gp_snapshot_request *request; /* NULL for a run that is over */
    GP_ARRAY(struct copy) long_copies;
    struct gp_bytes data;
    int error;
};

static void require(struct saver *saver, bool has_worked)
{
    if (!has_worked && !saver->error)
        saver->error = errno ? errno : EIO;
}

static void run_copy(struct saver *saver, struct copy copy)
{
    GP_RESERVE(saver->data, COPY_STEP);
    for (uint64_t done = 0; done < copy.size && !saver->error; done += COPY_STEP) {
        if (done && saver->request)
            saver->request->keep_up(saver->request->context, true);
        size_t size =
            gp_read_at(copy.source, saver->data.items, GP_MIN(copy.size - done, COPY_STEP), done);
        require(saver, gp_write_at(copy.target, saver->data.items, size, done));
    }
    close(copy.source);
    require(saver, !close(copy.target));
}

/* A long copy is only begun, so that all files are taken at one moment. */
static void begin_copy(struct saver *saver, const char *source, const char *target)
{
    struct stat status;
    if (lstat(source, &status) || !S_ISREG(status.st_mode))
        return;
    struct copy copy = {open(source, O_RDONLY | GP_OWN_FILE), -1, (uint64_t)status.st_size};
    if (copy.source >= 0)
        copy.target = open(target, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, status.st_mode & 0666);
    if (copy.target < 0) {
        require(saver, errno == (copy.source < 0 ? ENOENT : EEXIST));
        if (copy.source >= 0)
            close(copy.source);
    } else if (copy.size > COPY_STEP) {
        *GP_APPEND(saver->long_copies) = copy;
    } else {
        run_copy(saver, copy);
    }
}

/* Another run may have saved it already. */
static void save_file(struct saver *saver, const char *from, const char *to, const char *name,
                      bool may_link)
{
    char *source = gp_format("%s/%s", from, name), *target = gp_format("%s/%s", to, name);
    if (!may_link || (link(source, target) && errno != EEXIST))
        begin_copy(saver, source, target);
    if (saver->request)
        saver->request->keep_up(saver->request->context, false);
    free(source);
    free(target);
}

static bool ends_in(const char *name, const char *suffix)
{
    size_t size = strlen(name);
    return size >= strlen(suffix) && !strcmp(name + size - strlen(suffix), suffix);
}

static bool is_only_for_steering(const char *name)
{
    static const char *const names[] = {GP_SWITCH_FILE, GP_ANSWER_FILE, GP_TRIGGER_FILE};
    for (size_t i = 0; i < GP_COUNT_OF(names); i++)
        if (!strcmp(name, names[i]))
            return true;
    return false;
}

/* It could lead to any folder of this user's. */
static bool is_strangers_link(const char *path)
{
    struct stat found;
    return !lstat(path, &found) && S_ISLNK(found.st_mode) && found.st_uid != geteuid();
}

/* This and the next return whether all is well so far. */
static bool may_enter(struct saver *saver, const char *path)
{
    if (!saver->error && is_strangers_link(path))
        saver->error = ELOOP;
    return !saver->error;
}

static bool make_folder(struct saver *saver, const char *path)
{
    require(saver, saver->error || !mkdir(path, 0777) || errno == EEXIST);
    return may_enter(saver, path);
}

/* Only files that never change, but at their end, may be linked. */
static void save_folder(struct saver *saver, const char *from, const char *to, bool never_change)
{
    DIR *listing = may_enter(saver, from) ? opendir(from) : NULL;
    if (!listing) {
        require(saver, errno == ENOENT);
        return;
    }
    make_folder(saver, to);
    for (const struct dirent *entry; !saver->error && (entry = readdir(listing));) {
        const char *name = entry->d_name;
        bool is_drained = saver->request && ends_in(name, GP_SPOOL_SUFFIX);
        if (*name != '.' && !is_drained && !is_only_for_steering(name))
            save_file(saver, from, to, name,
                      never_change || ends_in(name, GP_STREAM_SUFFIX) ||
                          ends_in(name, GP_SEGMENT_SUFFIX));
    }
    closedir(listing);
}

static void write_file(struct saver *saver, const char *folder, const char *name, const void *data,
                       size_t size, uint64_t offset)
{
    char *path = gp_format("%s/%s", folder, name);
    int file = open(path, O_WRONLY | O_CREAT | GP_OWN_FILE, 0666);
    require(saver, file >= 0 && gp_write_at(file, data, size, offset));
    if (file >= 0)
        require(saver, !close(file));
    free(path);
}

static void save_run(struct saver *saver, const struct gp_run_folder *folder, const char *draft)
{
    struct gp_snapshot *snapshot = &saver->request->snapshot;
    const struct gp_snapshot_stream *streams = saver->request->streams;
    size_t size = snapshot->stream_count * sizeof *streams;
    snapshot->streams_hash = size ? gp_hash(0, streams, size) : 0;
    snapshot->checksum = GP_CHECKSUM(snapshot);
    save_folder(saver, folder->path, draft, false);
    write_file(saver, draft, GP_RUN_FILE, folder->shared, sizeof *folder->shared, 0);
    write_file(saver, draft, GP_SNAPSHOT_FILE, snapshot, sizeof *snapshot, 0);
    write_file(saver, draft, GP_SNAPSHOT_FILE, streams, size, sizeof *snapshot);
}

static void finish_copies(struct saver *saver)
{
    for (size_t i = 0; i < saver->long_copies.count; i++)
        run_copy(saver, saver->long_copies.items[i]);
    saver->long_copies.count = 0;
}

/* Returns its error. */
static int close_saver(struct saver *saver)
{
    finish_copies(saver);
    free(saver->long_copies.items);
    free(saver->data.items);
    return saver->error;
}

static void save_shared_files(struct saver *saver, const char *recording, const char *snapshot)
{
    save_file(saver, recording, snapshot, GP_JOB_FILE, false);
    char *from = gp_format("%s/" GP_CODE_FOLDER, recording);
    char *to = gp_format("%s/" GP_CODE_FOLDER, snapshot);
    save_folder(saver, from, to, true);
    free(from);
    free(to);
    finish_copies(saver);
}

static bool move_part(const char *from, const char *to, const char *run)
{
    char *source = gp_format("%s/%s", from, run), *target = gp_format("%s/%s", to, run);
    bool is_moved = !rename(source, target);
    free(source);
    free(target);
    return is_moved;
}

static bool has_part(const char *snapshot, const char *run)
{
    char *path = gp_format("%s/%s/" GP_SNAPSHOT_FILE, snapshot, run);
    bool is_there = !access(path, F_OK);
    free(path);
    return is_there;
}

static bool has_other_parts(const char *snapshot, const char *run)
{
    DIR *listing = opendir(snapshot);
    bool has_other = !listing;
    for (const struct dirent *entry; !has_other && (entry = readdir(listing));)
        has_other = strcmp(entry->d_name, run) && has_part(snapshot, entry->d_name);
    if (listing)
        closedir(listing);
    return has_other;
}

/* Each run removes its own part, and the last the whole. Both leave a reader's sight first. */
static void remove_part(const char *snapshot, const char *run, const char *draft)
{
    if (has_other_parts(snapshot, run) && !mkdir(draft, 0777)) {
        move_part(snapshot, draft, run);
        gp_remove_tree(draft);
    }
    if (!has_other_parts(snapshot, run) && !rename(snapshot, draft))
        gp_remove_tree(draft);
}

struct paths {
    char **items;
    size_t count;
    size_t capacity;
};

/* Those that have a part of this run and whose names end so, oldest first. */
static struct paths find_snapshots(const char *snapshots, const char *run, const char *suffix)
{
    struct dirent **entries = NULL;
    int count = is_strangers_link(snapshots) ? 0 : scandir(snapshots, &entries, NULL, versionsort);
    struct paths found = {0};
    for (int i = 0; i < count; i++) {
        char *snapshot = gp_format("%s/%s", snapshots, entries[i]->d_name);
        /* What the user has renamed, without the date in front, is to be kept. */
        if (isdigit((unsigned char)*entries[i]->d_name) && ends_in(snapshot, suffix) &&
            !is_strangers_link(snapshot) && has_part(snapshot, run))
            *GP_APPEND(found) = snapshot;
        else
            free(snapshot);
        free(entries[i]);
    }
    free(entries);
    return found;
}

static void thin_out(const char *snapshots, const char *run, const char *suffix, const char *draft)
{
    struct paths found = find_snapshots(snapshots, run, suffix);
    for (size_t i = 0; i < found.count; i++) {
        if (i && i + NEWEST_KEPT < found.count)
            remove_part(found.items[i], run, draft);
        free(found.items[i]);
    }
    free(found.items);
}

static void save_part(struct saver *saver, const struct gp_run_folder *folder,
                      const char *snapshots)
{
    const char *run = basename(folder->path), *name = saver->request->name;
    char *snapshot = gp_format("%s/%s", snapshots, name);
    char *draft = gp_format("%s/.%s", snapshots, run); /* a recording with this run alone */
    char *part = gp_format("%s/%s", draft, run);
    gp_remove_tree(draft); /* only another user can have made it */
    require(saver, !mkdir(draft, 0777));
    if (!saver->error) {
        save_run(saver, folder, part);
        save_shared_files(saver, folder->recording, draft);
    }
    if (may_enter(saver, snapshot) && rename(draft, snapshot)) { /* another run was first */
        save_shared_files(saver, folder->recording, snapshot);
        require(saver, saver->error || move_part(draft, snapshot, run));
    }
    gp_remove_tree(draft);
    static const char *const automatic[] = {GP_DEATH_SUFFIX, GP_TRIGGER_SUFFIX};
    for (size_t i = 0; i < GP_COUNT_OF(automatic); i++)
        if (ends_in(name, automatic[i]))
            thin_out(snapshots, run, automatic[i], draft);
    free(snapshot);
    free(draft);
    free(part);
}

bool gp_write_snapshot(const struct gp_run_folder *folder, struct gp_snapshot_request *request)
{
    char *snapshots = gp_format("%s/" GP_SNAPSHOTS_FOLDER, folder->recording);
    struct saver saver = {.request = request};
    if (make_folder(&saver, snapshots))
        save_part(&saver, folder, snapshots);
    free(snapshots);
    errno = close_saver(&saver);
    return !saver.error;
}

int gp_add_remains(const char *run_path, const char *snapshot)
{
    char *snapshots = gp_copy_text(snapshot, (size_t)(basename(snapshot) - snapshot) - 1);
    char *part = gp_format("%s/%s", snapshot, basename(run_path));
    struct saver saver = {0};
    if (may_enter(&saver, snapshots) && may_enter(&saver, snapshot)) {
        bool is_new = !mkdir(part, 0777);
        require(&saver, is_new || errno == EEXIST);
        if (is_new)
            save_folder(&saver, run_path, part, true);
        if (close_saver(&saver) && is_new)
            gp_remove_tree(part);
    }
    free(snapshots);
    free(part);
    return saver.error;
}

void gp_add_to_snapshots(const char *recording, const char *run, const char *name)
{
    char *snapshots = gp_format("%s/" GP_SNAPSHOTS_FOLDER, recording);
    char *from = gp_format("%s/%s", recording, run);
    struct paths found = find_snapshots(snapshots, run, "");
    for (size_t i = 0; i < found.count; i++) {
        char *part = gp_format("%s/%s", found.items[i], run);
        struct saver saver = {0};
        if (may_enter(&saver, part))
            save_file(&saver, from, part, name, true);
        close_saver(&saver);
        free(part);
        free(found.items[i]);
    }
    free(found.items);
    free(snapshots);
    free(from);
}

const char *gp_snapshot_failure(int error)
{
    return error == ELOOP
               ? "another user's symbolic link is in the way, and is not followed; remove "
                 "it from the recording"
               : strerror(error);
}
