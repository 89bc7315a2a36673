// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Reads a snapshot. Members that it does not know are ignored, so that more can be added. */
#include "fabric/formats.h"
#include "fabric/json.h"
#include "util/text.h"

/* The first failure is kept, and the getters give 0 or NULL for what is wrong. */
struct reader {
	struct topology *topology;
	struct claims claims;
	struct error *error;
	bool failed;
};

enum presence {
	OPTIONAL,
	REQUIRED,
};

static void complain(struct reader *reader, const char *key, const char *what)
{
	if (!reader->failed)
		error_set(reader->error, "\"%s\" %s", key, what);
	reader->failed = true;
}

static struct json_object *get(struct reader *reader, struct json_object *object, const char *key,
			       enum json_type type, enum presence presence)
{
	struct json_object *value = NULL;

	json_object_object_get_ex(object, key, &value);
	if (json_object_is_type(value, type))
		return value;
	if (value || presence == REQUIRED)
		complain(reader, key, value ? "has a value of the wrong type" : "is missing");
	return NULL;
}

static const char *get_text(struct reader *reader, struct json_object *object, const char *key,
			    enum presence presence)
{
	return json_object_get_string(get(reader, object, key, json_type_string, presence));
}

static bool get_flag(struct reader *reader, struct json_object *object, const char *key)
{
	return json_object_get_boolean(get(reader, object, key, json_type_boolean, OPTIONAL));
}

static unsigned int get_number(struct reader *reader, struct json_object *object, const char *key,
			       int64_t max, enum presence presence)
{
	int64_t number = json_object_get_int64(get(reader, object, key, json_type_int, presence));

	if (number >= 0 && number <= max)
		return number;
	complain(reader, key, "is out of range");
	return 0;
}

static uint64_t get_guid(struct reader *reader, struct json_object *object, const char *key,
			 enum presence presence)
{
	const char *text = get_text(reader, object, key, presence);
	struct error ignored;
	uint64_t guid = 0;

	if (text && parse_guid(text, &guid, &ignored))
		complain(reader, key, "is not a GUID");
	return guid;
}

static uint8_t get_named(struct reader *reader, struct json_object *object, const char *key,
			 uint8_t (*named)(const char *name), enum presence presence)
{
	const char *text = get_text(reader, object, key, presence);
	uint8_t value = text ? named(text) : 0;

	if (text && !value)
		complain(reader, key, "has a value that we do not know");
	return value;
}

static uint8_t type_named(const char *name)
{
	for (int type = NODE_CA; type <= NODE_ROUTER; type++)
		if (!strcasecmp(name, node_type_name(type)))
			return type;
	return 0;
}

static void read_port(struct reader *reader, struct node *node, struct json_object *object)
{
	struct port *port =
		&node->ports[get_number(reader, object, "port", node->port_count, REQUIRED)];
	struct json_object *peer = get(reader, object, "peer", json_type_object, OPTIONAL);
	const char *rate = get_text(reader, object, "rate", OPTIONAL);
	struct claim claim = { port };

	port->guid = get_guid(reader, object, "guid", OPTIONAL);
	port->lid = get_number(reader, object, "lid", UINT16_MAX, OPTIONAL);
	port->lmc = get_number(reader, object, "lmc", 7, OPTIONAL);
	port->link.state = get_named(reader, object, "state", state_named, OPTIONAL);
	port->link.physical = get_named(reader, object, "physical_state", physical_named, OPTIONAL);
	if (rate && !rate_parse(rate, &port->link.rate))
		complain(reader, "rate", "is not a rate, such as 4xEDR");
	if (port->number)
		port->cabling = get_flag(reader, object, "silent") ? PORT_SILENT : PORT_FREE;
	if (!peer)
		return;
	claim.peer_guid = get_guid(reader, peer, "node", REQUIRED);
	claim.peer_port = get_number(reader, peer, "port", 255, REQUIRED);
	if (!reader->failed && claims_add(&reader->claims, claim, reader->error))
		reader->failed = true;
}

