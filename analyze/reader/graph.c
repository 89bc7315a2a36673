// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/reader/graph.h"

#include "analyze/reader/shortage.h"

const bt_plugin *graph_ctf_plugin(struct error *error)
{
	static const bt_plugin *plugin; /* keeps a reference of its own */

	if (shortage_check(NULL, error))
		return NULL;
	/* The user's own plug-ins have no say in what a trace means. */
	if (plugin || bt_plugin_find("ctf", BT_FALSE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE,
				     &plugin) == BT_PLUGIN_FIND_STATUS_OK) {
		bt_plugin_get_ref(plugin);
		return plugin;
	}
	bt_current_thread_clear_error();
	error_set(error, "libbabeltrace2's ctf plug-in is not installed");
	return NULL;
}

int graph_error(struct error *error)
{
	const bt_error *taken = bt_current_thread_take_error();

	if (!taken)
		return error_set(error, "libbabeltrace2 gave no reason");
	/* The first cause is the deepest. */
	error_set(error, "%s",
		  bt_error_cause_get_message(bt_error_borrow_cause_by_index(taken, 0)));
	bt_error_release(taken);
	return -1;
}
