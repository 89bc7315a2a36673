// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "record/summary.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/log.h"
#include "util/text.h"

static const char *plural(uint64_t count, const char *ending)
{
	return count == 1 ? "" : ending;
}

void summary_snapshot(const struct recording *recording, const char *name, const char *reason)
{
	const struct dirent *entry = NULL;
	DIR *folder;

	if (recording->options->quiet)
		return;
	if (recording->sessions.main.url) {
		log_message("%s: sent %s to %s", reason, name, recording->sessions.main.url);
		return;
	}
	/* LTTng adds the time to the name. */
	folder = opendir(recording->folder.path);
	while (folder && (entry = readdir(folder)) &&
	       strncmp(entry->d_name, name, strlen(name)) != 0)
		;
	log_message("%s: wrote %s/%s", reason, recording->folder.name,
		    entry ? entry->d_name : name);
	if (folder)
		closedir(folder);
}

void summary_dump(struct recording_summary *summary, const struct recording *recording, pid_t pid,
		  uint32_t objects)
{
	uint64_t room = buffer_history(&recording->sessions.main.plan[CHANNEL_STATE]);

	if (summary->warned_of_dump || (uint64_t)objects * CONTROL_EVENT_BYTES <= room)
		return;
	summary->warned_of_dump = true;
	log_message(
		"the %u objects of process %d may not all fit in a snapshot; use a larger --ring",
		objects, pid);
}

void summary_stall(const struct recording *recording, bool renews)
{
	log_message("a process died while it wrote an event, and blocked a shared buffer: "
		    "events of other processes on that CPU may be missing%s",
		    !renews		     ? "" :
		    recording->options->ring ? "; the ring begins again, empty" :
					       "; the recording goes on in new buffers");
}

/* The daemon forgets what a process lost once it has ended, so its count is no use in a message. */
static void tell_of_loss(const struct recording_summary *summary, enum recorder_detail detail)
{
	const struct completeness *found = &summary->completeness;
	const char *advice = detail == DETAIL_FULL ?
				     "use --detail packed, larger --buffers or a faster disk" :
				     "use larger --buffers or a faster disk";

	if (found->lost_events && !found->lost_batches)
		log_message("lost %" PRIu64 " events; %s", found->lost_events, advice);
	else if (found->lost_batches || summary->daemon_saw_loss)
		log_message("lost events, which 'ibvtrace report' counts; %s", advice);
	if (*found->text)
		log_message("%s", found->text);
}

/* A process that LTTng tracked may still have written nothing, so the trace has the last word. */
static size_t count_recorded(const struct recording_summary *summary,
			     const struct recording *recording)
{
	size_t count = coverage_recorded(&recording->coverage);

	return summary->was_checked ? MIN(count, summary->completeness.processes) : count;
}

static void tell_of_result(const struct recording_summary *summary,
			   const struct recording *recording)
{
	size_t processes = count_recorded(summary, recording),
	       running = recording->watch.processes.count;
	char *folder = text_escape(recording->folder.name, TEXT_SHELL);

	if (recording->options->scope == RECORD_COMMAND && running)
		log_message("%zu process%s still running, and no longer recorded", running,
			    running == 1 ? " is" : "es are");
	if (summary->refused_snapshots)
		log_message("%" PRIu64 " more error%s came after the limit on snapshots",
			    summary->refused_snapshots, plural(summary->refused_snapshots, "s"));
	if (recording->options->scope == RECORD_COMMAND && !processes)
		log_message(
			"%s; 'ibvtrace doctor PROGRAM' may say why",
			recording->coverage.processes.count ?
				"no process was recorded" :
			recording->coverage.saw_libibverbs ?
				"libibverbs was loaded, but the tracer saw no process open an RDMA device" :
				"no process opened an RDMA device");
	else if (recording->options->ring && !summary->snapshots)
		log_message("nothing failed, so no snapshot was written");
	else if (recording->sessions.main.url)
		log_message("sent session %s to %s", recording->sessions.main.name,
			    recording->sessions.main.url);
	else if (!recording->options->ring)
		log_message("recorded %zu process%s; next: ibvtrace report %s", processes,
			    plural(processes, "es"), folder ?: "TRACE");
	free(folder);
}

void summary_check_trace(struct recording_summary *summary, const struct recording *recording)
{
	struct error error;

	if (!session_fills_disk(&recording->sessions.main) || summary->disk_was_full ||
	    !recording->coverage.processes.count)
		return;
	summary->was_checked =
		!completeness_check(recording->folder.path, &summary->completeness, &error);
	if (summary->was_checked)
		return;
	summary->completeness = (struct completeness){};
	log_message("cannot check the trace: %s", error.text);
}

int summary_check_disk(const struct recording_summary *summary, const struct recording *recording,
		       struct error *error)
{
	if (!summary->disk_was_full &&
	    (recording->options->ring || !folder_is_full(&recording->folder)))
		return 0;
	return error_set(error,
			 "the disk that holds %s is full or nearly so, and the trace is incomplete",
			 recording->folder.name);
}

int summary_end(const struct recording_summary *summary, const struct recording *recording,
		struct error *error)
{
	if (summary->was_late)
		log_message(
			"a process did not wait until LTTng was ready, so its first events are missing");
	if (!recording->options->own_relay) {
		tell_of_loss(summary, recording->options->detail);
		coverage_tell(&recording->coverage);
	}
	if (summary_check_disk(summary, recording, error))
		return -1;
	if (summary->failed_snapshots)
		return error_set(error, "%u snapshot%s could not be written",
				 summary->failed_snapshots, plural(summary->failed_snapshots, "s"));
	if (recording->options->scope == RECORD_PIDS && !count_recorded(summary, recording))
		return error_set(error, "no process was recorded");
	if (!recording->options->quiet)
		tell_of_result(summary, recording);
	return 0;
}
