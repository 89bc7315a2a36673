// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/reader/relay.h"

#include "analyze/reader/graph.h"

static const bt_value *query_sessions(const bt_plugin *plugin, const char *url)
{
	const bt_component_class_source *class =
		bt_plugin_borrow_source_component_class_by_name_const(plugin, "lttng-live");
	bt_value *params = bt_value_map_create();
	bt_query_executor *query = NULL;
	const bt_value *sessions = NULL;

	if (class && params && !bt_value_map_insert_string_entry(params, "url", url))
		query = bt_query_executor_create(
			bt_component_class_source_as_component_class_const(class), "sessions",
			params);
	if (query && bt_query_executor_query(query, &sessions) != BT_QUERY_EXECUTOR_QUERY_STATUS_OK)
		sessions = NULL;
	bt_query_executor_put_ref(query);
	bt_value_put_ref(params);
	return sessions;
}

int relay_list_sessions(const char *url, void (*found)(void *data, const char *session_url),
			void *data, struct error *error)
{
	const bt_plugin *plugin = graph_ctf_plugin(error);
	const bt_value *sessions = plugin ? query_sessions(plugin, url) : NULL;

	if (plugin && !sessions)
		graph_error(error);
	for (uint64_t i = 0; sessions && i < bt_value_array_get_length(sessions); i++) {
		const bt_value *session = bt_value_array_borrow_element_by_index_const(sessions, i);
		const bt_value *address = bt_value_map_borrow_entry_value_const(session, "url");
		const bt_value *timer = bt_value_map_borrow_entry_value_const(session, "timer-us");

		/* A session with no timer only streams to the relay's disk. */
		if (address && timer && bt_value_integer_unsigned_get(timer))
			found(data, bt_value_string_get(address));
	}
	bt_value_put_ref(sessions);
	bt_plugin_put_ref(plugin);
	return sessions ? 0 : -1;
}
