#include "output/cells.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/human.h"
#include "flow/severity.h"
#include "output/digits.h"

#define SERVICE_LENGTH 20
#define RULE_LENGTH 20
#define GROUP_LENGTH 1024
#define CELL_SIZE 48

static const struct grid_column flow_columns[] = {
	{ true, 7 },  { false, 0 }, { true, 0 },  { false, 0 }, { false, 4 }, { false, 6 },
	{ false, 3 }, { false, 2 }, { false, 8 }, { false, 5 }, { true, 0 },  { true, 1 },
};

const struct cells flow_cells = {
	"SERVICE\tLPORT\tPEER\tTX/s\tRX/s\tRTT/MIN ms\tCWND\tRETR\tSNDBUF\tRCVBUF\tWHY\tRULE\n",
	flow_columns,
};

static const struct grid_column group_columns[] = {
	{ true, 0 },  { false, 0 }, { false, 2 }, { false, 1 }, { false, 0 },
	{ false, 0 }, { false, 3 }, { false, 4 }, { false, 0 }, { true, 5 },
};

const struct cells group_cells = {
	"GROUP\tFLOWS\tOPENS\tCLOSES\tTX/s\tRX/s\tRETR\tP50/P99 ms\tMEMORY\tWHY\n",
	group_columns,
};

/* A cell ends in a tab. */
#define put_cell(out, format, ...) ((out) + snprintf(out, CELL_SIZE, format "\t", __VA_ARGS__))

static char *put_name(char *out, const char *bytes, size_t length, size_t longest)
{
	bool cut = length > longest;

	if (cut)
		for (length = longest - 1; length > 1 && (bytes[length] & 0xc0) == 0x80; length--)
			continue;
	out = text_escape_terminal(out, bytes, length);
	return stpcpy(out, cut ? "~\t" : "\t");
}

/* The last part of the cgroup's path, without the suffix that nearly every unit has. */
static char *put_service(char *out, const struct name *cgroup)
{
	const char *slash = strrchr(cgroup->bytes, '/');
	const char *name = slash && slash[1] ? slash + 1 : cgroup->bytes;
	const char *dot = strrchr(name, '.');
	bool suffix = dot && dot != name && strcmp(dot, ".service") == 0;

	return put_name(out, name, suffix ? (size_t)(dot - name) : strlen(name), SERVICE_LENGTH);
}

static char *put_peer(char *out, const struct identity *id)
{
	char address[ADDRESS_TEXT_SIZE];

	*digits_put_address(address, &id->remote) = '\0';
	out = stpcpy(out, strchr(address, ':') ? "[" : "");
	out = stpcpy(out, address);
	return put_cell(out, "%s:%u", strchr(address, ':') ? "]" : "", id->remote_port);
}

static char *put_rate(char *out, uint64_t rate, bool known)
{
	return put_cell(out, "%s", known ? human_bytes(rate).text : "-");
}

static struct human milliseconds(uint32_t us)
{
	struct human human = { "-" };
	int decimals = (us < 9950) + (us < 995);

	if (us && us != UINT32_MAX)
		(void)snprintf(human.text, sizeof(human.text), "%.*f", decimals, us / 1000.0);
	return human;
}

static char *put_share(char *out, uint64_t part, uint64_t whole)
{
	double percent = whole ? 100.0 * (double)part / (double)whole : 0;

	return put_cell(out, "%.*f%%", percent >= 0.05 && percent < 9.95, percent);
}

static char *put_why(char *out, const struct flow *flow, bool closed)
{
	const struct verdict *verdict = &flow->verdict;

	if (closed)
		return put_cell(out, "closed:%s", close_reason_words[flow->close_reason].bytes);
	if (!verdict->known)
		return put_cell(out, "%s", "-");
	if (verdict->would_limit)
		return put_cell(out, "would-limit:%s",
				would_limit_words[verdict->would_limit].bytes);
	return put_cell(out, "%s", verdict_word(verdict)->bytes);
}

char *cells_of_flow(char *out, const struct flow *flow, bool closed)
{
	const struct sample *sample = &flow->sample;
	bool rated = flow->verdict.known && !closed;

	out = put_service(out, flow->cgroup);
	out = put_cell(out, "%u", flow->id.local_port);
	out = put_peer(out, &flow->id);
	out = put_rate(out, flow->verdict.tx_bytes_per_s, rated);
	out = put_rate(out, flow->verdict.rx_bytes_per_s, rated);
	out = put_cell(out, "%.8s/%.8s", milliseconds(sample->srtt_us).text,
		       milliseconds(sample->min_rtt_us).text);
	out = put_cell(out, "%u", sample->cwnd);
	out = put_share(out, sample->retrans_bytes, sample->sent_bytes);
	out = put_cell(out, "%.5s/%.5s", human_bytes(sample->send_mem).text,
		       human_bytes(sample->sndbuf).text);
	out = put_cell(out, "%.5s/%.5s", human_bytes(sample->recv_mem).text,
		       human_bytes(sample->rcvbuf).text);
	out = put_why(out, flow, closed);
	out = flow->rule ? put_name(out, flow->rule->bytes, flow->rule->text.length, RULE_LENGTH)
			 : put_cell(out, "%s", "-");
	out[-1] = '\n';
	return out;
}

/* The worst trouble in the group, and how many flows have it. */
static char *put_worst(char *out, const struct gauges *now)
{
	const char *word = NULL;
	enum severity worst = SEVERITY_PATH;
	uint32_t count = 0;

	for (int i = 0; i < TX_LIMIT_COUNT + RX_LIMIT_COUNT; i++) {
		bool tx = i < TX_LIMIT_COUNT;
		int limit = tx ? i : i - TX_LIMIT_COUNT;
		enum severity severity = tx ? tx_limit_severity(limit) : rx_limit_severity(limit);
		uint32_t flows = tx ? now->tx_limits[limit] : now->rx_limits[limit];

		if (flows && severity > worst) {
			worst = severity;
			count = flows;
			word = tx ? tx_limit_words[limit].bytes : rx_limit_words[limit].bytes;
		}
	}
	return word ? put_cell(out, "%u %s", count, word) : put_cell(out, "%s", "-");
}

char *cells_of_group(char *out, const struct flow_group *group)
{
	const struct name *name = group->cgroup ?: group->rule;
	const struct gauges *now = &group->now;

	out = name ? put_name(out, name->bytes, name->text.length, GROUP_LENGTH)
		   : put_cell(out, "%s", "-");
	out = put_cell(out, "%" PRIu64, now->flows);
	out = put_cell(out, "%" PRIu64, group->ever.opens);
	out = put_cell(out, "%" PRIu64, group->ever.closes);
	out = put_rate(out, now->tx_bytes_per_s, now->tx_bytes_per_s != RATE_UNKNOWN);
	out = put_rate(out, now->rx_bytes_per_s, now->rx_bytes_per_s != RATE_UNKNOWN);
	out = put_share(out, group->ever.retrans_bytes, group->ever.sent_bytes);
	out = put_cell(out, "%.8s/%.8s", milliseconds(now->srtt_p50_us).text,
		       milliseconds(now->srtt_p99_us).text);
	out = put_cell(out, "%s", human_bytes(now->mem_bytes).text);
	out = put_worst(out, now);
	out[-1] = '\n';
	return out;
}
