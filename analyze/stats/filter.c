// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/stats/filter.h"

#include <stdio.h>

#include "util/units.h"

static const char *const key_names[FILTER_KEYS] = { "host", "pid", "rank", "qp", "from", "to" };

static int add_word(struct filter *filter, enum filter_key key, const char *word,
		    struct error *error)
{
	uint32_t *slot;
	uint64_t number;

	if (key == FILTER_HOST) {
		char *copy = strdup(word);
		char **host = copy ? array_add(&filter->hosts) : NULL;

		if (!host) {
			free(copy);
			return error_set(error, "out of memory");
		}
		*host = copy;
		return 0;
	}
	if (parse_number(word, 0, key == FILTER_QP ? UINT32_MAX : INT32_MAX, &number, error))
		return -1;
	slot = array_add(&filter->numbers[key]);
	if (!slot)
		return error_set(error, "out of memory");
	*slot = number;
	return 0;
}

static int add_list(struct filter *filter, enum filter_key key, const char *text,
		    struct error *error)
{
	char *copy = strdup(text), *rest = copy;
	int result = copy ? 0 : error_set(error, "out of memory");

	while (rest && !result)
		result = add_word(filter, key, strsep(&rest, ","), error);
	free(copy);
	return result;
}

static int add_time(struct filter *filter, enum filter_key key, const char *text,
		    struct error *error)
{
	if (parse_duration(text, key == FILTER_FROM ? &filter->from : &filter->to, error))
		return -1;
	if ((key == FILTER_TO || filter->to) && filter->to <= filter->from)
		return error_set(error, "the end must come after the start");
	return 0;
}

int filter_add(struct filter *filter, enum filter_key key, const char *text, struct error *error)
{
	char *before = filter->description, *after;

	if (key >= FILTER_FROM ? add_time(filter, key, text, error) :
				 add_list(filter, key, text, error))
		return error_wrap(error, "--%s", key_names[key]);
	if (asprintf(&after, "%s%s%s %s", before ? before : "", before ? ", " : "", key_names[key],
		     text) < 0)
		return error_set(error, "out of memory");
	free(before);
	filter->description = after;
	return 0;
}

void filter_clear(struct filter *filter)
{
	array_for_each(&filter->hosts, host)
		free(*host);
	free(filter->hosts.items);
	for (int key = 0; key < FILTER_KEYS; key++)
		free(filter->numbers[key].items);
	map_clear(&filter->ranked, NULL);
	free(filter->description);
	*filter = (struct filter){};
}

static bool has_number(const struct filter *filter, enum filter_key key, uint32_t value)
{
	for (size_t i = 0; i < filter->numbers[key].count; i++)
		if (filter->numbers[key].items[i] == value)
			return true;
	return !filter->numbers[key].count;
}

static struct map_key process_key(uint32_t host_index, uint32_t pid_ns, uint32_t pid)
{
	return MAP_KEY(host_index, (uint64_t)pid_ns << 32 | pid);
}

static int take_rank(void *data, const struct event *event)
{
	const struct event_source *source = event->source;
	struct filter *filter = data;

	return event->type == EV_STATE_PROCESS &&
	       has_number(filter, FILTER_RANK, event->as.state_process.rank) &&
	       !map_put(&filter->ranked,
			process_key(source->host_index, source->pid_ns, source->pid), filter);
}

int filter_find_ranks(struct filter *filter, struct reader *reader, struct error *error)
{
	const struct reader_visitor visitor = { .event = take_rank, .data = filter };
	int status = filter->numbers[FILTER_RANK].count ?
			     reader_run(reader, READER_CLASS(STATE), &visitor, error) :
			     0;

	return status > 0 ? error_set(error, "out of memory") : status;
}

static bool has_rank(const struct filter *filter, const struct model_process *process)
{
	return has_number(filter, FILTER_RANK, process->rank) ||
	       (process->rank < 0 && !process->comm[0] &&
		map_get(&filter->ranked,
			process_key(process->host->index, process->pid_ns, process->pid)));
}

bool filter_has_host(const struct filter *filter, const char *host)
{
	for (size_t i = 0; i < filter->hosts.count; i++)
		if (!strcmp(filter->hosts.items[i], host))
			return true;
	return !filter->hosts.count;
}

bool filter_has_process(const struct filter *filter, const struct model_process *process)
{
	return has_number(filter, FILTER_PID, process->pid) && has_rank(filter, process) &&
	       (filter_has_host(filter, process->host_name) ||
		filter_has_host(filter, process->host->name));
}

bool filter_has_qp(const struct filter *filter, const struct model_qp *qp)
{
	return has_number(filter, FILTER_QP, qp->qp_num) && filter_has_process(filter, qp->process);
}
