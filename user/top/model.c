#include "top/model.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/hash.h"
#include "flow/severity.h"

uint32_t flow_rtt_us(const struct flow *flow)
{
	if (limit_direction(verdict_limit(&flow->verdict)) == RECEIVING && flow->sample.rcv_rtt_us)
		return flow->sample.rcv_rtt_us;
	return flow->sample.srtt_us;
}

double flow_retrans_share(const struct flow *flow)
{
	const struct verdict *verdict = &flow->verdict;

	if (verdict->recent_sent_bytes < 1)
		return 0;
	return verdict->recent_retrans_bytes / verdict->recent_sent_bytes;
}

const struct moment *entry_moment(const struct entry *entry, unsigned int age)
{
	const struct history *history = entry->history;

	if (!history || age >= history->count || age >= HISTORY_LENGTH)
		return NULL;
	return &history->moments[(history->count - 1 - age) % HISTORY_LENGTH];
}

static void remember(struct model *model, struct entry *entry)
{
	const struct flow *flow = &entry->flow;
	enum severity severity = verdict_severity(&flow->verdict);

	if (!entry->history && (severity != SEVERITY_IDLE || flow->id.cookie == model->pinned))
		entry->history = calloc(1, sizeof(*entry->history));
	if (!entry->history)
		return;
	entry->history->moments[entry->history->count++ % HISTORY_LENGTH] = (struct moment){
		.tx_bytes_per_s = (float)flow->verdict.tx_bytes_per_s,
		.rx_bytes_per_s = (float)flow->verdict.rx_bytes_per_s,
		.cwnd = flow->sample.cwnd,
		.rtt_us = flow_rtt_us(flow),
		.send_queue = flow->sample.send_queue,
		.recv_queue = flow->sample.recv_queue,
		.severity = severity,
	};
}

static void *get_or_make(struct model *model, struct id_map *map, uint64_t id, size_t size)
{
	void *value = id_map_get(map, id);

	if (value)
		return value;
	value = calloc(1, size);
	if (value && !id_map_put(map, id, value))
		return value;
	free(value);
	model->dropped++;
	return NULL;
}

void model_sample(struct model *model, const struct flow *flow)
{
	struct entry *entry = get_or_make(model, &model->entries, flow->id.cookie, sizeof(*entry));

	if (!entry)
		return;
	flow_release(&entry->flow);
	flow_copy(&entry->flow, flow);
	entry->round = model->round;
	entry->ended = false;
	remember(model, entry);
}

static struct service *service_of(struct model *model, struct name *cgroup)
{
	struct service *service =
		get_or_make(model, &model->services,
			    hash_bytes(cgroup->bytes, cgroup->text.length, 0), sizeof(*service));

	if (service && !service->cgroup)
		service->cgroup = name_ref(cgroup);
	return service;
}

static void count_close(struct service *service, const struct flow_gain *gain)
{
	if (!service)
		return;
	service->closing.count++;
	service->closing.acked_bytes += gain->acked_bytes;
	service->closing.received_bytes += gain->received_bytes;
}

void model_close(struct model *model, const struct flow *flow, const struct flow_gain *gain)
{
	struct entry *entry = id_map_get(&model->entries, flow->id.cookie);

	count_close(&model->all, gain);
	count_close(service_of(model, flow->cgroup), gain);
	if (!entry)
		return;
	/* The rest stays as last sampled, which says more than a socket that has been emptied. */
	entry->flow.close_reason = flow->close_reason;
	entry->ended = entry->closed = true;
}

static void start_sums(struct service *service, double seconds)
{
	double per_s = seconds > 0 ? 1 / seconds : 0;

	*service = (struct service){
		.cgroup = service->cgroup,
		.tx_bytes_per_s = (double)service->closing.acked_bytes * per_s,
		.rx_bytes_per_s = (double)service->closing.received_bytes * per_s,
		.closes_per_s = (double)service->closing.count * per_s,
	};
}

static void add_to_sums(struct service *service, const struct entry *entry)
{
	const struct verdict *verdict = &entry->flow.verdict;

	if (!service)
		return;
	service->flows++;
	service->memory += flow_memory(&entry->flow);
	if (!service->worst || flow_severity(&entry->flow) > flow_severity(&service->worst->flow))
		service->worst = entry;
	if (!verdict->known)
		return;
	service->tx_bytes_per_s += (double)verdict->tx_bytes_per_s;
	service->rx_bytes_per_s += (double)verdict->rx_bytes_per_s;
	service->limits[verdict_limit(verdict)]++;
}

static void free_entry(struct entry *entry)
{
	flow_release(&entry->flow);
	free(entry->history);
	free(entry);
}

static void free_service(struct service *service)
{
	name_unref(service->cgroup);
	free(service);
}

/* A table cannot change while it is walked, so the ids to remove are listed first. */
static void sweep(struct model *model)
{
	AUTO_FREE uint64_t *ids =
		calloc(model->entries.count + model->services.count + 1, sizeof(*ids));
	size_t count = 0;

	if (!ids)
		return; /* until the next round */
	id_map_for_each(&model->entries, slot)
		if (((struct entry *)slot->value)->ended && slot->id != model->pinned)
			ids[count++] = slot->id;
	while (count)
		free_entry(id_map_remove(&model->entries, ids[--count]));
	id_map_for_each(&model->services, slot) {
		const struct service *service = slot->value;

		if (!service->flows && service->closes_per_s <= 0)
			ids[count++] = slot->id;
	}
	while (count)
		free_service(id_map_remove(&model->services, ids[--count]));
}

void model_end_round(struct model *model, const struct health *health, uint64_t now_ns)
{
	double seconds =
		model->round_ended_ns ? (double)(now_ns - model->round_ended_ns) / NS_PER_S : 0;

	start_sums(&model->all, seconds);
	id_map_for_each(&model->services, slot)
		start_sums(slot->value, seconds);
	id_map_for_each(&model->entries, slot) {
		struct entry *entry = slot->value;

		entry->ended = entry->ended || entry->round != model->round;
		if (entry->ended)
			continue;
		add_to_sums(&model->all, entry);
		add_to_sums(service_of(model, entry->flow.cgroup), entry);
	}
	sweep(model);
	model->health = *health;
	model->round_ended_ns = now_ns;
	model->round++;
}

void model_resume(struct model *model)
{
	model->round_ended_ns = 0;
}

void model_clear(struct model *model)
{
	id_map_for_each(&model->entries, slot)
		free_entry(slot->value);
	id_map_for_each(&model->services, slot)
		free_service(slot->value);
	id_map_clear(&model->entries);
	id_map_clear(&model->services);
}
