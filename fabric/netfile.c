// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Reads ibnetdiscover's text. A node's line is followed by one for each of its cables:
 *
 *	Switch	8 "S-0002c90200001000"		# "leaf0" base port 0 lid 2 lmc 0
 *	[1]	"H-0002c90300000010"[1](2c90300000011)		# "host0" lid 1 4xEDR
 *
 *	Ca	1 "H-0002c90300000010"		# "host0"
 *	[1](2c90300000011)	"S-0002c90200001000"[1]		# lid 1 lmc 0 "leaf0" lid 2 4xEDR
 */
#include <ctype.h>

#include "fabric/formats.h"
#include "util/text.h"

struct netfile {
	struct topology *topology;
	struct input *input;
	struct node *node; /* whose cables come next */
	uint64_t switch_port_guid; /* of the switch that comes next */
	struct claims claims;
};

/* Each take_*() skips blanks, and moves `*text` on only if it finds what it wants. */

static bool take(char **text, const char *word)
{
	char *start = skip_blanks(*text);

	if (strncasecmp(start, word, strlen(word)) != 0)
		return false;
	*text = start + strlen(word);
	return true;
}

static bool take_number(char **text, int base, uint64_t max, uint64_t *value)
{
	char *start = skip_blanks(*text), *end;

	*value = strtoull(start, &end, base);
	if (!isxdigit((unsigned char)*start) || end == start || *value > max)
		return false;
	*text = end;
	return true;
}

/* "S-0002c90200001000" */
static bool take_node(char **text, uint64_t *guid)
{
	char *next = *text;

	if (!take(&next, "\"") || !isalpha((unsigned char)*next++) || !take(&next, "-") ||
	    !take_number(&next, 16, UINT64_MAX - 1, guid) || !take(&next, "\""))
		return false;
	*text = next;
	return true;
}

/* [3], and perhaps [ext 12] and (2c90300000011) after it. */
static bool take_port(char **text, uint64_t *number, uint64_t *guid)
{
	uint64_t label;

	*guid = 0;
	if (!take(text, "[") || !take_number(text, 10, UINT16_MAX, number) || !take(text, "]"))
		return false;
	if (take(text, "[ext") && (!take_number(text, 10, UINT16_MAX, &label) || !take(text, "]")))
		return false;
	return !take(text, "(") || (take_number(text, 16, UINT64_MAX - 1, guid) && take(text, ")"));
}

/* lid 2 lmc 0 */
static int take_address(char **text, struct port *port, struct error *error)
{
	uint64_t lid, lmc = 0;

	if (!take(text, "lid"))
		return 0;
	if (!take_number(text, 10, UINT16_MAX, &lid) ||
	    (take(text, "lmc") && !take_number(text, 10, 7, &lmc)))
		return error_set(error, "the LID or LMC is missing or out of range");
	port->lid = lid;
	port->lmc = lmc;
	return 0;
}

/* Descriptions are not escaped, so one runs to the line's last quote. */
static int take_description(char **text, const char **description, struct error *error)
{
	char *end;

	*description = NULL;
	if (!take(text, "\""))
		return 0;
	end = strrchr(*text, '"');
	if (!end)
		return error_set(error, "a name has no closing quote; is the file cut short?");
	*description = *text;
	*end = 0;
	*text = end + 1;
	return 0;
}

static int read_node(struct netfile *file, enum node_type type, char *text, struct error *error)
{
	const char *description;
	uint64_t count, guid;
	struct node *node;

	if (!take_number(&text, 10, 255, &count))
		return error_set(error, "a node's number of ports must be from 0 to 255");
	if (!take_node(&text, &guid))
		return error_set(error,
				 "a node must be named by its GUID, as in \"S-0002c90200001000\"");
	node = topology_declare(file->topology, guid, type, count, PORT_FREE, error);
	if (!node)
		return -1;
	file->node = node;
	if (type == NODE_SWITCH)
		node->ports[0].guid = file->switch_port_guid;
	file->switch_port_guid = 0;
	if (!take(&text, "#"))
		return 0;
	if (take_description(&text, &description, error))
		return -1;
	node->described = description;
	if (description)
		text_copy(node->description, sizeof(node->description), description);
	text = strcasestr(text, "lid ");
	return text && type == NODE_SWITCH ? take_address(&text, node->ports, error) : 0;
}

