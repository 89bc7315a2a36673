// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What a digest has kept of a thinned process goes on the timeline, and into no figure. */
#include "analyze/stats/internal.h"

void stats_show_request(struct stats *stats, const struct model_retired *retired)
{
	if (stats->timeline && retired->qp && retired->outcome != MODEL_RETRACTED &&
	    filter_has_qp(stats->filter, retired->qp) &&
	    timeline_add_request(stats->timeline, retired, 0))
		stats->out_of_memory = true;
}

static int show_stage(struct stats *stats, const struct event *event,
		      const struct model_process *process)
{
	const struct stats_timed *timed = stats_obtain_timed(stats, true, event->as.stage.name);

	return !timed || timeline_add_stage(stats->timeline, event->time,
					    duration_before(event, event->as.stage.duration_ns),
					    timed->name, process);
}

void stats_show_event(struct stats *stats, const struct event *event,
		      const struct model_process *process, const struct model_qp *qp)
{
	struct happening happening;

	if (!stats->timeline || !filter_has_process(stats->filter, process) ||
	    (filter_by_qp(stats->filter) && !(qp && filter_has_qp(stats->filter, qp))))
		return;
	if (event->type == EV_STAGE ? show_stage(stats, event, process) :
				      happening_of(event, &happening) &&
					      timeline_add_happening(stats->timeline, event->time,
								     &happening, process, qp))
		stats->out_of_memory = true;
}