static void read_description(struct reader *reader, struct node *node, struct json_object *object)
{
	const char *text = get_text(reader, object, "description", OPTIONAL);
	const char *hex = get_text(reader, object, "description_hex", OPTIONAL);
	size_t length = hex ? strlen(hex) : 0;

	node->described = text;
	if (text && !hex)
		text_copy(node->description, sizeof(node->description), text);
	if (hex && (length % 2 || length / 2 >= DESCRIPTION_SIZE ||
		    strspn(hex, "0123456789abcdefABCDEF") != length)) {
		complain(reader, "description_hex", "is not up to 64 bytes in hexadecimal");
		return;
	}
	for (size_t i = 0; i < length / 2; i++)
		node->description[i] = strtol((char[]){ hex[2 * i], hex[2 * i + 1], 0 }, NULL, 16);
}

static int read_node(struct reader *reader, struct json_object *object)
{
	uint64_t guid = get_guid(reader, object, "guid", REQUIRED);
	enum node_type type = get_named(reader, object, "type", type_named, REQUIRED);
	unsigned int count = get_number(reader, object, "port_count", 255, REQUIRED);
	struct json_object *ports = get(reader, object, "ports", json_type_array, REQUIRED);
	struct node *node;

	if (reader->failed)
		return -1;
	node = topology_declare(reader->topology, guid, type, count, PORT_SILENT, reader->error);
	if (!node)
		return -1;
	node->incomplete = get_flag(reader, object, "incomplete");
	read_description(reader, node, object);
	for (size_t i = 0; i < json_object_array_length(ports); i++)
		read_port(reader, node, json_object_array_get_idx(ports, i));
	return reader->failed ? -1 : 0;
}

static int read_document(struct reader *reader, struct json_object *document)
{
	unsigned int format = get_number(reader, document, "format", INT32_MAX, REQUIRED);
	struct json_object *nodes = get(reader, document, "nodes", json_type_array, REQUIRED);
	struct json_object *origin = get(reader, document, "origin", json_type_object, OPTIONAL);
	struct topology *topology = reader->topology;

	if (format > SNAPSHOT_FORMAT)
		return error_set(reader->error, "it has format %u, and needs a newer ibvtrace",
				 format);
	if (get_flag(reader, document, "extract"))
		return error_set(reader->error,
				 "it lists one node only; make a snapshot with 'links --save'");
	if (reader->failed)
		return error_wrap(reader->error, "it is JSON, but not a snapshot of links");
	for (size_t i = 0; i < json_object_array_length(nodes); i++)
		if (read_node(reader, json_object_array_get_idx(nodes, i)))
			return error_wrap(reader->error, "a damaged snapshot: node %zu", i + 1);
	if (origin) {
		topology->origin =
			topology_node(topology, get_guid(reader, origin, "node", REQUIRED));
		topology->origin_port = get_number(reader, origin, "port", 255, OPTIONAL);
		if (!topology->origin)
			complain(reader, "origin", "is not among the nodes");
	}
	if (reader->failed || claims_settle(&reader->claims, topology, reader->error))
		return error_wrap(reader->error, "a damaged snapshot");
	return 0;
}

static unsigned int line_at(const char *text, size_t offset)
{
	unsigned int line = 1;

	while (offset--)
		line += text[offset] == '\n';
	return line;
}

int snapshot_parse(struct topology *topology, struct input *input, struct error *error)
{
	struct reader reader = { .topology = topology, .error = error };
	struct json_tokener *tokener = json_tokener_new();
	const char *text = input->data + input->offset;
	struct json_object *document;
	enum json_tokener_error cause;
	size_t end;
	int ret;

	if (!tokener)
		return error_set(error, "out of memory");
	document = json_tokener_parse_ex(tokener, text, input->size - input->offset);
	cause = json_tokener_get_error(tokener);
	end = json_tokener_get_parse_end(tokener);
	if (cause == json_tokener_continue)
		ret = error_set(error, "it is cut short: its JSON does not end");
	else if (!document || text[end])
		ret = error_set(error, "line %u: damaged JSON: %s", line_at(text, end),
				document ? "more follows its end" : json_tokener_error_desc(cause));
	else
		ret = read_document(&reader, document);
	json_object_put(document);
	json_tokener_free(tokener);
	free(reader.claims.list.items);
	return ret;
}
