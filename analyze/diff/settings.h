/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a process asked of its devices and queues, and what it ran on. */
#pragma once

#include "analyze/model/state.h"
#include "analyze/rules/phrases.h"

enum setting {
	SETTING_OPCODE,
	SETTING_QP_TYPE,
	SETTING_PATH_MTU,
	SETTING_SEND_DEPTH,
	SETTING_RECV_DEPTH,
	SETTING_SRQ_DEPTH,
	SETTING_CQ_SIZE,
	SETTING_CQ_CHANNEL,
	SETTING_INLINE,
	SETTING_SEND_SGES,
	SETTING_SIGNAL_ALL,
	SETTING_READS,
	SETTING_PEER_READS,
	SETTING_ACCESS,
	SETTING_TIMEOUT,
	SETTING_RETRIES,
	SETTING_RNR_RETRIES,
	SETTING_RNR_TIMER,
	SETTING_DEVICE,
	SETTING_PORT,
	SETTING_GID_INDEX,
	SETTING_GID_TYPE,
	SETTING_GID,
	SETTING_PKEY_INDEX,
	SETTING_SERVICE_LEVEL,
	SETTING_TRAFFIC_CLASS,
	SETTING_PORT_MTU,
	SETTING_LINK_LAYER,
	SETTING_LINK_WIDTH,
	SETTING_LINK_SPEED,
	SETTING_PROVIDER,
	SETTING_PART,
	SETTING_FIRMWARE,
	SETTING_MEMLOCK,
	SETTING_PROGRAM,
	SETTING_HOST,
	SETTINGS
};

#define MOST_RELEVANT 3

/* How readily a change of something explains a slower run, and a new error; 0 if it cannot. */
struct relevance {
	uint8_t speed;
	uint8_t errors;
	bool memory; /* those errors may also be about how the program treats its memory */
};

struct setting_info {
	const char *name; /* in JSON */
	const char *words;
	enum {
		SHOW_NUMBER,
		SHOW_HEX,
		SHOW_BYTES,
		SHOW_YES_NO,
		SHOW_TEXT
	} show;
	struct relevance relevance;
	bool varies; /* each process has a value of its own, so changes are alike whatever it is */
};

extern const struct setting_info setting_infos[SETTINGS];

#define SETTING_VALUES 4

/* The smallest few of the distinct values. That of a text is its hash. None is "not known". */
struct setting_values {
	uint64_t values[SETTING_VALUES];
	uint8_t count;
	bool more;
};

struct settings {
	struct setting_values of[SETTINGS];
};

/*
 * `texts` maps each hash to a string from malloc(). `opcode` is the name of what the process mostly
 * sent, or NULL. Returns false when out of memory.
 */
bool settings_gather(struct settings *settings, struct map *texts, const struct process *process,
		     const char *opcode);
void settings_merge(struct settings *into, const struct settings *from);

/* False if either is not known. */
bool setting_differs(const struct setting_values *one, const struct setting_values *other);
struct phrase setting_text(enum setting setting, const struct setting_values *values,
			   const struct map *texts);