static int read_cable_comment(struct port *port, char *text, struct error *error)
{
	struct port ignored;
	const char *description;

	if (take_address(&text, port->node->type == NODE_SWITCH ? &ignored : port, error) ||
	    take_description(&text, &description, error) || take_address(&text, &ignored, error))
		return -1;
	text = skip_blanks(text);
	text[strcspn(text, " \t")] = 0;
	/* ibnetdiscover writes question marks for a width or speed that it does not know. */
	if (isdigit((unsigned char)*text) && !strchr(text, '?') &&
	    !rate_parse(text, &port->link.rate))
		return error_set(error, "'%.40s' is not a rate, such as 4xEDR", text);
	return 0;
}

static int read_cable(struct netfile *file, char *text, struct error *error)
{
	uint64_t number, guid, peer, peer_number, peer_guid;
	struct port *port;

	if (!file->node)
		return error_set(error, "a cable comes before any node");
	if (!take_port(&text, &number, &guid) || !take_node(&text, &peer) ||
	    !take_port(&text, &peer_number, &peer_guid))
		return error_set(
			error,
			"a cable must read like [1] \"S-0002c90200001000\"[3]; is the file cut short?");
	if (!number || number > file->node->port_count)
		return error_set(error, "the node has %u ports, and no port %" PRIu64,
				 file->node->port_count, number);
	port = &file->node->ports[number];
	if (port == port_addressed(port))
		port->guid = guid;
	if (take(&text, "#") && read_cable_comment(port, text, error))
		return -1;
	return claims_add(&file->claims,
			  (struct claim){ port, peer, peer_number, file->input->line }, error);
}

static int read_line(struct netfile *file, char *text, struct error *error)
{
	static const char *const ignored[] = {
		"vendid=", "devid=",   "sysimgguid=", "caguid=",
		"rtguid=", "Chassis ", "Hostname:",   "Non-Chassis"
	};
	static const struct {
		const char *word;
		enum node_type type;
	} types[] = { { "Switch", NODE_SWITCH },
		      { "Ca", NODE_CA },
		      { "Hca", NODE_CA },
		      { "Rt", NODE_ROUTER } };

	if (*text == '[' && (file->node || isdigit((unsigned char)text[1])))
		return read_cable(file, text, error);
	for (size_t i = 0; i < ARRAY_SIZE(ignored); i++)
		if (take(&text, ignored[i]))
			return 0;
	if (take(&text, "switchguid=")) {
		text = strchrnul(text, '(');
		file->switch_port_guid = *text ? strtoull(text + 1, NULL, 16) : 0;
		return 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		char *rest = text;

		if (take(&rest, types[i].word) && isblank((unsigned char)*rest))
			return read_node(file, types[i].type, rest, error);
	}
	return error_set(error, "'%.60s' is no part of %s", text,
			 file->node ?
				 "an ibnetdiscover topology" :
				 "a snapshot, an ibnetdiscover cache or an ibnetdiscover topology");
}

/* Found in the comment at the top, before the lines are cut apart. */
static uint64_t find_origin(const struct input *input)
{
	static const char mark[] = "# Initiated from node ";
	const char *found = strcasestr(input->data, mark);

	return found ? strtoull(found + strlen(mark), NULL, 16) : 0;
}

static int read_lines(struct netfile *file, struct error *error)
{
	uint64_t origin = find_origin(file->input);
	char *line;

	while ((line = input_line(file->input)))
		if (read_line(file, line, error))
			return error_wrap(error, "line %u", file->input->line);
	if (claims_settle(&file->claims, file->topology, error))
		return -1;
	file->topology->origin = topology_node(file->topology, origin);
	if (origin && !file->topology->origin)
		return error_set(error,
				 "node " GUID_FORMAT
				 ", from which it was made, is not in it; is it cut short?",
				 origin);
	return 0;
}

int netfile_parse(struct topology *topology, struct input *input, struct error *error)
{
	struct netfile file = { topology, input };
	int ret = read_lines(&file, error);

	free(file.claims.list.items);
	return ret;
}
